//! Pieces of code that several of the edits make.

use crate::families::globalize::analysis::runtime::FLAT;
use crate::ir::{Access, Builder, Flags, Opcode, Ordering, Step, Type, Value};

pub const VOLATILE: Access = Access { align: 8, volatile: true, ordering: Ordering::NotAtomic };

/// `bytes` on from a flat pointer, whose offsets have the type `index`.
pub fn offset(builder: &mut Builder<'_>, base: Value, index: Type, bytes: u64) -> Value {
    let step = Step { index: Value::int(index, bytes.into()), scale: 1 };
    if bytes == 0 { base } else { builder.gep(Flags::empty(), FLAT, base, index, step) }
}

/// The first address from `base` on that is a multiple of `align`.
pub fn align_up(builder: &mut Builder<'_>, base: Value, index: Type, align: u64) -> Value {
    let (number, plain) = (|value: u64| Value::int(index, value.into()), Flags::empty());
    let address = builder.pure(Opcode::PtrToInt, plain, index, &[base]);
    let negated = builder.pure(Opcode::Sub, plain, index, &[number(0), address]);
    let gap = builder.pure(Opcode::And, plain, index, &[negated, number(align - 1)]);
    builder.gep(plain, FLAT, base, index, Step { index: gap, scale: 1 })
}

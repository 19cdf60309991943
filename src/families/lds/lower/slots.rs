//! Pointer slots: 16 bits of LDS in which a kernel leaves an address for its callees.
//!
//! Every work-item stores the same value on entry and reads only after its own store, so no barrier
//! is needed. The accesses are atomic only so that they do not race.

use std::sync::Arc;

use super::symbols::Symbols;
use super::{ModuleLayout, at_start};
use crate::analysis::calls::graph::is_kernel;
use crate::families::lds::frame::{Cell, Frame, SLOT_BYTES};
use crate::families::lds::theory::Form;
use crate::gpu::SHARED_SPACE;
use crate::ir::*;

const CONTENT: Type = Type::Int(16);
const ACCESS: Access = Access { align: SLOT_BYTES, volatile: false, ordering: Ordering::Unordered };

/// Where `memory` keeps the two bits for globals: read, then write.
pub const OTHER_MEMORY_SHIFT: u64 = 6;

pub fn load(builder: &mut Builder<'_>, slot: Value) -> Value {
    let content = builder.load(CONTENT, slot, ACCESS);
    let address = builder.pure(Opcode::ZExt, Flags::empty(), Type::I32, &[content]);
    builder.pure(Opcode::IntToPtr, Flags::empty(), Type::Ptr(SHARED_SPACE), &[address])
}

pub fn fill(function: &mut Function, kernel: FuncId, frame: &Frame, symbols: &Symbols) {
    let mut builder = at_start(function);
    for &cell in frame.places.keys() {
        let Cell::Slot(variable) = cell else { continue };
        let content = Value::int(CONTENT, symbols.origin(kernel, variable).unwrap_or(0).into());
        builder.store(content, symbols.address(kernel, cell), ACCESS);
    }
}

/// A function that only wrote its variable, or only took its address, now reads memory too.
pub(super) fn allow_accesses(module: &mut Module, layout: &ModuleLayout<'_>) {
    let allow = |attributes: &mut Attributes, accesses: u64| {
        if let Some(effects) = attributes.function.number("memory") {
            attributes.function.set("memory", AttributeValue::Builtin(effects | accesses << OTHER_MEMORY_SHIFT));
        }
    };
    let between = layout.program.calls.reaching(layout.sites_with(Form::Slot).map(|site| site.function));
    for &id in &between {
        let function = &mut module[id];
        let accesses = if is_kernel(function) { 0b11 } else { 0b01 };
        allow(function.attributes_mut(), accesses);
        for inst in &mut function.insts {
            let may_lead_there = inst.direct_callee().is_none_or(|callee| between.binary_search(&callee).is_ok());
            if let (Op::Call(call), true) = (&mut inst.op, may_lead_there) {
                allow(Arc::make_mut(&mut Arc::make_mut(call).attributes), 0b01);
            }
        }
    }
}

//! What outsiders may know of values: the facts of a class, and the results of operations on literals.

use std::ops::RangeInclusive;

use super::{ClassFacts, Flags, Folded, Literal, Opcode, Operation, Type};
use crate::families::scalar::has_signature;
use crate::ir::eval;

/// The result of an operation on literals, as the optimizer itself computes it.
///
/// `None` if LLVM has no such operation, or if the result is unknown or depends on the target.
pub fn fold(opcode: Opcode, flags: Flags, ty: Type, operands: &[Literal]) -> Option<Folded> {
    let types: [Type; 3] = std::array::from_fn(|index| operands.get(index).map_or(ty, |operand| operand.ty));
    has_signature(opcode, ty, types.get(..operands.len())?).then(|| eval::fold(opcode, flags, ty, operands))?
}

impl ClassFacts {
    /// The type of the class.
    pub fn ty(&self) -> Type {
        self.facts.ty
    }

    /// Its value, if it has only one.
    pub fn constant(&self) -> Option<Literal> {
        self.facts.constant
    }

    /// The bits that are 0, for an integer of up to 128 bits.
    pub fn known_zeros(&self) -> u128 {
        self.facts.bounds.map_or(0, |bounds| bounds.zeros)
    }

    /// The bits that are 1, for an integer of up to 128 bits.
    pub fn known_ones(&self) -> u128 {
        self.facts.bounds.map_or(0, |bounds| bounds.ones)
    }

    /// The values of an integer of up to 128 bits, read as unsigned.
    pub fn unsigned_range(&self) -> Option<RangeInclusive<u128>> {
        self.facts.bounds.map(|bounds| bounds.unsigned.0..=bounds.unsigned.1)
    }

    /// The values of an integer of up to 128 bits, read as signed.
    pub fn signed_range(&self) -> Option<RangeInclusive<i128>> {
        self.facts.bounds.map(|bounds| bounds.signed.0..=bounds.signed.1)
    }

    /// Whether all uses see the same value, which may be poison.
    pub fn is_not_undef(&self) -> bool {
        self.facts.not_undef
    }

    /// Whether it is neither undef nor poison.
    pub fn is_defined(&self) -> bool {
        self.facts.is_defined()
    }
}

impl Operation {
    /// Whether this is one particular instruction, which can be kept or dropped but not moved or repeated:
    /// a `freeze`, a division that may trap, a member of an intrinsic with overflow, or one whose result is annotated.
    pub fn is_pinned(&self) -> bool {
        self.pinned.is_some()
    }
}

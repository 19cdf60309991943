//! The arithmetic behind addresses in AMDGPU shared memory, which stays as it is written.
//!
//! llc merges two accesses there into one instruction if it sees that they lie a constant apart. An equal form of one
//! address that is cheaper by itself can hide that, and no price of a single term would show the loss.

use rustc_hash::FxHashSet;

use crate::ir::{Function, InstId, Module, Op, Opcode, Target, Type};

const SHARED: Type = Type::Ptr(3);

/// The instructions through which llc looks for the constant part of such an address.
pub fn find(module: &Module, function: &Function) -> FxHashSet<InstId> {
    use Opcode::*;
    let mut found = FxHashSet::default();
    if Target::of_module(module) != Target::AmdGpu {
        return found;
    }
    let mut pending = Vec::from_iter(function.instructions().filter(|(_, inst)| inst.ty == SHARED).map(|(id, _)| id));
    while let Some(id) = pending.pop() {
        let inst = &function[id];
        let is_linear =
            matches!(inst.op, Op::Phi | Op::Pure(Gep | Add | Sub | Or | Xor | Mul | Shl | ZExt | SExt | Trunc));
        if is_linear && found.insert(id) {
            pending.extend(inst.operands.iter().filter_map(|operand| operand.as_inst()));
        }
    }
    found
}

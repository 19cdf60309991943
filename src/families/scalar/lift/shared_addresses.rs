//! The arithmetic behind addresses in AMDGPU shared memory, which stays as it is written.
//!
//! llc merges two accesses there into one instruction if it sees that they lie a constant apart. An equal form of one
//! address that is cheaper by itself can hide that, and no price of a single term would show the loss.

use rustc_hash::FxHashSet;

use crate::analysis::walk::reachable;
use crate::ir::{Function, InstId, Module, Op, Opcode, Target, Type};

const SHARED: Type = Type::Ptr(3);

/// The instructions through which llc looks for the constant part of such an address.
pub fn find(module: &Module, function: &Function) -> FxHashSet<InstId> {
    use Opcode::*;
    if Target::of_module(module) != Target::AmdGpu {
        return FxHashSet::default();
    }
    let is_linear = |&id: &InstId| {
        matches!(function[id].op, Op::Phi | Op::Pure(Gep | Add | Sub | Or | Xor | Mul | Shl | ZExt | SExt | Trunc))
    };
    let addresses = function.instructions().filter(|(_, inst)| inst.ty == SHARED).map(|(id, _)| id);
    let operands = |id: InstId| function[id].operands.iter().filter_map(|operand| operand.as_inst()).filter(is_linear);
    reachable(addresses.filter(is_linear), operands).into_iter().collect()
}

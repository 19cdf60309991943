//! Following an address back within its function, about as far as LLVM does.

use crate::analysis::walk::reachable;
use crate::ir::{Function, Inst, Intrinsic, Module, Op, Opcode, Value};

/// The addresses from which `inst` makes its own by an offset, a cast or a choice. Empty for any other instruction.
pub fn bases(inst: &Inst) -> &[Value] {
    match inst.op {
        Op::Pure(Opcode::Gep | Opcode::AddrSpaceCast) => &inst.operands[..1],
        Op::Pure(Opcode::Select) => &inst.operands[1..],
        Op::Phi => &inst.operands,
        _ => &[],
    }
}

/// All that `address` may be based on. It looks through the opaque copies that this family makes.
pub fn origins(module: &Module, function: &Function, address: Value) -> impl Iterator<Item = Value> {
    let next = move |value| match function.definition(value) {
        Some(inst) if module.intrinsic(inst) == Some(Intrinsic::LaunderInvariantGroup) => inst.arguments(),
        Some(inst) => bases(inst),
        None => &[],
    };
    reachable([address], |value| next(value).iter().copied()).into_iter().filter(move |&value| next(value).is_empty())
}

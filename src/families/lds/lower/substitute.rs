//! Putting addresses in the place of variables, inside constant expressions too.

use rustc_hash::FxHashMap;

use crate::families::lds::program::Variable;
use crate::ir::{Builder, ConstantKind, InstId, Module, Value};

/// An expression on an address that is no constant becomes instructions at `builder`, which must
/// dominate every use. Constant expressions cannot trap, so computing them early is safe.
pub fn substitute(module: &mut Module, builder: &mut Builder<'_>, address: impl Fn(Variable) -> Value) {
    let insts: Vec<InstId> = builder.function.instructions().map(|(id, _)| id).collect();
    let mut done = FxHashMap::default();
    let replace = |module: &Module, value| Variable::of(module, value).map_or(value, &address);
    for id in insts {
        for index in 0..builder.function[id].operands.len() {
            let old = builder.function[id].operands[index];
            builder.function[id].operands[index] =
                module.substitute(old, &mut done, replace, |module, id, operands| {
                    let is_constant = !operands.iter().any(|operand| matches!(operand, Value::Inst(_) | Value::Arg(_)));
                    match module[id].kind {
                        ConstantKind::Expr(opcode, flags, _) if !is_constant => {
                            builder.pure(opcode, flags, module[id].ty, &operands)
                        }
                        // In an aggregate the theory admits only constant addresses.
                        _ => module.with_operands(id, operands),
                    }
                });
        }
    }
}

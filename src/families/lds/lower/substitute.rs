//! Putting addresses in the place of variables, inside constant expressions too.

use rustc_hash::FxHashMap;

use crate::families::lds::program::Variable;
use crate::ir::{Builder, ConstId, Constant, ConstantKind, InstId, Module, Value};

/// An expression on an address that is no constant becomes instructions at `builder`, which must
/// dominate every use. Constant expressions cannot trap, so computing them early is safe.
pub fn substitute(module: &mut Module, builder: &mut Builder<'_>, address: impl Fn(Variable) -> Value) {
    let insts: Vec<InstId> = builder.function.instructions().map(|(id, _)| id).collect();
    let mut substitution = Substitution { module, builder, address, done: FxHashMap::default() };
    for id in insts {
        for index in 0..substitution.builder.function[id].operands.len() {
            let new = substitution.value(substitution.builder.function[id].operands[index]);
            substitution.builder.function[id].operands[index] = new;
        }
    }
}

struct Substitution<'a, 'f, F> {
    module: &'a mut Module,
    builder: &'a mut Builder<'f>,
    address: F,
    done: FxHashMap<ConstId, Value>,
}

impl<F: Fn(Variable) -> Value> Substitution<'_, '_, F> {
    fn value(&mut self, value: Value) -> Value {
        let mut pending = vec![];
        pending.extend(self.known(value).err());
        while let Some(&id) = pending.last() {
            match self.module[id].operands().iter().map(|&operand| self.known(operand)).collect() {
                Ok(operands) => {
                    let rebuilt = self.rebuild(id, operands);
                    self.done.insert(id, rebuilt);
                    pending.pop();
                }
                Err(operand) => pending.push(operand),
            }
        }
        self.known(value).unwrap_or(value)
    }

    /// What `value` becomes, or the constant to rebuild first.
    fn known(&self, value: Value) -> Result<Value, ConstId> {
        match value {
            Value::Const(id) => self.done.get(&id).copied().ok_or(id),
            _ => Ok(Variable::of(self.module, value).map_or(value, &self.address)),
        }
    }

    fn rebuild(&mut self, id: ConstId, operands: Vec<Value>) -> Value {
        let Constant { ty, ref kind } = self.module[id];
        let is_constant = !operands.iter().any(|operand| matches!(operand, Value::Inst(_) | Value::Arg(_)));
        match *kind {
            _ if operands == self.module[id].operands() => Value::Const(id),
            ConstantKind::Expr(opcode, flags, _) if is_constant => {
                self.module.add_constant(ty, ConstantKind::Expr(opcode, flags, operands))
            }
            ConstantKind::Expr(opcode, flags, _) => self.builder.pure(opcode, flags, ty, &operands),
            // The theory admits only constant addresses here.
            _ => self.module.add_constant(ty, ConstantKind::Aggregate(operands)),
        }
    }
}

//! The lengths of tables, for a test that reads entries which the original may never reach.

use super::hoisting::Evolution;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::analysis::recurrence::{Assumption, Parameter};
use crate::families::loops::model::Probe;
use crate::ir::{Flags, Op, Opcode, Value};

/// That each entry which a probe reads lies inside its table. `None` if the nest does not know where one ends.
pub fn within_tables(
    analyses: &FunctionAnalyses<'_>,
    evolution: &Evolution<'_>,
    probe: &Probe,
) -> Option<Vec<Assumption>> {
    let (uniform, mut assumptions) = (&probe.uniform, Vec::new());
    for ((load, offset), table) in uniform.value.loads().zip(uniform.value.tables()) {
        let lengths = Lengths { analyses, evolution, table };
        let in_bytes = |(index, parameter): (usize, &Parameter)| {
            let unit = match *parameter {
                Parameter::Distance { from, step, .. } if from == table => step,
                Parameter::Value(length) if lengths.is_of_slice(length) => {
                    offset.slope(uniform.level).as_constant()?.abs()
                }
                Parameter::Value(length) => lengths.unit(length).filter(|&unit| unit > 1)?,
                _ => return None,
            };
            Polynomial::parameter(index).scaled(unit)
        };
        let end = evolution.parameters().iter().enumerate().find_map(in_bytes)?;
        let loaded = i64::try_from(analyses.module.size_of(analyses.function[load].ty)?).ok()?;
        let margins = [offset.clone(), end.plus(-1, offset)?.offset(-loaded)?];
        assumptions.extend(margins.map(|margin| Assumption::not_negative(margin, probe.scope)));
    }
    Some(assumptions)
}

struct Lengths<'a> {
    analyses: &'a FunctionAnalyses<'a>,
    evolution: &'a Evolution<'a>,
    table: Value,
}

impl Lengths<'_> {
    fn operation(&self, value: Value) -> Option<(Opcode, Flags, &[Value])> {
        self.analyses.module.operation(self.analyses.function, value)
    }

    fn known(&self, value: Value) -> Value {
        self.evolution.invariants().known(value)
    }

    /// The bytes that `length` counts in, if it is `end - table`. The division is exact only within one object.
    fn unit(&self, length: Value) -> Option<i64> {
        let divided = |dividend: Value, divisor: i128| self.unit(dividend)?.checked_mul(divisor.try_into().ok()?);
        match self.operation(length)? {
            (Opcode::Trunc, _, &[wide]) => self.unit(wide),
            (Opcode::SDiv, flags, &[dividend, by]) if flags.contains(Flags::EXACT) => divided(dividend, by.as_int()?),
            (Opcode::AShr, flags, &[dividend, by]) if flags.contains(Flags::EXACT) => {
                divided(dividend, 1i128.checked_shl(by.as_int()?.try_into().ok()?)?)
            }
            (Opcode::Sub, _, &[end, start]) => match (self.operation(end)?, self.operation(start)?) {
                ((Opcode::PtrToInt, ..), (Opcode::PtrToInt, _, &[start])) => {
                    (self.known(start) == self.table).then_some(1)
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Rust has the length of a slice or a `Vec` right after its pointer: in memory, in a pair, or among parameters.
    fn is_of_slice(&self, length: Value) -> bool {
        let FunctionAnalyses { module, function, .. } = *self.analyses;
        let field = |mut address: Value| {
            let mut offset = 0;
            while let Some((gep, step)) =
                module.gep(function, address).and_then(|gep| Some((gep, gep.constant_offset()?)))
            {
                (address, offset) = (gep.base, step.saturating_add(offset));
            }
            (self.known(address), offset)
        };
        let is_pair = match (self.table, length) {
            (Value::Arg(pointer), Value::Arg(next)) => {
                let promises = function.attributes.param(pointer as usize);
                next == pointer + 1
                    && promises.has("nonnull")
                    && promises.has("align")
                    && !promises.has("dereferenceable")
            }
            (Value::Inst(pointer), Value::Inst(next)) => match (&function[pointer], &function[next]) {
                (a, b) if (&a.op, &b.op) == (&Op::ExtractValue(0), &Op::ExtractValue(1)) => a.operands == b.operands,
                (a, b) => a.address().map(field).zip(b.address().map(field)).is_some_and(|(a, b)| {
                    a.0 == b.0 && b.1.checked_sub(a.1) == Some((module.layout.pointer(0).bits / 8).into())
                }),
            },
            _ => false,
        };
        module.is_rust && is_pair
    }
}

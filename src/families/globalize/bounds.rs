//! An upper bound on the size of a variable-length array, from the expression that computes it.

use super::runtime::{DeviceRuntime, RuntimeCall};
use crate::ir::eval::{mask, signed_limits};
use crate::ir::{Function, Inst, InstId, IntPredicate, Op, Opcode, Type, Value};

/// The most instructions looked at for one size. It also bounds the recursion.
const STEPS: u32 = 128;

/// The least and the greatest value, read as signed.
type Range = (i128, i128);

pub fn most_bytes(function: &Function, runtime: &DeviceRuntime<'_>, size: Value) -> Option<u64> {
    let (least, most) = Search { function, runtime, assumed: Vec::new(), steps: STEPS }.range(size)?;
    u64::try_from(least).and(u64::try_from(most)).ok()
}

struct Search<'f> {
    function: &'f Function,
    runtime: &'f DeviceRuntime<'f>,
    /// What the conditions of the selects around the current value say.
    assumed: Vec<(Value, Range)>,
    steps: u32,
}

impl Search<'_> {
    fn bits(&self, value: Value) -> Option<u32> {
        let ty = match value {
            Value::Inst(id) => self.function[id].ty,
            Value::Arg(index) => self.function.params[index as usize],
            _ => value.as_literal()?.ty,
        };
        if let Type::Int(bits @ ..=64) = ty { Some(bits) } else { None }
    }

    /// `None` for anything but an integer of up to 64 bits.
    fn range(&mut self, value: Value) -> Option<Range> {
        let (min, max) = signed_limits(self.bits(value)?);
        let computed = match self.function.definition(value) {
            Some(inst) if self.steps > 0 => {
                self.steps -= 1;
                match value.as_inst().and_then(|load| self.stored(load)) {
                    Some(stored) => self.range(stored),
                    None => self.result(inst),
                }
            }
            _ => value.as_int().map(|number| (number, number)),
        };
        // A result that does not fit may have wrapped.
        let own = computed.filter(|&(least, most)| min <= least && most <= max).unwrap_or((min, max));
        let known = self.assumed.iter().filter(|(about, _)| *about == value);
        let (least, most) = known.fold(own, |a, (_, b)| (a.0.max(b.0), a.1.min(b.1)));
        Some(if least <= most { (least, most) } else { own })
    }

    /// What `load` reads, if a store earlier in its block says. A length that a region captures is itself
    /// globalized, so no earlier pass has put it in a register.
    fn stored(&self, load: InstId) -> Option<Value> {
        let function = self.function;
        let is_plain = |inst: &Inst| inst.op.access().is_some_and(|access| access.is_plain());
        let is_allocation = |inst: &Inst| matches!(self.runtime.classify(inst), Some(RuntimeCall::Allocate { .. }));
        let is_object = |address| {
            function.definition(address).is_some_and(|inst| is_allocation(inst) || matches!(inst.op, Op::Alloca { .. }))
        };
        let address = function[load].address().filter(|&address| is_object(address))?;
        (matches!(function[load].op, Op::Load(_)) && is_plain(&function[load])).then_some(())?;
        let insts = function.layout.iter().map(|&block| &function[block].insts).find(|insts| insts.contains(&load))?;
        for inst in insts.iter().rev().skip_while(|&&id| id != load).map(|&id| &function[id]) {
            match inst.op {
                Op::Store(_) if inst.operands[1] == address => {
                    return Some(inst.operands[0]).filter(|&value| self.bits(value) == self.bits(load.into()));
                }
                Op::Store(_) if is_plain(inst) && is_object(inst.operands[1]) => {}
                Op::Load(_) if is_plain(inst) => {}
                Op::Pure(_) | Op::Alloca { .. } => {}
                _ if is_allocation(inst) || self.runtime.is_stack_marker(inst) => {}
                _ => return None,
            }
        }
        None
    }

    fn result(&mut self, inst: &Inst) -> Option<Range> {
        let operands = &inst.operands[..];
        let Op::Pure(opcode) = inst.op else { return None };
        if opcode == Opcode::Select {
            let (a, b) = (self.arm(operands[0], true, operands[1])?, self.arm(operands[0], false, operands[2])?);
            return Some((a.0.min(b.0), a.1.max(b.1)));
        }
        let a = self.range(operands[0])?;
        let b = operands.get(1).map_or(Some(a), |&operand| self.range(operand))?;
        let natural = a.0 >= 0 && b.0 >= 0;
        Some(match opcode {
            Opcode::ZExt if !natural => (0, mask(self.bits(operands[0])?) as i128),
            Opcode::ZExt | Opcode::SExt | Opcode::Trunc => a,
            Opcode::Add => (a.0 + b.0, a.1 + b.1),
            Opcode::Sub => (a.0 - b.1, a.1 - b.0),
            Opcode::Mul if natural => (a.0 * b.0, a.1 * b.1),
            Opcode::Shl if natural && b.1 < 64 => (a.0 << b.0, a.1 << b.1),
            Opcode::LShr | Opcode::AShr if natural && b.1 < 64 => (a.0 >> b.1, a.1 >> b.0),
            Opcode::UDiv | Opcode::SDiv if natural && b.0 > 0 => (a.0 / b.1, a.1 / b.0),
            Opcode::URem if b.0 > 0 => (0, b.1 - 1),
            Opcode::SRem if b.0 > 0 => (if natural { 0 } else { 1 - b.1 }, b.1 - 1),
            Opcode::And | Opcode::UMin => (0, [a, b].iter().filter(|range| range.0 >= 0).map(|range| range.1).min()?),
            Opcode::SMin => (a.0.min(b.0), a.1.min(b.1)),
            Opcode::SMax => (a.0.max(b.0), a.1.max(b.1)),
            _ => return None,
        })
    }

    /// The range of `value` when `condition` is `truth`.
    fn arm(&mut self, condition: Value, truth: bool, value: Value) -> Option<Range> {
        let outer = self.assumed.len();
        self.assumed.extend(self.implied(condition, truth));
        let range = self.range(value);
        self.assumed.truncate(outer);
        range
    }

    fn implied(&self, condition: Value, truth: bool) -> Option<(Value, Range)> {
        let compare = self.function.definition(condition)?;
        let Opcode::ICmp(predicate) = compare.opcode()? else { return None };
        let (predicate, subject, limit) = match compare.operands[0].as_int() {
            Some(limit) => (predicate.swapped(), compare.operands[1], limit),
            None => (predicate, compare.operands[0], compare.operands[1].as_int()?),
        };
        self.bits(subject)?;
        let range = match if truth { predicate } else { predicate.inverse() } {
            IntPredicate::Slt => (i128::MIN, limit - 1),
            IntPredicate::Sle => (i128::MIN, limit),
            IntPredicate::Sgt => (limit + 1, i128::MAX),
            IntPredicate::Sge => (limit, i128::MAX),
            IntPredicate::Ult if limit >= 0 => (0, limit - 1),
            IntPredicate::Ule if limit >= 0 => (0, limit),
            _ => return None,
        };
        Some((subject, range))
    }
}

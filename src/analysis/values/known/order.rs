//! How two values are ordered at a point, by chains such as `i < n <= n + 1`.
//!
//! A chain must pass through a condition. Without one it could say `x <= x` of an undef `x`.

use smallvec::SmallVec;

use super::Known;
use crate::analysis::control::points::Point;
use crate::analysis::values::conditions::Claim;
use crate::ir::eval::{mask, signed_limits};
use crate::ir::{Flags, Inst, IntPredicate, Op, Opcode, Type, Value};

/// How many limits of a value are looked for, in each direction.
const MAX_LIMITS: usize = 10;

/// The ways in which two values may compare: equal, or one of two ways as unsigned and one of two as signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcomes(u8);

impl Outcomes {
    pub const ANY: Self = Self(0b11111);

    pub fn of(predicate: IntPredicate) -> Self {
        use IntPredicate::*;
        match predicate {
            Eq => Self(0b00001),
            Ult => Self(0b00110),
            Ugt => Self(0b11000),
            Slt => Self(0b01010),
            Sgt => Self(0b10100),
            _ => Self(Self::ANY.0 & !Self::of(predicate.inverse()).0),
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// With the two values exchanged.
    pub fn swapped(self) -> Self {
        Self(self.0 & 1 | (self.0 >> 1).reverse_bits() >> 3)
    }

    pub fn decide(self, predicate: IntPredicate) -> Option<bool> {
        let agreeing = self.and(Self::of(predicate));
        if agreeing == self { Some(true) } else { (agreeing.0 == 0).then_some(false) }
    }
}

/// The value that a search began at is no further in its direction than `value + offset`.
#[derive(Clone, Copy)]
struct Limit {
    value: Value,
    /// How `value` is read.
    is_signed: bool,
    offset: i128,
    has_condition: bool,
}

type Limits = SmallVec<[Limit; MAX_LIMITS]>;

impl Known<'_> {
    /// A search costs as much as lifting dozens of instructions. Real code has fewer comparisons than this.
    pub(super) fn allow_searches(&self) {
        self.searches.set(100 + self.function.insts.len() / 16);
    }

    /// What the conditions on `a` and `b` themselves say.
    pub fn stated(&self, a: Value, b: Value, point: Point) -> Outcomes {
        self.conditions.at(a, point).fold(Outcomes::ANY, |outcomes, condition| match condition.claim {
            Claim::Compares(predicate, other) if other == b => outcomes.and(Outcomes::of(predicate)),
            _ => outcomes,
        })
    }

    /// The same, with what chains of conditions add.
    pub(super) fn chained(&self, a: Value, b: Value, point: Point) -> Outcomes {
        use IntPredicate::*;
        let mut outcomes = self.stated(a, b, point);
        // Wider offsets could overflow.
        if !matches!(self.module.type_of(self.function, a), Type::Int(..=64))
            || b.as_literal().is_some()
            || self.searches.get() == 0
            || ![a, b].into_iter().any(|value| self.is_near_comparison(value, point, 2))
        {
            return outcomes;
        }
        self.searches.set(self.searches.get() - 1);
        for (is_signed, less, at_most) in [(false, Ult, Ule), (true, Slt, Sle)] {
            for (low, high, less, at_most) in [(a, b, less, at_most), (b, a, less.swapped(), at_most.swapped())] {
                outcomes = match self.greatest_difference(low, high, is_signed, point) {
                    Some(..0) => outcomes.and(Outcomes::of(less)),
                    Some(0) => outcomes.and(Outcomes::of(at_most)),
                    _ => outcomes,
                };
            }
        }
        outcomes
    }

    fn is_near_comparison(&self, value: Value, point: Point, depth: u32) -> bool {
        let mut operands = self.function.definition(value).into_iter().flat_map(|inst| inst.operands.iter().take(2));
        self.conditions.at(value, point).any(|condition| matches!(condition.claim, Claim::Compares(..)))
            || depth > 0 && operands.any(|&operand| self.is_near_comparison(operand, point, depth - 1))
    }

    /// A number that `a - b` does not exceed.
    fn greatest_difference(&self, a: Value, b: Value, is_signed: bool, point: Point) -> Option<i128> {
        let (above, below) = (self.limits(a, is_signed, true, point), self.limits(b, is_signed, false, point));
        let meets = |up: &Limit, down: &Limit| {
            up.value == down.value
                && (up.has_condition || down.has_condition)
                && (up.is_signed == down.is_signed || self.is_non_negative(up.value, point))
        };
        let through = |up| below.iter().filter(move |down| meets(up, down)).map(move |down| up.offset - down.offset);
        above.iter().flat_map(through).min()
    }

    fn limits(&self, value: Value, is_signed: bool, upwards: bool, point: Point) -> Limits {
        use IntPredicate::*;
        let mut limits = Limits::from_slice(&[Limit { value, is_signed, offset: 0, has_condition: false }]);
        let mut next = 0;
        while let Some(&from) = limits.get(next) {
            next += 1;
            let mut add = |value: Value, is_signed: bool, step: i128, is_condition: bool| {
                let (offset, has_condition) = (from.offset + step, from.has_condition || is_condition);
                let is_better =
                    |old: &Limit| old.value != value || offset != old.offset && (offset < old.offset) == upwards;
                if limits.len() < MAX_LIMITS && value.as_literal().is_none() && limits.iter().all(is_better) {
                    limits.push(Limit { value, is_signed, offset, has_condition });
                }
            };
            for condition in self.conditions.at(from.value, point) {
                let Claim::Compares(predicate, other) = condition.claim else { continue };
                let step = match (predicate, upwards) {
                    (Eq, _) | (Ule | Sle, true) | (Uge | Sge, false) => 0,
                    (Ult | Slt, true) => -1,
                    (Ugt | Sgt, false) => 1,
                    _ => continue,
                };
                if predicate == Eq {
                    add(other, from.is_signed, 0, true);
                } else if predicate.is_signed() == from.is_signed || self.is_non_negative(from.value, point) {
                    add(other, predicate.is_signed(), step, true);
                }
            }
            if let Some(inst) = self.function.definition(from.value) {
                self.limits_by_definition(inst, from, upwards, point, |value, is_signed, step| {
                    add(value, is_signed, step, false)
                });
            }
        }
        limits
    }

    fn limits_by_definition(
        &self,
        inst: &Inst,
        from: Limit,
        upwards: bool,
        point: Point,
        mut add: impl FnMut(Value, bool, i128),
    ) {
        use Opcode::*;
        let (is_signed, operands) = (from.is_signed, &inst.operands[..]);
        let Some(opcode) = inst.opcode() else {
            if inst.op == Op::Phi
                && let Some(start) = self.start_of_count(from.value, inst, is_signed, upwards, point)
            {
                add(start, is_signed, 0);
            }
            return;
        };
        match (opcode, is_signed, upwards) {
            (ZExt, ..) => add(operands[0], false, 0),
            (SExt, ..) if is_signed || self.is_non_negative(operands[0], point) => add(operands[0], true, 0),
            (Add | Sub, ..) => {
                for (base, &operand) in operands.iter().enumerate().take(if opcode == Add { 2 } else { 1 }) {
                    if let Some((least, greatest)) = self.steps(inst, base, is_signed, point) {
                        add(operand, is_signed, if upwards { greatest } else { least });
                    }
                }
            }
            (UMin | And, false, true) | (UMax | Or, false, false) | (SMin, true, true) | (SMax, true, false) => {
                add(operands[0], is_signed, 0);
                add(operands[1], is_signed, 0);
            }
            (LShr | UDiv, false, true) => add(operands[0], false, 0),
            (URem, false, true) => {
                add(operands[0], false, 0);
                add(operands[1], false, -1);
            }
            _ => {}
        }
    }

    /// The least and the greatest amount by which a sum or difference exceeds its operand number `base`, if it does not wrap.
    fn steps(&self, inst: &Inst, base: usize, is_signed: bool, point: Point) -> Option<(i128, i128)> {
        let promises = inst.flags.contains(if is_signed { Flags::NSW } else { Flags::NUW });
        let (least, greatest) = self.range(inst.operands[1 - base], is_signed || !promises, point)?;
        let steps = if inst.opcode() == Some(Opcode::Sub) { (-greatest, -least) } else { (least, greatest) };
        let (width, (low, high)) = (inst.ty.int_bits()?, self.range(inst.operands[base], is_signed, point)?);
        let (min, max) = if is_signed { signed_limits(width) } else { (0, mask(width) as i128) };
        (promises || low + steps.0 >= min && high + steps.1 <= max).then_some(steps)
    }

    /// The first value of a phi that never moves `upwards`, or never down, from there.
    fn start_of_count(&self, phi: Value, inst: &Inst, is_signed: bool, upwards: bool, point: Point) -> Option<Value> {
        let &[a, b] = &inst.operands[..] else { return None };
        [(a, b), (b, a)].into_iter().find_map(|(start, next)| {
            let next = self.function.definition(next).filter(|next| next.opcode() == Some(Opcode::Add))?;
            // Only a constant step is the same in every trip, and only a flag speaks for all of them.
            let is_steady = next.operands[0] == phi
                && next.operands[1].as_literal().is_some()
                && next.flags.contains(if is_signed { Flags::NSW } else { Flags::NUW });
            let (step, _) = self.range(next.operands[1], is_signed, point).filter(|_| is_steady)?;
            let (before, inside) = (self.points.of_value(start), self.points.of_value(phi));
            (before.start < inside.start && before.contains(inside) && (step < 0) == upwards).then_some(start)
        })
    }

    fn range(&self, value: Value, is_signed: bool, point: Point) -> Option<(i128, i128)> {
        let bounds = self.narrowed(value, point, 0)?.bounds?;
        Some(if is_signed { bounds.signed } else { (bounds.unsigned.0 as i128, bounds.unsigned.1 as i128) })
    }

    fn is_non_negative(&self, value: Value, point: Point) -> bool {
        self.range(value, true, point).is_some_and(|(least, _)| least >= 0)
    }
}

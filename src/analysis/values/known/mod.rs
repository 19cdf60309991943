//! What is known of a value at a point: its own [`Facts`], narrowed by the [`Conditions`] that hold there.

mod order;
mod phis;

use std::cell::Cell;

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::bounds::Bounds;
use super::conditions::{Claim, Conditions};
use super::facts::Facts;
use super::wrapped_range::WrappedRange;
use crate::analysis::control::cfg::Cfg;
use crate::analysis::control::dominators::Dominators;
use crate::analysis::control::points::{Point, Points};
use crate::ir::eval::mask;
use crate::ir::{Flags, Function, Inst, InstId, IntPredicate, Literal, Module, Opcode, Type, Value};

pub use order::Outcomes;

/// A condition on `x` also tells of what was computed from `x` before the branch, up to this many steps away.
const DEPTH: u32 = 2;
/// How many comparisons with other values narrow one value. Each looks at the conditions on that other value too.
const MAX_COMPARISONS: usize = 3;

pub struct Known<'a> {
    module: &'a Module,
    function: &'a Function,
    pub points: Points,
    pub conditions: Conditions,
    /// What holds wherever each result is available.
    results: IndexVec<InstId, Facts>,
    /// How many more searches for a chain of comparisons may be made.
    searches: Cell<usize>,
}

impl<'a> Known<'a> {
    pub fn new(module: &'a Module, function: &'a Function, cfg: &Cfg, dominators: &Dominators) -> Self {
        let points = Points::new(function, cfg, dominators);
        let conditions = Conditions::new(module, function, cfg, dominators, &points);
        let results = function.insts.indices().map(|id| Facts::of_opaque(module, function, id.into())).collect();
        let mut known = Self { module, function, points, conditions, results, searches: Cell::new(0) };
        known.solve(dominators);
        known
    }

    /// What holds wherever `value` is available.
    pub fn everywhere(&self, value: Value) -> Facts {
        value.as_inst().map_or_else(|| Facts::of_opaque(self.module, self.function, value), |id| self.results[id])
    }

    pub fn at(&self, value: Value, point: Point) -> Facts {
        self.narrowed(value, point, DEPTH).unwrap_or_else(|| self.everywhere(value))
    }

    /// `None` if the conditions contradict the facts, so that `point` is never reached.
    fn narrowed(&self, value: Value, point: Point, depth: u32) -> Option<Facts> {
        let facts = self.everywhere(value);
        let Some(mut bounds) = facts.bounds.filter(|_| facts.constant.is_none() || value.as_inst().is_some()) else {
            return Some(facts);
        };
        let since = self.points.of_value(value).start;
        let mut comparisons = 0..MAX_COMPARISONS;
        let mut is_taken = |claim| !matches!(claim, Claim::Compares(..)) || comparisons.next().is_some();
        let conditions: SmallVec<[_; 8]> = self.conditions.at(value, point).filter(|it| is_taken(it.claim)).collect();
        let is_stated = conditions.iter().any(|it| matches!(it.claim, Claim::Within(range) if range.value().is_some()));
        if let Some(inst) = self.transparent(value).filter(|_| !is_stated)
            && inst.operands.iter().any(|&operand| self.is_news(operand, point, since, depth))
            && let Some(again) = self.compute(inst, point, depth - 1).bounds
        {
            bounds = bounds.meet(&again);
        }
        // Outermost first, since a later `x != 0` can only trim the range that an earlier test gave.
        for condition in conditions.into_iter().rev() {
            bounds = match condition.claim {
                Claim::Within(range) => range.narrow(&bounds)?,
                Claim::Bits { zeros, ones } => {
                    Bounds { zeros: bounds.zeros | zeros, ones: bounds.ones | ones, ..bounds }.consistent()?
                }
                Claim::Compares(predicate, other) => {
                    let other = if depth > 0 { self.narrowed(other, point, 0)? } else { self.everywhere(other) };
                    other.bounds.map_or(Some(bounds), |other| compared(&bounds, predicate, &other))?
                }
            };
        }
        Some(facts.with_bounds(bounds))
    }

    /// Whether a condition that began after `since` tells of `value`, or of what is fewer than `depth` steps below it.
    fn is_news(&self, value: Value, point: Point, since: Point, depth: u32) -> bool {
        let operands = || self.transparent(value).into_iter().flat_map(|inst| &inst.operands);
        depth > 0
            && (self.conditions.at(value, point).next().is_some_and(|innermost| innermost.scope.start > since)
                || depth > 1 && operands().any(|&operand| self.is_news(operand, point, since, depth - 1)))
    }

    /// The instruction behind `value`, if its integer result follows from its operands, lane by lane.
    fn transparent(&self, value: Value) -> Option<&'a Inst> {
        let inst = self.function.definition(value)?;
        let is_lanewise = |opcode| !matches!(opcode, Opcode::BitCast | Opcode::Freeze);
        (inst.ty.int_bits().is_some() && inst.opcode().is_some_and(is_lanewise)).then_some(inst)
    }

    /// The facts of a [transparent](Self::transparent) instruction, from its operands as they are at `point`.
    fn compute(&self, inst: &Inst, point: Point, depth: u32) -> Facts {
        let Some(opcode) = inst.opcode() else { return Facts::unknown(inst.ty) };
        let facts = |&operand: &Value| self.narrowed(operand, point, depth).unwrap_or_else(|| self.everywhere(operand));
        let operands: SmallVec<[Facts; 3]> = inst.operands.iter().map(facts).collect();
        let operands: SmallVec<[&Facts; 3]> = operands.iter().collect();
        let facts = Facts::of_operation(opcode, inst.flags, inst.ty, &operands);
        let outcomes = |predicate| self.decide(predicate, inst.operands[0], inst.operands[1], point);
        match opcode {
            Opcode::ICmp(predicate) if facts.constant.is_none() => {
                outcomes(predicate).map_or(facts, |truth| facts.with_bounds(Bounds::exactly(1, truth.into())))
            }
            Opcode::Sub
                if let (Some(a), Some(b), Some(bounds)) = (&operands[0].bounds, &operands[1].bounds, facts.bounds) =>
            {
                facts.with_bounds(difference(
                    bounds,
                    inst.flags,
                    a,
                    b,
                    self.stated(inst.operands[0], inst.operands[1], point),
                ))
            }
            _ => facts,
        }
    }

    /// The result of comparing `a` with `b`, where conditions decide it and their bounds may not.
    fn decide(&self, predicate: IntPredicate, a: Value, b: Value, point: Point) -> Option<bool> {
        match b {
            Value::Literal(limit) if limit.ty.int_bits().is_some() => self.decide_by_arcs(predicate, a, limit, point),
            _ => self.stated(a, b, point).decide(predicate).or_else(|| self.chained(a, b, point).decide(predicate)),
        }
    }

    /// Bounds cannot hold a range with a hole, such as `x != 7`, so the conditions themselves are asked.
    fn decide_by_arcs(&self, predicate: IntPredicate, a: Value, limit: Literal, point: Point) -> Option<bool> {
        let Type::Int(width @ ..=128) = limit.ty else { return None };
        let sum = self.transparent(a).filter(|inst| inst.opcode() == Some(Opcode::Add));
        let addends = sum.and_then(|sum| Some((sum.operands[0], sum.operands[1].as_literal()?.bits())));
        let is_impossible = |predicate| {
            let Some(wanted) = WrappedRange::satisfying(predicate, limit.bits(), width) else { return true };
            [(a, 0)].into_iter().chain(addends).any(|(value, offset)| {
                let excludes = |claim| matches!(claim, Claim::Within(range) if !range.overlaps(wanted.minus(offset)));
                self.conditions.at(value, point).any(|condition| excludes(condition.claim))
            })
        };
        [(predicate, false), (predicate.inverse(), true)].into_iter().find(|it| is_impossible(it.0)).map(|it| it.1)
    }
}

/// The part of `bounds` that stands in the relation `predicate` to some value within `other`.
fn compared(bounds: &Bounds, predicate: IntPredicate, other: &Bounds) -> Option<Bounds> {
    use IntPredicate::*;
    let limit = match predicate {
        Eq => return Some(bounds.meet(other)),
        Ne if other.value().is_none() => return Some(*bounds),
        Ne | Ugt | Uge => other.unsigned.0,
        Ult | Ule => other.unsigned.1,
        Sgt | Sge => other.signed.0 as u128,
        Slt | Sle => other.signed.1 as u128,
    };
    WrappedRange::satisfying(predicate, limit & mask(bounds.width), bounds.width)?.narrow(bounds)
}

/// Improves the `bounds` of `a - b` by the order of the two.
fn difference(mut bounds: Bounds, flags: Flags, a: &Bounds, b: &Bounds, order: Outcomes) -> Bounds {
    let holds = |predicate| order.decide(predicate) == Some(true);
    let width = bounds.width;
    if holds(IntPredicate::Uge) {
        bounds = bounds.meet(&Bounds::of(Opcode::Sub, flags | Flags::NUW, width, a, b));
    }
    let never_wraps = (flags | Bounds::kept_flags(Opcode::Sub, width, a, b)).contains(Flags::NSW);
    let signs = [IntPredicate::Sge, IntPredicate::Sle].into_iter().filter(|_| never_wraps);
    for predicate in signs.chain([IntPredicate::Ne]).filter(|&predicate| holds(predicate)) {
        bounds =
            WrappedRange::satisfying(predicate, 0, width).and_then(|range| range.narrow(&bounds)).unwrap_or(bounds);
    }
    bounds
}

//! What is known of a value at a point: its own [`Facts`], narrowed by the [`Conditions`] that hold there.
//!
//! ```text
//! n = and x, 63            n is in 0..=63 everywhere
//! m = add n, 1             m is in 1..=64 everywhere
//! br (n < 8), small, large
//! small:                   n is in 0..=7 here, and so m is in 1..=8
//! ```

mod order;
mod phis;
mod selects;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::cell::Cell;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bounds::Bounds;
use super::conditions::{Claim, Conditions};
use super::facts::Facts;
use super::wrapped_range::WrappedRange;
use crate::analysis::control::dominators::Dominators;
use crate::analysis::control::points::{Point, Points};
use crate::ir::{Flags, Function, Inst, InstId, IntPredicate, Literal, Module, Opcode, Type, Value};

pub use order::Outcomes;

/// How many comparisons with other values narrow one value. Each looks at the conditions on that other value too.
const MAX_COMPARISONS: usize = 3;

/// How hard the analysis tries.
#[derive(Clone, Copy)]
struct Effort {
    /// A condition on `x` also tells of what was computed from `x` before it, up to this many steps away.
    depth: u32,
    /// The trips around a loop that are followed exactly, before anything is widened.
    exact_trips: usize,
    /// The passes for each stage of widening.
    patience: usize,
    /// The passes that win back what widening lost.
    narrowings: usize,
}

impl Effort {
    /// For every value of every function.
    const QUICK: Self = Self { depth: 2, exact_trips: 0, patience: 2, narrowings: 1 };
    /// For a few values on which much depends.
    const THOROUGH: Self = Self { depth: 5, exact_trips: 2, patience: 4, narrowings: 3 };
}

/// What a caller knows beyond the function's own instructions.
#[derive(Clone, Default)]
pub struct Seeds {
    /// Bounds on the results of calls and loads, such as work-item ids.
    pub bounds: Vec<(InstId, Bounds)>,
    /// Calls and loads that give a value of their own type which dominates them, such as a load of what was just stored.
    pub copies: FxHashMap<InstId, Value>,
    /// Whether the values that are asked about are used where an undef would be undefined behaviour.
    pub ignores_undef: bool,
}

/// The part of [`Known`] that takes time to find. It borrows nothing, so that a cache can hold it.
#[derive(Clone)]
pub struct Fixpoint {
    arguments: Vec<Facts>,
    /// What holds wherever each result is available.
    results: IndexVec<InstId, Facts>,
    seeds: Seeds,
    effort: Effort,
    /// The searches that solving left over.
    searches: usize,
}

/// What [`Known`] reads.
#[derive(Clone, Copy)]
pub struct Prerequisites<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub dominators: &'a Dominators,
    pub points: &'a Points,
    pub conditions: &'a Conditions,
}

pub struct Known<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub points: &'a Points,
    pub conditions: &'a Conditions,
    fixpoint: Cow<'a, Fixpoint>,
    /// How many more searches for a chain of comparisons may be made.
    searches: Cell<usize>,
}

impl Fixpoint {
    /// Of all values.
    pub fn new(given: Prerequisites<'_>) -> Self {
        let mut known = Known::unsolved(given, Seeds::default(), Effort::QUICK);
        known.solve(given.dominators, None);
        Self { searches: known.searches.get(), ..known.fixpoint.into_owned() }
    }
}

impl<'a> Known<'a> {
    pub fn new(given: Prerequisites<'a>, fixpoint: &'a Fixpoint) -> Self {
        Self::with(given, Cow::Borrowed(fixpoint))
    }

    /// Looks harder, but only at `wanted` and what those depend on. Of other values it knows little.
    pub fn of_values(given: Prerequisites<'a>, wanted: impl IntoIterator<Item = Value>, seeds: Seeds) -> Self {
        let mut known = Self::unsolved(given, seeds, Effort::THOROUGH);
        known.solve(given.dominators, Some(Vec::from_iter(wanted)));
        known
    }

    fn with(given: Prerequisites<'a>, fixpoint: Cow<'a, Fixpoint>) -> Self {
        let Prerequisites { module, function, points, conditions, .. } = given;
        Self { module, function, points, conditions, searches: Cell::new(fixpoint.searches), fixpoint }
    }

    fn unsolved(given: Prerequisites<'a>, seeds: Seeds, effort: Effort) -> Self {
        let Prerequisites { module, function, .. } = given;
        let declared = |value| Facts::of_opaque(module, function, value);
        let arguments = (0..function.params.len() as u32).map(Value::Arg).map(declared).collect();
        let mut results: IndexVec<InstId, _> = function.insts.indices().map(Value::Inst).map(declared).collect();
        for &(id, seed) in &seeds.bounds {
            if let Some(own) = results[id].bounds {
                results[id] = results[id].with_bounds(own.meet(&seed));
            }
        }
        Self::with(given, Cow::Owned(Fixpoint { arguments, results, seeds, effort, searches: 0 }))
    }

    /// What holds wherever `value` is available.
    pub fn everywhere(&self, value: Value) -> Facts {
        match value {
            Value::Inst(id) => self.fixpoint.results[id],
            Value::Arg(index) => self.fixpoint.arguments[index as usize],
            _ => Facts::of_opaque(self.module, self.function, value),
        }
    }

    pub fn at(&self, value: Value, point: Point) -> Facts {
        self.narrowed(value, point, self.fixpoint.effort.depth).unwrap_or_else(|| self.everywhere(value))
    }

    /// The value that the [seeds](Seeds::copies) say `value` is a copy of.
    fn original(&self, value: Value) -> Option<Value> {
        self.fixpoint.seeds.copies.get(&value.as_inst()?).copied()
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
            bounds = condition.claim.narrow(bounds, |other| {
                if depth > 0 { self.narrowed(other, point, 0)?.bounds } else { self.everywhere(other).bounds }
            })?;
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
        let Some(bounds) = facts.bounds.filter(|_| facts.constant.is_none()) else { return facts };
        let better = match (opcode, &inst.operands[..]) {
            (Opcode::ICmp(predicate), &[a, b]) => {
                self.decide(predicate, a, b, point).map(|truth| Bounds::exactly(1, truth.into()))
            }
            (Opcode::Sub, &[a, b]) if let (Some(left), Some(right)) = (&operands[0].bounds, &operands[1].bounds) => {
                Some(difference(bounds, inst.flags, left, right, self.stated(a, b, point)))
            }
            (Opcode::Select, _) => self.selected(inst, point, depth).map(|arms| bounds.meet(&arms)),
            _ => None,
        };
        better.map_or(facts, |bounds| facts.with_bounds(bounds))
    }

    /// The result of comparing `a` with `b`, where conditions decide it and their bounds may not.
    fn decide(&self, predicate: IntPredicate, a: Value, b: Value, point: Point) -> Option<bool> {
        match b {
            Value::Literal(limit) if limit.ty.int_bits().is_some() => self.decide_by_ranges(predicate, a, limit, point),
            _ => self.stated(a, b, point).decide(predicate).or_else(|| self.chained(a, b, point).decide(predicate)),
        }
    }

    /// Bounds cannot hold a range with a hole, such as `x != 7`, so the conditions themselves are asked.
    fn decide_by_ranges(&self, predicate: IntPredicate, a: Value, limit: Literal, point: Point) -> Option<bool> {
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

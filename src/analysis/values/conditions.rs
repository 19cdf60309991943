//! What branches, switches and `llvm.assume` say of values, and at which points.
//!
//! Each is undefined behaviour on poison, and on an undef that could go either way. So within its scope a
//! condition holds of every value that its subject can take, and the subject is not poison.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bounds::Bounds;
use super::implied::{Form, implied};
use super::wrapped_range::WrappedRange;
use crate::analysis::control::cfg::Cfg;
use crate::analysis::control::dominators::Dominators;
use crate::analysis::control::points::{Point, Points, Scope};
use crate::ir::eval::mask;
use crate::ir::{BlockId, Flags, Function, Inst, IntPredicate, Intrinsic, Module, Op, Opcode, Type, Value};

/// How many values one branch can tell of.
const MAX_SUBJECTS: usize = 16;
/// How many conditions on a value are looked at in one query.
const MAX_VISITS: usize = 24;

#[derive(Clone, Copy, Debug)]
pub enum Claim {
    Within(WrappedRange),
    Bits {
        zeros: u128,
        ones: u128,
    },
    /// The subject is the left operand. The right one is a pointer, or no literal.
    Compares(IntPredicate, Value),
}

impl Claim {
    /// The part of `bounds` of which the claim may hold, if there is one. `bounds_of` is asked of a compared value.
    pub fn narrow(self, bounds: Bounds, bounds_of: impl FnOnce(Value) -> Option<Bounds>) -> Option<Bounds> {
        let narrowed = match self {
            Self::Within(range) => range.narrow(&bounds)?,
            Self::Bits { zeros, ones } => {
                Bounds { zeros: bounds.zeros | zeros, ones: bounds.ones | ones, ..bounds }.consistent()?
            }
            Self::Compares(predicate, other) => match (predicate, bounds_of(other)?) {
                (IntPredicate::Eq, other) => bounds.meet(&other),
                (IntPredicate::Ne, other) if other.value().is_none() => bounds,
                (_, other) => WrappedRange::satisfying_some(predicate, &other)?.narrow(&bounds)?,
            },
        };
        narrowed.aligned()
    }
}

/// What holds of which values if `condition`, an `i1`, is `holds`.
pub fn claims(module: &Module, function: &Function, condition: Value, holds: bool) -> Vec<(Value, Claim)> {
    let mut finder = ClaimFinder { module, function, claims: Vec::new() };
    finder.truth(condition, holds);
    finder.claims
}

pub struct Condition {
    subject: u32,
    pub scope: Scope,
    pub claim: Claim,
    /// The nearest earlier condition on the same subject whose scope contains this one's.
    outer: Option<u32>,
}

pub struct Conditions {
    /// By subject, and then outermost first.
    all: Vec<Condition>,
    /// By subject, where its conditions start.
    starts: Vec<u32>,
    arguments: usize,
    on_edges: FxHashMap<(BlockId, BlockId), Point>,
}

impl Conditions {
    pub fn new(module: &Module, function: &Function, cfg: &Cfg, dominators: &Dominators, points: &Points) -> Self {
        let arguments = function.params.len();
        let mut found = Self {
            all: Vec::new(),
            starts: vec![0; arguments + function.insts.len() + 1],
            arguments,
            on_edges: FxHashMap::default(),
        };
        let mut finder = ClaimFinder { module, function, claims: Vec::new() };
        for &block in &dominators.preorder {
            for (id, before) in points.before_each(function, block) {
                if module.intrinsic(&function[id]) == Some(Intrinsic::Assume)
                    && let &[condition] = function[id].arguments()
                {
                    finder.truth(condition, true);
                    found.add(&mut finder.claims, Scope { start: before.start + 1, ..before });
                }
            }
            for (index, successor, cases) in edges(function, block) {
                // Back edges aside, this edge is the only way in.
                let mut entries =
                    cfg.predecessors(successor).iter().filter(|&&from| !dominators.dominates(successor, from));
                let dominates = entries.next() == Some(&block) && entries.next().is_none();
                let has_phis = !function.phis(successor).is_empty();
                let on_edge = has_phis.then(|| Scope::only(points.on_edge(function, block, index)));
                found.on_edges.extend(on_edge.map(|scope| ((block, successor), scope.start)));
                for scope in dominates.then(|| points.of_block(successor)).into_iter().chain(on_edge) {
                    finder.edge(&function[function.terminator(block)], &cases);
                    found.add(&mut finder.claims, scope);
                }
            }
        }
        found.index();
        found
    }

    /// The conditions on `value` that hold at `point`, innermost first.
    pub fn at(&self, value: Value, point: Point) -> impl Iterator<Item = &Condition> {
        let conditions = self.on(value);
        let latest = conditions[..conditions.partition_point(|it| it.scope.start <= point)].last();
        let chain = std::iter::successors(latest, |condition| Some(&self.all[condition.outer? as usize]));
        chain.take(MAX_VISITS).filter(move |condition| condition.scope.has(point))
    }

    /// The conditions on `value`, wherever they hold.
    pub fn on(&self, value: Value) -> &[Condition] {
        let Some(subject) = self.subject(value) else { return &[] };
        &self.all[self.starts[subject as usize] as usize..self.starts[subject as usize + 1] as usize]
    }

    /// The point at which the phis of `to` read their values from `from`, if that block is reachable.
    pub fn on_edge(&self, from: BlockId, to: BlockId) -> Option<Point> {
        self.on_edges.get(&(from, to)).copied()
    }

    fn subject(&self, value: Value) -> Option<u32> {
        match value {
            Value::Arg(index) => Some(index),
            Value::Inst(id) => Some((self.arguments + id.index()) as u32),
            _ => None,
        }
    }

    fn add(&mut self, claims: &mut Vec<(Value, Claim)>, scope: Scope) {
        for (value, claim) in claims.drain(..) {
            self.all.extend(self.subject(value).map(|subject| Condition { subject, scope, claim, outer: None }));
        }
    }

    fn index(&mut self) {
        self.all.sort_by_key(|condition| (condition.subject, condition.scope.start));
        for index in 0..self.all.len() {
            let Condition { subject, scope, .. } = self.all[index];
            let previous = index.checked_sub(1).filter(|&previous| self.all[previous].subject == subject);
            let mut chain = std::iter::successors(previous.map(|it| it as u32), |&it| self.all[it as usize].outer);
            self.all[index].outer = chain.find(|&outer| self.all[outer as usize].scope.contains(scope));
            self.starts[subject as usize + 1] += 1;
        }
        for subject in 1..self.starts.len() {
            self.starts[subject] += self.starts[subject - 1];
        }
    }
}

/// Each distinct successor of `block`, after the first position at which the terminator names it, and with all of them.
fn edges(function: &Function, block: BlockId) -> impl Iterator<Item = (usize, BlockId, Positions)> {
    let mut sorted: SmallVec<[_; 2]> = function.successors(block).iter().copied().zip(0..).collect();
    sorted.sort_unstable();
    let mut sorted = sorted.into_iter().peekable();
    std::iter::from_fn(move || {
        let (successor, first) = sorted.next()?;
        let others = std::iter::from_fn(|| sorted.next_if(|next| next.0 == successor).map(|next| next.1));
        Some((first, successor, [first].into_iter().chain(others).collect()))
    })
}

type Positions = SmallVec<[usize; 2]>;

/// Follows one condition back to the values that it was computed from.
struct ClaimFinder<'a> {
    module: &'a Module,
    function: &'a Function,
    claims: Vec<(Value, Claim)>,
}

impl ClaimFinder<'_> {
    fn edge(&mut self, terminator: &Inst, positions: &[usize]) {
        match (&terminator.op, &terminator.operands[..], positions) {
            (Op::Br, &[condition], &[position]) => self.truth(condition, position == 0),
            (Op::Switch(cases), &[value], _) => {
                let Some(width) = self.width(value) else { return };
                let bits = |case: &Value| case.as_literal().map(|literal| literal.bits());
                if positions[0] == 0 {
                    let others = cases.iter().zip(1..).filter(|(_, at)| positions.binary_search(at).is_err());
                    for case in others.filter_map(|(case, _)| bits(case)).take(MAX_SUBJECTS) {
                        self.within(value, WrappedRange::satisfying(IntPredicate::Ne, case, width));
                    }
                } else {
                    let taken = || positions.iter().map(|&position| bits(&cases[position - 1]));
                    let ends = taken().min().flatten().zip(taken().max().flatten());
                    self.within(value, ends.map(|(least, greatest)| WrappedRange::new(width, least, greatest)));
                }
            }
            _ => {}
        }
    }

    fn width(&self, value: Value) -> Option<u32> {
        match self.module.type_of(self.function, value) {
            Type::Int(width @ ..=128) => Some(width),
            _ => None,
        }
    }

    fn is_full(&self) -> bool {
        self.claims.len() >= MAX_SUBJECTS
    }

    fn truth(&mut self, condition: Value, holds: bool) {
        let function = self.function;
        for part in implied(condition, holds, |value| function.definition(value)) {
            if self.is_full() {
                return;
            }
            let range = WrappedRange::new(1, part.holds.into(), part.holds.into());
            self.claims.push((part.value, Claim::Within(range)));
            match part.form {
                Form::Compound => {}
                Form::Comparison(it) => {
                    self.compares(it.predicate, it.left, it.right);
                    if it.same_sign && it.predicate != it.predicate.other_sign() {
                        self.compares(it.predicate.other_sign(), it.left, it.right);
                    }
                }
                Form::Opaque => self.operands_within(part.value, range),
            }
        }
    }

    /// An empty range is a path that is never taken, where nothing is worth knowing.
    fn within(&mut self, value: Value, range: Option<WrappedRange>) {
        let Some(range) = range.filter(|_| !self.is_full()) else { return };
        if let (1, Some(bit)) = (range.width(), range.value()) {
            return self.truth(value, bit == 1);
        }
        self.claims.push((value, Claim::Within(range)));
        self.operands_within(value, range);
    }

    /// Undoes the arithmetic that gave `value`, which is within `range`.
    fn operands_within(&mut self, value: Value, range: WrappedRange) {
        use Opcode::*;
        let Some((inst, opcode)) = self.function.definition(value).and_then(|inst| Some((inst, inst.opcode()?))) else {
            return;
        };
        let (a, b) = (inst.operands[0], inst.operands[inst.operands.len() - 1]);
        let Some(width) = self.width(value) else { return };
        let (all, constant) = (mask(width), b.as_literal().map(|literal| literal.bits()));
        match (opcode, range.value(), constant) {
            (Add, _, Some(offset)) => self.within(a, Some(range.minus(offset))),
            (ZExt | SExt, ..) => {
                self.within(a, self.width(a).and_then(|from| range.before_extension(from, opcode == SExt)))
            }
            (Trunc, Some(low), _) if inst.flags.contains(Flags::NUW) => {
                self.within(a, self.width(a).map(|from| WrappedRange::new(from, low, low)));
            }
            (Trunc, Some(low), _) => self.bits(a, all, low),
            (Xor, Some(result), Some(flipped)) => {
                self.within(a, Some(WrappedRange::new(width, result ^ flipped, result ^ flipped)))
            }
            (And, Some(result), Some(kept)) => self.bits(a, kept, result),
            (And, _, Some(bit)) if bit.is_power_of_two() && !range.has(0) => self.bits(a, bit, bit),
            (And | Or, Some(result), _) if result == if opcode == And { all } else { 0 } => {
                self.within(a, Some(range));
                self.within(b, Some(range));
            }
            // The result is not one arm, so it is the other.
            (Select, ..) => {
                let is_excluded = |arm: usize| inst.operands[arm].as_literal().is_some_and(|it| !range.has(it.bits()));
                if let Some(excluded) = [1, 2].into_iter().find(|&arm| is_excluded(arm)) {
                    self.truth(a, excluded == 2);
                    self.within(inst.operands[3 - excluded], Some(range));
                }
            }
            _ => {}
        }
    }

    fn bits(&mut self, value: Value, known: u128, bits: u128) {
        let Some(width) = self.width(value).filter(|_| !self.is_full()) else { return };
        let known = known & mask(width);
        self.claims.push((value, Claim::Bits { zeros: known & !bits, ones: known & bits }));
        if let Some(inst) = self.function.definition(value)
            && matches!(inst.opcode(), Some(Opcode::ZExt | Opcode::SExt | Opcode::Trunc))
        {
            self.bits(inst.operands[0], known, bits);
        }
    }

    fn compares(&mut self, predicate: IntPredicate, a: Value, b: Value) {
        for (subject, predicate, other) in [(a, predicate, b), (b, predicate.swapped(), a)] {
            match (other, self.width(subject)) {
                (Value::Literal(limit), Some(width)) => {
                    self.within(subject, WrappedRange::satisfying(predicate, limit.bits(), width))
                }
                (Value::Undef(_) | Value::Poison(_), _) => {}
                _ => self.claims.push((subject, Claim::Compares(predicate, other))),
            }
        }
    }
}

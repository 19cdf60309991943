//! Closed forms: integers and addresses as polynomials in a nest's counters and parameters.

use rustc_hash::{FxHashMap, FxHashSet};

use super::guards::Guard;
use super::invariants::{Control, Hoisting};
use super::{Assumption, Distance, Facts, Nest, Scope};
use crate::analysis::control::loops::LoopId;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::ir::{BlockId, Flags, Inst, InstId, IntPredicate, Op, Opcode, Type, Value};

/// The longest chain of instructions that is followed.
const MAX_CHAIN: u32 = 32;
const MAX_NEEDS: usize = 16;
/// Stands for the ends of the 64-bit range.
pub const HUGE: i64 = 1 << 62;

/// Provided that `needs` hold, the value is `base` plus `value`, wrapped to its width.
#[derive(Clone, Debug, Default)]
pub struct Closed {
    /// For an address, the pointer from before the nest that it is based on.
    pub base: Option<Value>,
    pub value: Polynomial,
    /// Read as signed it has not wrapped, or else it is poison.
    exact: bool,
    /// For an address: every step from the base stays inside one object.
    pub inbounds: bool,
    /// Polynomials with their least and greatest allowed values.
    needs: Vec<(Polynomial, i64, i64)>,
}

impl Closed {
    fn exactly(value: Polynomial) -> Self {
        Self { value, exact: true, ..Self::default() }
    }

    /// The form of the number that a value of `bits` bits stands for.
    pub fn unwrapped(mut self, bits: u32, signed: bool) -> Self {
        let span = |bits: u32| if bits > 62 { HUGE } else { 1 << bits };
        let (min, max) = if signed { (-span(bits - 1), span(bits - 1) - 1) } else { (0, span(bits) - 1) };
        match self.value.as_constant() {
            Some(constant) if bits <= 32 => {
                self.value = Polynomial::constant((constant - min).rem_euclid(1 << bits) + min)
            }
            _ if self.exact && signed => {}
            _ => self.needs.push((self.value.clone(), min, max)),
        }
        Self { exact: true, ..self }
    }

    fn join(mut self, other: Self, value: Polynomial, no_wrap: bool) -> Option<Self> {
        self.needs.extend(other.needs);
        self.needs.sort_unstable();
        self.needs.dedup();
        let exact = self.exact && other.exact && no_wrap;
        (self.needs.len() <= MAX_NEEDS).then_some(Self { value, exact, ..self })
    }

    fn plus(self, factor: i64, other: Self, no_wrap: bool) -> Option<Self> {
        let value = self.value.plus(factor, &other.value)?;
        self.join(other, value, no_wrap)
    }

    fn times(self, other: Self, no_wrap: bool) -> Option<Self> {
        let value = self.value.times(&other.value)?;
        self.join(other, value, no_wrap)
    }
}

/// A header phi that gains the same amount in each iteration.
pub struct Induction {
    pub start: Closed,
    pub step: Closed,
}

impl Induction {
    pub fn after(self, iterations: &Polynomial) -> Option<Closed> {
        let inbounds = self.start.inbounds && self.step.inbounds;
        let gain = self.step.times(Closed::exactly(iterations.clone()), true)?;
        Some(Closed { inbounds, ..self.start.plus(1, gain, true)? })
    }
}

/// A nest that is being recognised.
pub struct Reader<'a> {
    pub facts: &'a Facts<'a>,
    /// The outermost loops, in the order in which they run.
    pub roots: &'a [LoopId],
    pub nest: Nest,
    /// The set of [`Nest::blocks`].
    pub inside: FxHashSet<BlockId>,
    /// The edges within an iteration that can be taken, given the assumptions.
    pub edges: FxHashSet<(BlockId, BlockId)>,
    /// The blocks that run in every iteration of a scope, each with the number of statements before it.
    pub certain: FxHashMap<BlockId, (Scope, usize)>,
    pub controls: Vec<Control>,
    pub guards: Vec<Guard>,
    /// The assumptions that have been made since this was last emptied.
    pub recent: Vec<Assumption>,
    pub hoisting: Hoisting,
    /// The distinct hoisted instructions with what stands for their operands, operands first.
    pub invariants: Vec<(InstId, Vec<Value>)>,
    /// Whether some form rests on how an earlier loop ended.
    pub uses_exit_values: bool,
    /// The statement that holds each instruction.
    pub owners: FxHashMap<InstId, usize>,
    known: FxHashMap<InstId, Option<Closed>>,
}

impl<'a> Reader<'a> {
    pub fn new(facts: &'a Facts<'a>, roots: &'a [LoopId], nest: Nest, hoisting: Hoisting) -> Self {
        let (inside, edges, certain, controls, guards, recent, invariants, owners, known) = Default::default();
        let uses_exit_values = false;
        Self {
            facts,
            roots,
            nest,
            inside,
            edges,
            certain,
            controls,
            guards,
            recent,
            hoisting,
            invariants,
            uses_exit_values,
            owners,
            known,
        }
    }

    /// The instruction behind `value` with its block, if that is inside the nest.
    pub fn defined(&self, value: Value) -> Option<(InstId, BlockId)> {
        let inst = value.as_inst()?;
        let (block, _) = self.facts.position(inst)?;
        self.inside.contains(&block).then_some((inst, block))
    }

    /// The level whose header has this phi.
    pub fn level_of_phi(&self, id: InstId) -> Option<usize> {
        let (block, _) = self.facts.position(id).filter(|_| self.facts.function[id].op == Op::Phi)?;
        self.nest.levels.iter().position(|level| level.header == block)
    }

    /// What a phi passes on, if only one of its edges can be taken.
    pub fn sole_value(&self, value: Value) -> Option<Value> {
        let (id, block) = self.defined(value).filter(|&(id, _)| self.facts.function[id].op == Op::Phi)?;
        let mut open = self.facts.function[id].incoming().filter(|&(_, from)| self.edges.contains(&(from, block)));
        let (value, _) = open.next()?;
        (open.next().is_none() && self.level_of_phi(id).is_none()).then_some(value)
    }

    pub fn add_inductions(&mut self, inductions: Vec<(InstId, Closed)>) {
        self.nest.inductions.extend(inductions);
        self.known.retain(|_, form| form.is_some());
    }

    /// The form of `value` where it is used in `scope`. It holds only after [`Self::rely_on`].
    pub fn closed(&mut self, value: Value, scope: Scope) -> Option<Closed> {
        let form = self.form(value, MAX_CHAIN).or_else(|| self.last_value(value, scope))?;
        self.leave_loops(form, scope)
    }

    pub fn has_form(&mut self, value: Value) -> bool {
        self.form(value, MAX_CHAIN).is_some()
    }

    /// What a phi holds once its top-tested loop has ended: what the last iteration gave it.
    fn last_value(&mut self, value: Value, scope: Scope) -> Option<Closed> {
        let phi = value.as_inst()?;
        let index = self.level_of_phi(phi).filter(|index| !self.nest.path(scope).contains(index))?;
        let level = Some(&self.nest.levels[index]).filter(|level| !level.is_rotated())?;
        let (next, _) = self.facts.function[phi].incoming().find(|&(_, from)| from == level.latch)?;
        let form = self.closed(next, Some(index))?;
        self.at_end(form, index, 0)
    }

    /// Replaces the counters of the loops that have ended by the time that `scope` is reached.
    fn leave_loops(&mut self, mut form: Closed, scope: Scope) -> Option<Closed> {
        let has_ended = |nest: &Nest, form: &Closed| {
            let values = form.needs.iter().map(|(value, ..)| value).chain([&form.value]);
            values.flat_map(Polynomial::counters).filter(|level| !nest.path(scope).contains(level)).max()
        };
        while let Some(level) = has_ended(&self.nest, &form) {
            // Only the header of a top-tested loop has values that outlive it, and it runs once more.
            form = self.at_end(form, level, i64::from(!self.nest.levels[level].is_rotated()))?;
            if has_ended(&self.nest, &form) == Some(level) {
                return None;
            }
        }
        Some(form)
    }

    /// A form with the counter of a level `beyond` steps past its last iteration, which it is assumed to reach.
    fn at_end(&mut self, mut form: Closed, index: usize, beyond: i64) -> Option<Closed> {
        let level = &self.nest.levels[index];
        let descent = level.test.slope(index).as_constant().map(|slope| -slope).filter(|&descent| descent > 0)?;
        let steps = match level.constant_trips {
            Some(trips) => Polynomial::constant(trips - 1),
            None => level.test.at(index, &level.lower)?.divided(descent)?,
        };
        let steps = steps.offset(beyond)?;
        let end = level.lower.plus(1, &steps)?;
        for value in form.needs.iter_mut().map(|(value, ..)| value).chain([&mut form.value]) {
            *value = value.at(index, &end)?;
        }
        form.needs.push((steps, 0, HUGE));
        self.uses_exit_values = true;
        Some(form)
    }

    pub fn rely_on(&mut self, form: &Closed, scope: Scope, through_exit: bool) {
        for (value, min, max) in form.needs.iter().cloned() {
            self.assume(Assumption { scope, through_exit, value, min, max });
        }
    }

    pub fn assume_not_negative(&mut self, value: Polynomial, scope: Scope) {
        self.assume(Assumption { scope, through_exit: false, value, min: 0, max: HUGE });
    }

    fn assume(&mut self, assumption: Assumption) {
        if !assumption.value.as_constant().is_some_and(|value| (assumption.min..=assumption.max).contains(&value)) {
            self.recent.push(assumption.clone());
            self.nest.assumptions.insert(assumption);
        }
    }

    /// When a truth value is `holds`: a form that is then not negative, or with `true`, one that is then not zero.
    pub fn condition(&mut self, test: Value, holds: bool, scope: Scope) -> Option<(Closed, bool)> {
        use IntPredicate::*;
        let (mut compare, mut holds) = (self.open(test)?, holds);
        if compare.opcode() == Some(Opcode::Xor) && compare.operands[1] == Value::int(Type::I1, 1) {
            (compare, holds) = (self.open(compare.operands[0])?, !holds);
        }
        let Opcode::ICmp(predicate) = compare.opcode()? else { return None };
        let predicate = if holds { predicate } else { predicate.inverse() };
        let sides = [self.closed(compare.operands[0], scope)?, self.closed(compare.operands[1], scope)?];
        let [left, right] = match self.bits(compare.operands[0]) {
            Some(bits) => sides.map(|side| side.unwrapped(bits, predicate.is_signed() || predicate == Ne)),
            None => {
                let may_differ = predicate == Ne;
                let sides = self
                    .on_one_base(sides.clone())
                    .or_else(|| may_differ.then(|| self.by_distance(sides, scope))?)?;
                // Addresses are in the order of their offsets only within one object.
                let is_ordered = !predicate.is_signed() && sides.iter().all(|side| side.inbounds);
                (predicate == Ne || is_ordered)
                    .then(|| sides.map(|side| Closed { base: None, ..side }.unwrapped(64, true)))?
            }
        };
        let mut gap = match predicate {
            Eq => return None,
            Ne | Ugt | Uge | Sgt | Sge => left.plus(-1, right, true)?,
            Ult | Ule | Slt | Sle => right.plus(-1, left, true)?,
        };
        gap.value = gap.value.offset(-i64::from(matches!(predicate, Ugt | Sgt | Ult | Slt)))?;
        Some((gap, predicate == Ne))
    }

    /// Two addresses as offsets from the same pointer.
    fn on_one_base(&mut self, [left, right]: [Closed; 2]) -> Option<[Closed; 2]> {
        const MAX_BASES: usize = 3;
        let mut spellings = |address: Closed| -> Vec<_> {
            let unfold = |address: &Closed| {
                let gep = self.open(address.base?).filter(|inst| inst.opcode() == Some(Opcode::Gep))?;
                let base = self.defined(address.base?).is_none().then_some(gep.operands[0]);
                self.advance(Closed { base: Some(base?), ..address.clone() }, gep, MAX_CHAIN)
            };
            std::iter::successors(Some(address), unfold).take(MAX_BASES).collect()
        };
        let (lefts, rights) = (spellings(left), spellings(right));
        lefts
            .into_iter()
            .find_map(|left| Some([rights.iter().find(|right| right.base == left.base)?.clone(), left]))
            .map(|[right, left]| [left, right])
    }

    /// An iterator and its end, with the number of steps between their bases as a new parameter.
    fn by_distance(&mut self, mut sides: [Closed; 2], scope: Scope) -> Option<[Closed; 2]> {
        let moving = sides.iter().position(|side| side.value.counters().any(|level| Some(level) == scope))?;
        let step = sides[moving].value.slope(scope?).as_constant()?.abs();
        let (distance, end) = (Distance { from: sides[moving].base?, step }, &mut sides[1 - moving]);
        let index = self.parameter(end.base?, Some(distance));
        end.value = end.value.plus(step, &Polynomial::term(1, &[Variable::Parameter(index)]))?;
        Some(sides)
    }

    /// The instruction behind `value`. The inside of an earlier loop or run of loops is off limits: it
    /// may be replaced, and only its results stay.
    pub fn open(&self, value: Value) -> Option<&'a Inst> {
        let (facts, id) = (self.facts, value.as_inst()?);
        let (block, header) = (facts.position(id)?.0, facts.loops.loops[self.roots[0]].header);
        let is_around = |block| {
            facts.innermost(block).is_none_or(|id| facts.loops.contains(id, header)) && !facts.lies_between_nests(block)
        };
        (self.inside.contains(&block) || is_around(block)).then(|| &facts.function[id])
    }

    /// `scope` is the one around the phi's loop.
    pub fn induction(&mut self, phi: InstId, latch: BlockId, entering: BlockId, scope: Scope) -> Option<Induction> {
        let function = self.facts.function;
        let from = |wanted| function[phi].incoming().find(|&(_, block)| block == wanted).map(|(value, _)| value);
        let next = function.definition(from(latch)?)?;
        let no_wrap = next.flags.contains(Flags::NSW);
        let zero = Closed { inbounds: true, ..Closed::exactly(Polynomial::default()) };
        let step = match (next.opcode()?, &next.operands[..]) {
            (Opcode::Add, &[own, step] | &[step, own]) if own == phi.into() => {
                zero.plus(1, self.closed(step, scope)?, no_wrap)?
            }
            (Opcode::Sub, &[own, step]) if own == phi.into() => zero.plus(-1, self.closed(step, scope)?, no_wrap)?,
            (Opcode::Gep, &[own, ..]) if own == phi.into() => self.advance(zero, next, MAX_CHAIN)?,
            _ => return None,
        };
        let is_invariant = std::iter::once(&step.value)
            .chain(step.needs.iter().map(|(value, ..)| value))
            .all(|value| value.counters().next().is_none());
        Some(Induction { start: self.closed(from(entering)?, scope)?, step }).filter(|_| is_invariant)
    }

    fn bits(&self, value: Value) -> Option<u32> {
        match self.facts.module.type_of(self.facts.function, value) {
            Type::Int(bits @ 2..=64) => Some(bits),
            _ => None,
        }
    }

    fn form(&mut self, value: Value, chain: u32) -> Option<Closed> {
        let facts = self.facts;
        let inside = self.defined(value).is_some();
        match facts.module.type_of(facts.function, value) {
            Type::Ptr(_) if !inside => return self.invariant(value),
            Type::Ptr(_) | Type::Int(2..=64) => {}
            _ => return None,
        }
        if let Some(constant) = value.as_int() {
            return Polynomial::default().offset(constant as i64).map(Closed::exactly);
        }
        let Some(id) = value.as_inst() else { return self.invariant(value) };
        if let Some(form) = self.nest.inductions.get(&id).map(Some).or(self.known.get(&id).map(Option::as_ref)) {
            return form.cloned();
        }
        let form = chain.checked_sub(1).and_then(|chain| match self.sole_value(value) {
            Some(passed) => self.form(passed, chain),
            None => self.compute(self.open(value)?, chain),
        });
        let form = match form {
            // An address is too large for a parameter, though the difference of two is not.
            None if inside && facts.function[id].opcode() == Some(Opcode::PtrToInt) => None,
            None if inside => self.hoist(value, chain).and_then(|value| self.invariant(value)),
            Some(form) if inside || form.exact && form.value.terms().all(|(monomial, _)| monomial.len() <= 2) => {
                Some(form)
            }
            _ => self.invariant(value),
        };
        self.known.insert(id, form.clone());
        form
    }

    /// A value that the nest does not change, as a base or a parameter.
    fn invariant(&mut self, value: Value) -> Option<Closed> {
        if let Type::Ptr(space) = self.facts.module.type_of(self.facts.function, value) {
            let layout = self.facts.module.layout.pointer(space);
            let base = Closed { base: Some(value), inbounds: true, ..Closed::exactly(Polynomial::default()) };
            return (layout.integral && layout.bits == 64 && layout.index_bits == 64).then_some(base);
        }
        Some(Closed::exactly(Polynomial::term(1, &[Variable::Parameter(self.parameter(value, None))])))
    }

    fn parameter(&mut self, value: Value, distance: Option<Distance>) -> usize {
        let Nest { parameters, distances, .. } = &mut self.nest;
        let is_same = |&index: &usize| parameters[index] == value && distances.get(&index) == distance.as_ref();
        (0..parameters.len()).find(is_same).unwrap_or_else(|| {
            distances.extend(distance.map(|distance| (parameters.len(), distance)));
            parameters.push(value);
            parameters.len() - 1
        })
    }

    fn compute(&mut self, inst: &Inst, chain: u32) -> Option<Closed> {
        let (opcode, no_wrap) = (inst.opcode()?, inst.flags.contains(Flags::NSW));
        let bits = self.bits(inst.operands[0]);
        let mut operand = |index: usize| self.form(inst.operands[index], chain);
        match opcode {
            Opcode::Add => operand(0)?.plus(1, operand(1)?, no_wrap),
            Opcode::Or if inst.flags.contains(Flags::DISJOINT) => operand(0)?.plus(1, operand(1)?, true),
            Opcode::Sub => operand(0)?.plus(-1, operand(1)?, no_wrap),
            Opcode::Mul => operand(0)?.times(operand(1)?, no_wrap),
            Opcode::Xor if inst.operands[1].as_int() == Some(-1) => operand(1)?.plus(-1, operand(0)?, true),
            Opcode::Shl => {
                let shift = inst.operands[1].as_int().filter(|shift| (0..32).contains(shift))?;
                operand(0)?.times(Closed::exactly(Polynomial::constant(1 << shift)), no_wrap)
            }
            Opcode::Trunc => operand(0).map(|form| Closed { exact: form.exact && no_wrap, ..form }),
            Opcode::SExt => Some(operand(0)?.unwrapped(bits?, true)),
            Opcode::ZExt => Some(operand(0)?.unwrapped(bits?, inst.flags.contains(Flags::NNEG))),
            Opcode::Gep => {
                let base = operand(0)?;
                self.advance(base, inst, chain)
            }
            _ => None,
        }
    }

    /// Adds the offsets of a `getelementptr` to `address`.
    fn advance(&mut self, mut address: Closed, gep: &Inst, chain: u32) -> Option<Closed> {
        let inbounds = gep.flags.contains(Flags::INBOUNDS);
        for step in gep.operands[1..].chunks(2) {
            let (index, bits) = (self.form(step[0], chain)?, self.bits(step[0])?);
            let index = if bits < 64 { index.unwrapped(bits, true) } else { index };
            address = address.plus(step[1].as_int()?.try_into().ok()?, index, inbounds)?;
        }
        Some(Closed { inbounds: address.inbounds && inbounds, ..address })
    }
}

//! Closed forms: integers and addresses as polynomials in a nest's counters and parameters.

use rustc_hash::FxHashMap;

use super::{Assumption, Facts, Nest, Scope};
use crate::analysis::loops::LoopId;
use crate::analysis::polynomial::{Polynomial, Variable};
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
    pub root: LoopId,
    pub nest: Nest,
    known: FxHashMap<InstId, Option<Closed>>,
}

impl<'a> Reader<'a> {
    pub fn new(facts: &'a Facts<'a>, root: LoopId, nest: Nest) -> Self {
        Self { facts, root, nest, known: FxHashMap::default() }
    }

    pub fn add_inductions(&mut self, inductions: Vec<(InstId, Closed)>) {
        self.nest.inductions.extend(inductions);
        self.known.retain(|_, form| form.is_some());
    }

    /// The form of `value` where it is used in `scope`. It holds only after [`Self::rely_on`].
    pub fn closed(&mut self, value: Value, scope: Scope) -> Option<Closed> {
        let form = self.form(value, MAX_CHAIN)?;
        let in_scope = |value: &Polynomial| value.counters().all(|level| self.nest.path(scope).contains(&level));
        (in_scope(&form.value) && form.needs.iter().all(|(value, ..)| in_scope(value))).then_some(form)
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
            self.nest.assumptions.insert(assumption);
        }
    }

    /// The condition under which `block` branches to `target`: an affine form that is then not negative,
    /// or with `true`, one that is then not zero.
    pub fn condition(&mut self, block: BlockId, target: BlockId, scope: Scope) -> Option<(Closed, bool)> {
        use IntPredicate::*;
        let function = self.facts.function;
        let branch = &function[function.terminator(block)];
        let compare = function.definition(*branch.operands.first().filter(|_| branch.op == Op::Br)?)?;
        let Opcode::ICmp(predicate) = compare.opcode()? else { return None };
        let predicate = if branch.blocks[0] == target { predicate } else { predicate.inverse() };
        let bits = self.bits(compare.operands[0])?;
        let mut side = |index: usize| {
            Some(self.closed(compare.operands[index], scope)?.unwrapped(bits, predicate.is_signed() || predicate == Ne))
        };
        let (left, right) = (side(0)?, side(1)?);
        let mut gap = match predicate {
            Eq => return None,
            Ne | Ugt | Uge | Sgt | Sge => left.plus(-1, right, true)?,
            Ult | Ule | Slt | Sle => right.plus(-1, left, true)?,
        };
        gap.value = gap.value.offset(-i64::from(matches!(predicate, Ugt | Sgt | Ult | Slt)))?;
        gap.value.is_affine().then_some((gap, predicate == Ne))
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
        let inside = facts.defined_in(self.root, value).is_some();
        match facts.module.type_of(facts.function, value) {
            Type::Ptr(space) if !inside => {
                let layout = facts.module.layout.pointer(space);
                let base = Closed { base: Some(value), inbounds: true, ..Closed::exactly(Polynomial::default()) };
                return (layout.integral && layout.bits == 64 && layout.index_bits == 64).then_some(base);
            }
            Type::Ptr(_) | Type::Int(2..=64) => {}
            _ => return None,
        }
        if let Some(constant) = value.as_int() {
            return Polynomial::default().offset(constant as i64).map(Closed::exactly);
        }
        let Some(id) = value.as_inst() else { return Some(self.parameter(value)) };
        if let Some(form) = self.nest.inductions.get(&id).map(Some).or(self.known.get(&id).map(Option::as_ref)) {
            return form.cloned();
        }
        // The inside of an earlier loop is off limits: that loop may be replaced, and only its results stay.
        let header = facts.loops.loops[self.root].header;
        let is_open =
            inside || facts.innermost(facts.position(id)?.0).is_none_or(|id| facts.loops.contains(id, header));
        let form = chain.checked_sub(1).filter(|_| is_open).and_then(|chain| self.compute(&facts.function[id], chain));
        let form = match form {
            _ if inside => form,
            Some(form) if form.exact && form.value.terms().all(|(monomial, _)| monomial.len() <= 2) => Some(form),
            _ => Some(self.parameter(value)),
        };
        self.known.insert(id, form.clone());
        form
    }

    fn parameter(&mut self, value: Value) -> Closed {
        let parameters = &mut self.nest.parameters;
        let index = parameters.iter().position(|&known| known == value).unwrap_or_else(|| {
            parameters.push(value);
            parameters.len() - 1
        });
        Closed::exactly(Polynomial::term(1, &[Variable::Parameter(index)]))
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

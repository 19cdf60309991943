//! Minima and maxima in the bounds of a loop.
//!
//! `for (j = max(0, i - k); j < min(n, i + k); j++)` has four affine bounds. Each extreme first gets a placeholder, so
//! that it can be computed with: Fortran counts the same loop down from `min(..) - max(..)`, and the `max` cancels.
//! What is left is then *unfolded*: `min(a, b) - j >= 0` says that `a - j >= 0` and `b - j >= 0`.

use super::evolution::{Invariants, ScalarEvolution};
use super::form::{Assumption, Premises, Recurrence};
use super::parameter::Parameter;
use super::polynomial::{Polynomial, Variable};
use crate::ir::{Inst, InstId, IntPredicate, Opcode, Value};

/// The most forms that one unfolds into.
const MAX_FORMS: usize = 8;

pub(super) struct Extreme {
    is_max: bool,
    candidates: [Polynomial; 2],
}

/// For a `min` or `max` intrinsic: its operands, and the comparison under which it gives the first.
pub fn as_extreme(inst: &Inst) -> Option<(IntPredicate, [Value; 2])> {
    match (inst.opcode()?, &inst.operands[..]) {
        (Opcode::SMin, &[a, b]) => Some((IntPredicate::Slt, [a, b])),
        (Opcode::SMax, &[a, b]) => Some((IntPredicate::Sgt, [a, b])),
        (Opcode::UMin, &[a, b]) => Some((IntPredicate::Ult, [a, b])),
        (Opcode::UMax, &[a, b]) => Some((IntPredicate::Ugt, [a, b])),
        _ => None,
    }
}

impl<I: Invariants> ScalarEvolution<'_, I> {
    /// A placeholder for `inst`, if that is the lesser or the greater of two values.
    pub(super) fn extreme(&mut self, id: InstId, inst: &Inst, chain: u32) -> Option<Recurrence> {
        use IntPredicate::*;
        let bits = self.bits(id.into())?;
        let (predicate, compared, chosen) = match as_extreme(inst) {
            Some((predicate, operands)) => (predicate, operands, operands),
            None => {
                let [comparison] = self.comparisons(inst.operands[0], true)?[..] else { return None };
                (comparison.predicate, [comparison.left, comparison.right], [inst.operands[1], inst.operands[2]])
            }
        };
        if matches!(predicate, Eq | Ne) || self.bits(compared[0]) != Some(bits) {
            return None;
        }
        // The same number may be computed twice, as a macro's argument is.
        let mut read = |value| Some(self.form(value, chain)?.unwrapped(bits, predicate.is_signed()));
        let [left, right, yes, no] = [read(compared[0])?, read(compared[1])?, read(chosen[0])?, read(chosen[1])?];
        let is_swapped = (&left.value, &right.value) == (&no.value, &yes.value);
        if !is_swapped && (&left.value, &right.value) != (&yes.value, &no.value) {
            return None;
        }
        let is_max = matches!(predicate, Sgt | Sge | Ugt | Uge) != is_swapped;
        let symbol = self.number(Parameter::Placeholder(id));
        self.extremes.insert(symbol, Extreme { is_max, candidates: [left.value.clone(), right.value.clone()] });
        let joined =
            [right, yes, no].into_iter().try_fold(left, |all, next| all.join(next, Polynomial::default(), true));
        // An unsigned extreme need not fit as a signed number.
        Some(Recurrence { value: Polynomial::parameter(symbol), exact: predicate.is_signed(), ..joined? })
    }

    /// Forms without extremes of which none is negative exactly where `form` is not.
    pub(super) fn unfold(&self, form: &Polynomial) -> Option<Vec<Polynomial>> {
        self.expand(form, &|factor, extreme| (factor > 0) != extreme.is_max)
    }

    /// Whether an extreme in `form` changes with the counter of `level`, which slopes and substitutions do not see.
    pub(super) fn hides_counter(&self, form: &Polynomial, level: usize) -> bool {
        let extremes = form.parameters().filter_map(|index| self.extremes.get(&index));
        let mut candidates = extremes.flat_map(|extreme| &extreme.candidates);
        candidates.any(|own| own.counters().any(|counter| counter == level) || self.hides_counter(own, level))
    }

    /// The same assumptions, or stronger ones, without extremes.
    pub(super) fn unfold_premises(&self, premises: Premises) -> Option<Premises> {
        let mut unfolded = Premises { assumptions: Vec::new(), ..premises };
        for assumption in premises.assumptions {
            for value in self.expand(&assumption.value, &|_, _| true)? {
                unfolded.assume(Assumption { value, ..assumption.clone() });
            }
        }
        Some(unfolded)
    }

    /// `form` with each choice of candidates for its extremes, if each of those has a constant factor that `suits`.
    fn expand(&self, form: &Polynomial, suits: &dyn Fn(i64, &Extreme) -> bool) -> Option<Vec<Polynomial>> {
        let Some((symbol, extreme)) = form.parameters().find_map(|index| Some((index, self.extremes.get(&index)?)))
        else {
            return Some(vec![form.clone()]);
        };
        let factor = form.cofactor(&[Variable::Parameter(symbol)]).as_constant()?;
        if !suits(factor, extreme) {
            return None;
        }
        let mut forms = Vec::new();
        for candidate in &extreme.candidates {
            forms.extend(self.expand(&form.with_parameter(symbol, candidate)?, suits)?);
        }
        (forms.len() <= MAX_FORMS).then_some(forms)
    }
}

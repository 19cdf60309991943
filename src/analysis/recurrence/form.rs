//! A value as a polynomial, and what must hold for the two to agree.

use super::polynomial::Polynomial;
use crate::ir::{InstId, Value};

const MAX_NEEDS: usize = 24;
/// Stands for the ends of the 64-bit range.
const HUGE: i64 = 1 << 62;

/// The loop whose body holds something, by the number of its counter. `None` outside all of a region's loops.
pub type Scope = Option<usize>;

/// Provided that its needs are met, the value is `base` plus `value`, wrapped to its width.
#[derive(Clone, Debug, Default)]
pub struct Recurrence {
    /// For an address, the invariant pointer that it is based on.
    pub base: Option<Value>,
    /// For an address such as `rows[i][j]`: the loads that lead from `base` to the pointer that `value` is added to.
    pub lookups: Vec<Lookup>,
    pub value: Polynomial,
    /// For an address: every step from the base stays inside one object.
    pub inbounds: bool,
    /// Whether it rests on how an earlier loop ended.
    pub uses_exit_value: bool,
    /// Read as signed it has not wrapped, or else it is poison.
    pub(super) exact: bool,
    /// Polynomials with their least and greatest allowed values.
    pub(super) needs: Vec<(Polynomial, i64, i64)>,
}

/// The load of a row's pointer from a table. The caller must show that nothing changes the table.
#[derive(Clone, Debug)]
pub struct Lookup {
    /// Of the entry, in bytes. It is affine.
    pub offset: Polynomial,
    pub load: InstId,
}

/// A claim that a polynomial stays within bounds in every iteration of `scope`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Assumption {
    pub scope: Scope,
    /// Also for the counter value that ends the innermost loop of `scope`.
    pub through_exit: bool,
    /// Only where none of these affine forms is negative.
    pub conditions: Vec<Polynomial>,
    pub value: Polynomial,
    pub min: i64,
    pub max: i64,
}

/// What some answers rest on.
#[derive(Clone, Debug, Default)]
pub struct Premises {
    pub assumptions: Vec<Assumption>,
    /// Whether one of them is about how an earlier loop ended.
    pub uses_exit_value: bool,
}

impl Recurrence {
    pub fn exactly(value: Polynomial) -> Self {
        Self { value, exact: true, ..Self::default() }
    }

    /// An offset of zero from `base`.
    pub fn origin(base: Option<Value>) -> Self {
        Self { base, inbounds: true, exact: true, ..Self::default() }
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

    /// The lesser of the two, which it needs to be itself. As a signed number it need not fit.
    pub(super) fn not_above(mut self, other: Self) -> Option<Self> {
        let value = self.value.clone();
        self.needs.push((other.value.plus(-1, &value)?, 0, HUGE));
        self.join(other, value, false)
    }

    /// The same offset from another pointer, or from none.
    pub(super) fn based_on(self, base: Option<Value>) -> Self {
        Self { base, lookups: Vec::new(), ..self }
    }

    /// `self + factor * other`. With `no_wrap`, the instruction that computes it promises not to overflow.
    pub fn plus(self, factor: i64, other: Self, no_wrap: bool) -> Option<Self> {
        let value = self.value.plus(factor, &other.value)?;
        self.join(other, value, no_wrap)
    }

    pub(super) fn times(self, other: Self, no_wrap: bool) -> Option<Self> {
        let value = self.value.times(&other.value)?;
        self.join(other, value, no_wrap)
    }

    /// Its value, its lookups and its needs.
    pub fn polynomials(&self) -> impl Iterator<Item = &Polynomial> {
        let offsets = self.lookups.iter().map(|lookup| &lookup.offset);
        self.needs.iter().map(|(value, ..)| value).chain(offsets).chain([&self.value])
    }

    pub fn counters(&self) -> impl Iterator<Item = usize> {
        self.polynomials().flat_map(Polynomial::counters)
    }

    /// With a counter that has gone `steps` from `lower`, which needs its loop to get that far.
    pub(super) fn after(mut self, counter: usize, lower: &Polynomial, steps: Polynomial) -> Option<Self> {
        let end = lower.plus(1, &steps)?;
        let offsets = self.lookups.iter_mut().map(|lookup| &mut lookup.offset);
        for value in self.needs.iter_mut().map(|(value, ..)| value).chain(offsets).chain([&mut self.value]) {
            *value = value.at(counter, &end)?;
        }
        self.needs.push((steps, 0, HUGE));
        Some(Self { uses_exit_value: true, ..self })
    }

    pub(super) fn join(mut self, other: Self, value: Polynomial, no_wrap: bool) -> Option<Self> {
        self.needs.extend(other.needs);
        self.needs.sort_unstable();
        self.needs.dedup();
        self.exact &= other.exact && no_wrap;
        self.uses_exit_value |= other.uses_exit_value;
        (self.needs.len() <= MAX_NEEDS).then_some(Self { value, ..self })
    }
}

impl Assumption {
    pub fn not_negative(value: Polynomial, scope: Scope) -> Self {
        Self { scope, through_exit: false, conditions: Vec::new(), value, min: 0, max: HUGE }
    }
}

impl Premises {
    /// Adds what makes `form` true throughout `scope`. See [`Assumption::through_exit`].
    pub fn rely_on(&mut self, form: &Recurrence, scope: Scope, through_exit: bool) {
        self.uses_exit_value |= form.uses_exit_value;
        for (value, min, max) in form.needs.iter().cloned() {
            self.assume(Assumption { scope, through_exit, conditions: Vec::new(), value, min, max });
        }
    }

    /// Adds `other`, whose assumptions need hold only where none of `conditions` is negative.
    pub fn absorb(&mut self, other: Self, conditions: &[Polynomial]) {
        self.uses_exit_value |= other.uses_exit_value;
        for mut assumption in other.assumptions {
            assumption.conditions.extend_from_slice(conditions);
            self.assumptions.push(assumption);
        }
    }

    pub fn assume(&mut self, assumption: Assumption) {
        if !assumption.value.as_constant().is_some_and(|value| (assumption.min..=assumption.max).contains(&value)) {
            self.assumptions.push(assumption);
        }
    }
}

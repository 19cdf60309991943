//! Counting a loop: its induction variables, and its exit test as a bound on one counter.
//!
//! `for (p = a; p != a + 2 * n; p += 2)` has no integer to count with, so its counter `i` starts at 0 and `p` is
//! `a + 2i`. The test `2i - 2n != 0` first fails at `i = n`, provided that `n >= 0`. So the bound is `n - 1 - i >= 0`.

use super::evolution::{Invariants, ScalarEvolution};
use super::form::{Assumption, Premises, Recurrence, Scope};
use super::parameter::Parameter;
use super::polynomial::Polynomial;
use super::region::CountedLoop;
use crate::analysis::control::loops::LoopId;
use crate::analysis::values::implied::Comparison;
use crate::ir::{BlockId, InstId};

/// The ways into, around and out of a loop. The caller answers for any other exit.
#[derive(Clone, Copy)]
pub struct LoopEdges {
    pub id: LoopId,
    pub header: BlockId,
    pub entering: BlockId,
    pub latch: BlockId,
    /// The header or the latch. It ends in a conditional branch.
    pub exiting: BlockId,
    /// The successors of `exiting`.
    pub onward: BlockId,
    pub exit: BlockId,
}

/// A header phi that gains the same amount in each iteration.
struct Induction {
    phi: InstId,
    start: Recurrence,
    step: Recurrence,
}

impl Induction {
    fn after(self, iterations: &Polynomial) -> Option<(InstId, Recurrence)> {
        let inbounds = self.start.inbounds && self.step.inbounds;
        let gain = self.step.times(Recurrence::exactly(iterations.clone()), true)?;
        let mut form = self.start.plus(1, gain, true)?;
        form.inbounds = inbounds;
        Some((self.phi, form))
    }
}

impl<I: Invariants> ScalarEvolution<'_, I> {
    /// Adds a loop directly inside `outer` to the region. Returns its number, and what its bounds and induction
    /// variables rest on. If its exit test is not affine, the region is not fully described and must be given up.
    pub fn add_loop(&mut self, edges: LoopEdges, outer: Scope) -> Option<(usize, Premises)> {
        let LoopEdges { id, header, entering, latch, exiting, .. } = edges;
        let level = self.region.loops.len();
        let path = [self.region.loops.path(outer), &[level]].concat();
        // The test is read in the loop's own scope, so the loop must be there before its bounds are.
        self.region.loops.0.push(CountedLoop {
            id,
            path,
            header,
            entering,
            latch,
            exiting,
            lower: Polynomial::default(),
            elapsed: Polynomial::default(),
            test: Polynomial::default(),
            descent: 0,
            constant_trips: None,
            further: Vec::new(),
        });
        let phis = self.region.analyses.function.phis(header);
        for &phi in phis {
            self.open(phi);
        }
        let branch = &self.region.analyses.function[self.region.analyses.function.terminator(exiting)];
        let (condition, goes_on) = (branch.operands[0], branch.blocks[0] == edges.onward);
        let inclusive = self.inclusive_test(level, condition, goes_on).map(|test| vec![test]);
        let comparisons = inclusive.or_else(|| self.comparisons(condition, goes_on))?;
        let mut premises = Premises::default();
        let chunks = if let [only] = comparisons[..] { self.count_chunks(level, only, &mut premises) } else { None };
        let inductions: Vec<_> = phis.iter().filter_map(|&phi| self.progression(phi, level)).collect();

        // Where it can, the counter is the program's own variable or its negative, so triangles stay triangles.
        let lower = inductions.iter().find_map(|induction| self.as_counter(induction, level)).unwrap_or_default();
        let elapsed = Polynomial::counter(level).plus(-1, &lower)?;
        let forms: Vec<_> = inductions.into_iter().filter_map(|induction| induction.after(&elapsed)).collect();
        for (_, form) in forms.iter().filter(|(_, form)| self.is_closed(form)) {
            premises.rely_on(form, outer, false);
        }
        self.add_inductions(forms);

        let mut tests = Vec::new();
        for &comparison in &comparisons {
            let test = match &chunks {
                Some(count) => count.offset(-1)?.plus(-1, &elapsed)?,
                None => self.exit_test(comparison, level, &lower, &mut premises)?,
            };
            tests.extend(self.unfold(&test)?);
        }
        let starts = self.unfold(&elapsed)?;
        self.bound(level, starts, tests)?;

        let mut premises = self.unfold_premises(premises)?;
        // An extreme may hold the counter of a loop that has ended.
        let is_in_scope =
            |claim: &Assumption| claim.value.counters().all(|own| self.region.loops.path(claim.scope).contains(&own));
        if !premises.assumptions.iter().all(is_in_scope) {
            return None;
        }
        let count = premises.assumptions.len();
        premises.assumptions.retain(|claim| !self.has_placeholder(&claim.value));
        if premises.assumptions.len() < count {
            self.provisional = Some(level);
        }
        Some((level, premises))
    }

    /// Gives a loop the forms that are not negative in its iterations: those that rise, and those that fall.
    fn bound(&mut self, level: usize, starts: Vec<Polynomial>, mut tests: Vec<Polynomial>) -> Option<()> {
        let slope = |test: &Polynomial| test.slope(level).as_constant();
        // A test that rises would be no bound: the loop ends when it first fails.
        if !tests.iter().all(|test| slope(test).is_some_and(|slope| slope <= 0)) {
            return None;
        }
        let first = tests.iter().position(|test| slope(test) < Some(0))?;
        let test = tests.remove(first);
        let mut all = Vec::new();
        for form in [&starts[0], &test].into_iter().chain(&starts[1..]).chain(&tests) {
            let is_in_scope = form.counters().all(|counter| self.region.loops[level].path.contains(&counter));
            all.push(self.linearized(form).filter(|form| is_in_scope && !self.has_placeholder(form))?);
        }
        let further = all.split_off(2);
        let [elapsed, test] = <[_; 2]>::try_from(all).ok()?;
        let (lower, descent) = (Polynomial::counter(level).plus(-1, &elapsed)?, -slope(&test)?);
        let room = test.at(level, &lower)?.as_constant().filter(|_| further.is_empty());
        let constant_trips = room.map(|room| (room.div_euclid(descent) + 1).max(0));
        let own = &mut self.region.loops.0[level];
        *own = CountedLoop { lower, elapsed, test, descent, constant_trips, further, ..own.clone() };
        Some(())
    }

    /// An open phi as an induction variable, if its step is known or can be told without looking into inner loops.
    fn progression(&mut self, phi: InstId, level: usize) -> Option<Induction> {
        let step = self.steps.get(&phi).cloned().or_else(|| self.gain(phi, level))?;
        self.steps.insert(phi, step.clone());
        let own = &self.region.loops[level];
        let start = self.open_at(self.incoming(phi, own.entering)?, own.outer())?;
        Some(Induction { phi, start, step })
    }

    /// The first value of a counter that is this variable or its negative, if there can be one.
    fn as_counter(&self, induction: &Induction, level: usize) -> Option<Polynomial> {
        let step = induction.step.value.as_constant().filter(|step| step.abs() == 1)?;
        let lower = induction.start.value.scaled(step).filter(|_| induction.start.base.is_none())?;
        let starts = self.unfold(&Polynomial::counter(level).plus(-1, &lower)?)?;
        starts.iter().all(|start| start.is_affine() && !self.has_placeholder(start)).then_some(lower)
    }

    /// The same for a step that is a parameter: `i += block` while `i < n` makes `(n - 1) / block` steps after the first.
    fn by_steps(
        &mut self,
        test: &Polynomial,
        level: usize,
        lower: &Polynomial,
        premises: &mut Premises,
    ) -> Option<Polynomial> {
        let mut invariant = |form: Polynomial| {
            self.linearized(&form).filter(|form| !form.has_counters() && !self.has_placeholder(form))
        };
        let (room, step) = (invariant(test.at(level, lower)?)?, invariant(test.slope(level).scaled(-1)?)?);
        self.steps_in(room, step, level, premises)?.plus(-1, &Polynomial::counter(level))?.plus(1, lower)
    }

    /// How often `step` goes into `room`, for the loop `level`.
    pub(super) fn steps_in(
        &mut self,
        room: Polynomial,
        step: Polynomial,
        level: usize,
        premises: &mut Premises,
    ) -> Option<Polynomial> {
        let outer = self.region.loops[level].outer();
        premises.assume(Assumption::not_negative(room.clone(), outer));
        premises.assume(Assumption::not_negative(step.offset(-1)?, outer));
        Some(self.symbol(Parameter::Steps([room, step])))
    }

    /// A form that is not negative in each iteration, and negative in one that `comparison` would keep from running.
    fn exit_test(
        &mut self,
        comparison: Comparison,
        level: usize,
        lower: &Polynomial,
        premises: &mut Premises,
    ) -> Option<Polynomial> {
        let (outer, is_rotated) = (self.region.loops[level].outer(), self.region.loops[level].is_rotated());
        let gap = self.gap(comparison, Some(level))?;
        premises.rely_on(&gap.form, Some(level), !is_rotated);
        let mut test = match self.linearized(&gap.form.value) {
            Some(test) => test,
            None if !gap.is_nonzero && !is_rotated => return self.by_steps(&gap.form.value, level, lower, premises),
            None => return None,
        };
        if (gap.is_nonzero || is_rotated) && self.hides_counter(&test, level) {
            return None;
        }
        if gap.is_nonzero {
            let slope = test.slope(level).as_constant().filter(|&slope| slope != 0)?;
            let distance = test.scaled(-slope.signum())?.divided(slope.abs())?;
            premises.assume(Assumption::not_negative(distance.at(level, lower)?, outer));
            test = distance.offset(-1)?;
        }
        if is_rotated {
            // The first iteration is not tested, so it is assumed to be one that would pass.
            test = test.at(level, &Polynomial::counter(level).offset(-1)?)?;
            premises.assume(Assumption::not_negative(test.at(level, lower)?, outer));
        }
        Some(test)
    }
}

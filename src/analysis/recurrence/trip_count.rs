//! Counting a loop: its induction variables, and its exit test as a bound on one counter.
//!
//! `for (p = a; p != a + 2 * n; p += 2)` has no integer to count with, so its counter `i` starts at 0 and `p` is
//! `a + 2i`. The test `2i - 2n != 0` first fails at `i = n`, provided that `n >= 0`. So the bound is `n - 1 - i >= 0`.

use super::evolution::{Invariants, MAX_CHAIN, ScalarEvolution};
use super::form::{Assumption, Premises, Recurrence, Scope};
use super::polynomial::Polynomial;
use super::region::CountedLoop;
use crate::analysis::control::loops::LoopId;
use crate::ir::{BlockId, Flags, InstId, Opcode};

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
    /// The first value of a counter that is this variable or its negative, if there can be one.
    fn as_counter(&self) -> Option<Polynomial> {
        let step = self.step.value.as_constant().filter(|step| step.abs() == 1)?;
        self.start.value.scaled(step).filter(|lower| lower.is_affine() && self.start.base.is_none())
    }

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
        });
        let phis = self.region.analyses.function.phis(header);
        let inductions: Vec<_> = phis.iter().filter_map(|&phi| self.induction(phi, edges, outer)).collect();

        // Where it can, the counter is the program's own variable or its negative, so triangles stay triangles.
        let lower = inductions.iter().find_map(Induction::as_counter).unwrap_or_default();
        let elapsed = Polynomial::counter(level).plus(-1, &lower)?;
        let forms: Vec<_> = inductions.into_iter().filter_map(|induction| induction.after(&elapsed)).collect();
        let mut premises = Premises::default();
        for (_, form) in &forms {
            premises.rely_on(form, outer, false);
        }
        self.add_inductions(forms);

        let test = self.exit_test(edges, level, &lower, &mut premises)?;
        let descent = -test.slope(level).as_constant().filter(|&slope| slope < 0)?;
        let constant_trips = test.at(level, &lower)?.as_constant().map(|room| (room.div_euclid(descent) + 1).max(0));
        let own = &mut self.region.loops.0[level];
        *own = CountedLoop { lower, elapsed, test, descent, constant_trips, ..own.clone() };
        Some((level, premises))
    }

    fn induction(&mut self, phi: InstId, edges: LoopEdges, outer: Scope) -> Option<Induction> {
        let next = self.region.analyses.function.definition(self.incoming(phi, edges.latch)?)?;
        let (zero, no_wrap) = (Recurrence::origin(None), next.flags.contains(Flags::NSW));
        let step = match (next.opcode()?, &next.operands[..]) {
            (Opcode::Add, &[own, step] | &[step, own]) if own == phi.into() => {
                zero.plus(1, self.at(step, outer)?, no_wrap)?
            }
            (Opcode::Sub, &[own, step]) if own == phi.into() => zero.plus(-1, self.at(step, outer)?, no_wrap)?,
            _ => self.advance(zero, next.as_gep().filter(|gep| gep.base == phi.into())?, MAX_CHAIN)?,
        };
        let start = self.at(self.incoming(phi, edges.entering)?, outer)?;
        let is_invariant = step.counters().next().is_none();
        is_invariant.then_some(Induction { phi, start, step })
    }

    /// A form that is not negative in each iteration, and negative in the one that would follow the last.
    fn exit_test(
        &mut self,
        edges: LoopEdges,
        level: usize,
        lower: &Polynomial,
        premises: &mut Premises,
    ) -> Option<Polynomial> {
        let (function, outer) = (self.region.analyses.function, self.region.loops[level].outer());
        let (branch, is_rotated) = (&function[function.terminator(edges.exiting)], edges.exiting == edges.latch);
        let [comparison] = self.comparisons(branch.operands[0], branch.blocks[0] == edges.onward)?[..] else {
            return None;
        };
        let gap = self.gap(comparison, Some(level)).filter(|gap| gap.form.value.is_affine())?;
        premises.rely_on(&gap.form, Some(level), !is_rotated);
        let mut test = gap.form.value;
        let slope = test.slope(level).as_constant().filter(|&slope| slope != 0)?;
        if gap.is_nonzero {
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

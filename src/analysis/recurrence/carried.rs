//! Variables that an inner loop advances, and hands on to the next iteration of an outer one.
//!
//! ```c
//! for (i = 0; i < m; i++)
//!   for (j = 0; j < n; j++)
//!     *p++ = 0;                  // p + 4*n*i + 4*j
//! ```
//!
//! The step of `p` in the outer loop is known only once the inner loop is counted, and the inner loop starts from `p`.
//! So such a phi first stands for itself. If at the end of its loop it has gained an invariant amount, that step is
//! noted, and the region is [read again](ScalarEvolution::restart). Each reading settles one more level.

use super::evolution::{Invariants, ScalarEvolution};
use super::form::Recurrence;
use super::parameter::Parameter;
use crate::ir::{InstId, Type};

impl<I: Invariants> ScalarEvolution<'_, I> {
    /// Call this once the body of a loop has been added.
    pub fn end_loop(&mut self, level: usize) {
        self.forget_failures();
        let function = self.region.analyses.function;
        for &phi in function.phis(self.region.loops[level].header) {
            if !self.steps.contains_key(&phi)
                && let Some(step) = self.gain(phi, level)
            {
                self.steps.insert(phi, step);
                self.has_learnt = true;
            }
        }
    }

    /// If the last reading found a new step, forgets all loops and edges, so that they can be added again.
    pub fn restart(&mut self) -> bool {
        if !std::mem::take(&mut self.has_learnt) {
            return false;
        }
        self.region.clear();
        self.forget_answers();
        true
    }

    /// A loop whose bounds rest on a phi that stands for itself. Its description is only good for finding steps.
    pub fn provisional_loop(&self) -> Option<usize> {
        self.provisional
    }

    /// Lets a header phi stand for itself.
    pub(super) fn open(&mut self, phi: InstId) {
        let form = match self.region.analyses.function[phi].ty {
            Type::Ptr(_) if self.address_bits(phi.into()).is_some() => Recurrence::origin(Some(phi.into())),
            Type::Int(2..=64) => Recurrence::exactly(self.symbol(Parameter::Placeholder(phi))),
            _ => return,
        };
        self.open_phis.insert(phi, form);
    }

    /// What an open phi gains in each iteration, if that is invariant.
    pub(super) fn gain(&mut self, phi: InstId, level: usize) -> Option<Recurrence> {
        let own = self.open_phis.get(&phi)?.clone();
        let next = self.incoming(phi, self.region.loops[level].latch)?;
        let next = self.open_at(next, Some(level)).filter(|next| self.share_base(next, &own))?;
        let step = next.based_on(None).plus(-1, own, true)?;
        (self.is_closed(&step) && step.counters().next().is_none()).then_some(step)
    }
}

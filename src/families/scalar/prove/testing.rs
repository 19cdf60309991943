//! Testing a case at the types that its proof did not reach.

use super::claim::{Claim, Direction, Obstacle};
use super::sampler::Sampler;
use super::solver::Answer;
use super::verdict::Counterexample;
use super::widths::{USUAL_WIDTHS, assignments, assignments_to_test, widths_to_test};
use super::{Finding, Prover, Reach, counterexample};
use crate::error::Error;
use crate::families::scalar::rules::term::Rewrite;
use crate::ir::Type;

/// The share of the work that an unusual width gets, and that a first look at a claim takes.
const SMALL_SHARE: u64 = 8;
/// At a usual width the cases of a rule share this many times the steps, and each gets them at least once.
const RULE_SHARES: u64 = 4;
/// The most combinations of types that are tested at one width.
const MAX_ASSIGNMENTS: usize = 24;

enum Outcome {
    Passes,
    DoesNotApply,
    /// No sample passed the guards, although one might.
    Untested,
    Fails(Counterexample),
}

impl Prover {
    pub(super) fn test(&mut self, rewrite: &Rewrite, direction: Direction, mut reach: Reach) -> Result<Finding, Error> {
        for width in widths_to_test(&self.widths) {
            let is_decided = self.widths.contains(&width) && reach.timed_out.is_none_or(|limit| width < limit);
            let Some(mut open) = assignments_to_test(rewrite, width) else {
                reach.untested.extend((!is_decided).then_some(width));
                continue;
            };
            let decided = if is_decided { assignments(rewrite, width).unwrap_or_default() } else { Vec::new() };
            open.retain(|types| !decided.contains(types));
            fastrand::Rng::with_seed(width.into()).shuffle(&mut open);
            open.truncate(MAX_ASSIGNMENTS);
            let work = match USUAL_WIDTHS.contains(&width) && !is_decided {
                true => u64::from(self.steps) * (RULE_SHARES / self.cases as u64).max(1),
                false => u64::from(self.steps) / SMALL_SHARE,
            };
            let work = work / open.len().isqrt().max(1) as u64;
            for types in open {
                match self.test_at(rewrite, direction, &types, work)? {
                    Outcome::Fails(found) => return Ok(Finding::Fails(found)),
                    Outcome::Passes if !is_decided => _ = reach.tested.insert(width),
                    Outcome::Untested if !is_decided => _ = reach.untested.insert(width),
                    _ => {}
                }
            }
        }
        Ok(Finding::Holds(reach))
    }

    fn test_at(
        &mut self,
        rewrite: &Rewrite,
        direction: Direction,
        types: &[Type],
        work: u64,
    ) -> Result<Outcome, Error> {
        let claim = match Claim::new(rewrite, types, direction, false) {
            Ok(claim) => claim,
            Err(Obstacle::DoesNotApply) => return Ok(Outcome::DoesNotApply),
            Err(Obstacle::OutOfReach) => return Ok(Outcome::Untested),
        };
        self.samplers += 1;
        let Some(mut sampler) = Sampler::new(&claim, self.samplers) else { return Ok(Outcome::Untested) };
        if sampler.is_moot() {
            return Ok(Outcome::DoesNotApply);
        }
        let mut fails = sampler.search(work / SMALL_SHARE);
        // The guards alone are far easier on the solver than the claim. What has a shortcut is too large even to read.
        if !fails && !sampler.has_told() && claim.formula.shortcuts.is_empty() {
            match self.solver.solve(&claim.formula, &claim.tells, &Sampler::unknowns(&claim), self.steps)? {
                Answer::Possible(values) => fails = sampler.start_from(&values),
                Answer::Impossible => return Ok(Outcome::DoesNotApply),
                Answer::OutOfSteps => {}
            }
        }
        Ok(if fails || sampler.search(work - work / SMALL_SHARE) {
            sampler.simplify();
            Outcome::Fails(counterexample::describe(rewrite, &claim, &mut |term| sampler.value(&term)))
        } else if sampler.has_told() {
            Outcome::Passes
        } else {
            Outcome::Untested
        })
    }
}

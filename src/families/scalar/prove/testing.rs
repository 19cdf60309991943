//! Testing a case at the types that its proof did not reach.

use super::claim::{Claim, Obstacle};
use super::counterexample;
use super::direction::Direction;
use super::finding::{Finding, Reach};
use super::verdict::Counterexample;
use super::widths::{USUAL_WIDTHS, assignments, assignments_to_test, widths_to_test};
use crate::error::Error;
use crate::families::scalar::rules::term::Rewrite;
use crate::ir::Type;
use crate::smt::answer::Answer;
use crate::smt::eval::Sampler;
use crate::smt::semantics::FloatModel;
use crate::smt::solver::Solver;
use crate::smt::term::Terms;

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

/// Tests the cases of one rule.
pub struct Tester {
    steps: u32,
    cases: usize,
    /// How many there have been. Each draws other values.
    samplers: u64,
}

impl Tester {
    pub fn new(steps: u32, cases: usize) -> Self {
        Self { steps, cases, samplers: 0 }
    }

    /// Adds to `reach`, which is how far the solver got up the `ladder`.
    pub fn test(
        &mut self,
        solver: &mut Solver,
        rewrite: &Rewrite,
        direction: Direction,
        ladder: &[u32],
        mut reach: Reach,
    ) -> Result<Finding, Error> {
        for width in widths_to_test(ladder) {
            let is_decided = ladder.contains(&width) && reach.timed_out.is_none_or(|limit| width < limit);
            let Some(mut open) = assignments_to_test(rewrite, width) else {
                if !is_decided {
                    reach.untested.insert(width);
                }
                continue;
            };
            let decided = if is_decided { assignments(rewrite, width).unwrap_or_default() } else { Vec::new() };
            open.retain(|types| !decided.contains(types));
            fastrand::Rng::with_seed(width.into()).shuffle(&mut open);
            open.truncate(MAX_ASSIGNMENTS);
            let work = if USUAL_WIDTHS.contains(&width) && !is_decided {
                u64::from(self.steps) * (RULE_SHARES / self.cases as u64).max(1)
            } else {
                u64::from(self.steps) / SMALL_SHARE
            };
            let work = work / open.len().isqrt().max(1) as u64;
            for types in open {
                let widths = match self.test_at(solver, rewrite, direction, &types, work)? {
                    Outcome::Fails(found) => return Ok(Finding::Fails(found)),
                    Outcome::DoesNotApply => continue,
                    Outcome::Passes => &mut reach.tested,
                    Outcome::Untested => &mut reach.untested,
                };
                if !is_decided {
                    widths.insert(width);
                }
            }
        }
        Ok(Finding::Holds(reach))
    }

    fn test_at(
        &mut self,
        solver: &mut Solver,
        rewrite: &Rewrite,
        direction: Direction,
        types: &[Type],
        work: u64,
    ) -> Result<Outcome, Error> {
        let terms = Terms::default();
        let claim = match Claim::new(&terms, rewrite, types, direction, FloatModel::Ieee) {
            Ok(claim) => claim,
            Err(Obstacle::DoesNotApply) => return Ok(Outcome::DoesNotApply),
            Err(Obstacle::OutOfReach) => return Ok(Outcome::Untested),
        };
        self.samplers += 1;
        let Some(mut sampler) = Sampler::new(claim.tells, claim.fails, self.samplers) else {
            return Ok(Outcome::Untested);
        };
        if sampler.is_moot() {
            return Ok(Outcome::DoesNotApply);
        }
        let mut fails = sampler.search(work / SMALL_SHARE);
        // The guards alone are far easier on the solver than the claim. A definition is too large even to read.
        if !fails && !sampler.has_met_premise() && !terms.has_definitions() {
            match solver.solve(claim.tells, self.steps)? {
                Answer::Satisfiable(model) => fails = sampler.start_from(&model),
                Answer::Unsatisfiable => return Ok(Outcome::DoesNotApply),
                Answer::OutOfSteps => {}
            }
        }
        Ok(if fails || sampler.search(work - work / SMALL_SHARE) {
            Outcome::Fails(counterexample::describe(rewrite, &claim, &sampler.into_plain_model())?)
        } else if sampler.has_met_premise() {
            Outcome::Passes
        } else {
            Outcome::Untested
        })
    }
}

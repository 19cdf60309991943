//! Proving scalar rules. `docs/proving.md` states the semantics.
//!
//! Each case is tried at rising `widths`. There it becomes a `claim` about the `semantics` of its two
//! sides, which the `solver` decides or, failing that, `exhaustive` evaluation. What stays undecided goes on to
//! `testing`.

mod assumptions;
mod circuit;
mod claim;
mod counterexample;
mod exhaustive;
mod float;
mod formula;
mod ieee;
mod integer;
mod licence;
mod pointer;
mod sampler;
mod semantics;
mod solver;
mod testing;
#[cfg(test)]
mod tests;
pub mod verdict;
mod widths;

use std::collections::BTreeSet;

use super::rules::compile::compile;
use super::rules::term::{Kinds, Rewrite, TypeBound};
use crate::error::Error;
use crate::rules::{Rule, RuleKind};
use claim::{Claim, Direction, Obstacle};
use formula::{FALSE, Smt, TRUE};
use solver::{Answer, Solver};
use verdict::{Assumption, Counterexample, Coverage, Verdict};
use widths::{assignments, ladder, unsupported_type};

/// How many times the budget a case gets where it would otherwise be decided at no width.
const PERSISTENCE: u32 = 200;

/// What became of one direction of a case, at one width or at all of them.
enum Finding {
    Holds(Reach),
    HoldsOverReals,
    Fails(Counterexample),
}

/// The widths at which nothing wrong was found.
#[derive(Default)]
struct Reach {
    proved: Vec<u32>,
    /// Where the solver gave up. The case does not apply at the other widths that it tried.
    timed_out: Option<u32>,
    tested: BTreeSet<u32>,
    /// The case may apply at these, but no sample passed its guards.
    untested: BTreeSet<u32>,
}

impl Finding {
    fn is_proof(&self) -> bool {
        matches!(self, Self::Holds(reach) if !reach.proved.is_empty())
    }
}

/// A solver serves one rule, since what it did before changes how far its steps take it.
pub fn prove(rule: &Rule, steps: u32) -> Result<Verdict, Error> {
    let rewrites =
        rule.cases.iter().map(|case| compile(rule, case).map_err(|fault| Error::Rules(rule.diagnose(fault))));
    let rewrites: Vec<_> = rewrites.collect::<Result<_, _>>()?;
    let (solver, widths, cases) = (Solver::start()?, ladder(&rewrites), rewrites.len());
    let mut prover =
        Prover { solver, steps, widths, cases, over_reals: false, samplers: 0, assumptions: BTreeSet::new() };
    let (mut whole, mut coverage) = (Reach::default(), Coverage::default());
    let (mut reverse_failure, mut gap) = (None, None);
    let directions = [Direction::Forward, Direction::Reverse];
    for (case, rewrite) in rule.cases.iter().zip(rewrites) {
        let text = || format!("{} => {}", case.left, case.right);
        if let Some(ty) = unsupported_type(&rewrite) {
            gap.get_or_insert(Verdict::Unsupported { case: text(), ty: ty.to_string() });
            continue;
        }
        coverage.floats |= rewrite.types.contains(&TypeBound::Any(Kinds::FLOAT));
        for &direction in &directions[..if rule.kind() == RuleKind::Equal && reverse_failure.is_none() { 2 } else { 1 }]
        {
            match prover.decide(&rewrite, direction)? {
                Finding::Fails(found) if direction == Direction::Forward => {
                    return Ok(Verdict::Refuted(Counterexample { case: text(), ..found }));
                }
                Finding::Fails(found) => {
                    reverse_failure = Some(Counterexample { case: text(), only_reverse: true, ..found })
                }
                Finding::HoldsOverReals => coverage.over_reals = true,
                Finding::Holds(reach) => {
                    if reach.proved.is_empty() && gap.is_none() {
                        gap = Some(reach.timed_out.map_or(Verdict::NeverApplies { case: text() }, |width| {
                            Verdict::TimedOut { case: text(), width }
                        }));
                    }
                    whole.timed_out = whole.timed_out.into_iter().chain(reach.timed_out).min();
                    whole.untested.extend(reach.untested.into_iter().filter(|width| !reach.proved.contains(width)));
                    whole.proved.extend(reach.proved);
                    whole.tested.extend(reach.tested);
                }
            }
        }
    }
    let is_proved = |&width: &u32| whole.timed_out.is_none_or(|limit| width < limit);
    let (proved, in_some_cases): (BTreeSet<_>, BTreeSet<_>) = whole.proved.into_iter().partition(is_proved);
    let is_only_tested = |width: &u32| !proved.contains(width) && !whole.untested.contains(width);
    coverage.tested = whole.tested.union(&in_some_cases).copied().filter(is_only_tested).collect();
    coverage.widths = proved.into_iter().collect();
    coverage.untested = whole.untested.into_iter().collect();
    coverage.timed_out = whole.timed_out;
    coverage.assumptions = prover.assumptions.into_iter().collect();
    Ok(reverse_failure.map(Verdict::Refuted).or(gap).unwrap_or(Verdict::Proved(coverage)))
}

struct Prover {
    solver: Solver,
    steps: u32,
    widths: Vec<u32>,
    cases: usize,
    over_reals: bool,
    /// How many there have been. Each draws other values.
    samplers: u64,
    /// Those of the claims that were proved.
    assumptions: BTreeSet<Assumption>,
}

impl Prover {
    fn decide(&mut self, rewrite: &Rewrite, direction: Direction) -> Result<Finding, Error> {
        let mut finding = self.climb(rewrite, direction, 0, Vec::new())?;
        if let Finding::Holds(reach) = finding {
            finding = self.test(rewrite, direction, reach)?;
        }
        if finding.is_proof() {
            return Ok(finding);
        } else if direction.licence(rewrite).permits_other_rounding() && self.holds_over_reals(rewrite, direction)? {
            return Ok(Finding::HoldsOverReals);
        }
        let Finding::Holds(tests) = finding else { return Ok(finding) };
        let Some(width) = tests.timed_out.or(tests.tested.first().copied()) else { return Ok(Finding::Holds(tests)) };
        Ok(match self.persist(rewrite, direction, width)? {
            Finding::Holds(Reach { proved, timed_out, .. }) => Finding::Holds(Reach { proved, timed_out, ..tests }),
            failure => failure,
        })
    }

    /// Goes through the widths beyond `above` until one fails or times out.
    fn climb(
        &mut self,
        rewrite: &Rewrite,
        direction: Direction,
        above: u32,
        mut proved: Vec<u32>,
    ) -> Result<Finding, Error> {
        for width in self.widths.clone().into_iter().filter(|&width| width > above) {
            match self.at_width(rewrite, direction, width)? {
                Finding::Holds(reach) if reach.timed_out.is_none() => proved.extend(reach.proved),
                Finding::Holds(reach) => return Ok(Finding::Holds(Reach { proved, ..reach })),
                failure => return Ok(failure),
            }
        }
        Ok(Finding::Holds(Reach { proved, ..Reach::default() }))
    }

    /// Tries `width` again with far more steps. Floating point needs them, as it has no narrow types.
    fn persist(&mut self, rewrite: &Rewrite, direction: Direction, width: u32) -> Result<Finding, Error> {
        let usual = self.steps;
        self.steps = usual.saturating_mul(PERSISTENCE);
        let finding = self.at_width(rewrite, direction, width);
        self.steps = usual;
        match finding? {
            Finding::Holds(Reach { proved, timed_out: None, .. }) => self.climb(rewrite, direction, width, proved),
            finding => Ok(finding),
        }
    }

    /// The format then decides only which literals exist, and `double` has them all.
    /// One width would not do for an open type of another kind.
    fn holds_over_reals(&mut self, rewrite: &Rewrite, direction: Direction) -> Result<bool, Error> {
        if rewrite.types.iter().any(|bound| matches!(*bound, TypeBound::Any(kinds) if kinds != Kinds::FLOAT)) {
            return Ok(false);
        }
        self.over_reals = true;
        let mut finding = self.at_width(rewrite, direction, 64);
        if matches!(&finding, Ok(Finding::Holds(Reach { proved, timed_out: None, .. })) if proved.is_empty()) {
            finding = self.climb(rewrite, direction, 0, Vec::new());
        }
        self.over_reals = false;
        Ok(matches!(finding?, Finding::Holds(Reach { proved, timed_out: None, .. }) if !proved.is_empty()))
    }

    fn at_width(&mut self, rewrite: &Rewrite, direction: Direction, width: u32) -> Result<Finding, Error> {
        let timed_out = Ok(Finding::Holds(Reach { timed_out: Some(width), ..Reach::default() }));
        let Some(assignments) = assignments(rewrite, width) else { return timed_out };
        let mut applies = false;
        for types in assignments {
            let claim = match Claim::new(rewrite, &types, direction, self.over_reals) {
                Ok(claim) => claim,
                Err(Obstacle::DoesNotApply) => continue,
                Err(Obstacle::OutOfReach) => return timed_out,
            };
            let probes = if self.over_reals { Vec::new() } else { counterexample::probes(rewrite, &claim) };
            match self.solve(&claim, &claim.fails, &probes)? {
                Answer::Impossible => {}
                Answer::OutOfSteps => return timed_out,
                Answer::Possible(values) => {
                    let mut values = values.into_iter();
                    let model = &mut |_| values.next().unwrap_or_default();
                    return Ok(Finding::Fails(counterexample::describe(rewrite, &claim, model)));
                }
            }
            self.assumptions.extend(claim.assumptions.iter().cloned());
            if !applies {
                match self.solve(&claim, &claim.applies, &[])? {
                    Answer::OutOfSteps => return timed_out,
                    answer => applies = matches!(answer, Answer::Possible(_)),
                }
            }
        }
        Ok(Finding::Holds(Reach { proved: applies.then_some(width).into_iter().collect(), ..Reach::default() }))
    }

    fn solve(&mut self, claim: &Claim, goal: &str, probes: &[Smt]) -> Result<Answer, Error> {
        Ok(match goal {
            FALSE => Answer::Impossible,
            TRUE if probes.is_empty() => Answer::Possible(Vec::new()),
            _ => match self.solver.solve(&claim.formula, goal, probes, self.steps)? {
                Answer::OutOfSteps => exhaustive::solve(&claim.formula, goal, probes).unwrap_or(Answer::OutOfSteps),
                answer => answer,
            },
        })
    }
}

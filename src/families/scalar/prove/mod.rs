//! Proving scalar rules. `docs/proving.md` states the semantics.
//!
//! Each case is tried at rising `widths`. There it becomes a `claim` about the `semantics` of its two
//! sides, which the `solver` decides or, failing that, `exhaustive` evaluation.

mod claim;
mod counterexample;
mod exhaustive;
mod float;
mod formula;
mod integer;
mod licence;
mod pointer;
mod semantics;
mod solver;
#[cfg(test)]
mod tests;
mod widths;

use std::collections::BTreeSet;

use claim::{Claim, Direction, Obstacle};
use formula::{FALSE, Smt, TRUE};
use solver::{Answer, Solver};
use widths::{assignments, ladder, unsupported_type};

use super::compile::compile;
use super::term::{Kinds, Rewrite, TypeBound};
use crate::error::Error;
use crate::prove::{Counterexample, Coverage, Verdict};
use crate::rules::{Rule, RuleKind};

/// How many times the budget a case gets where it would otherwise be decided at no width.
const PERSISTENCE: u32 = 200;

/// What became of one direction of a case, at one width or at all of them.
enum Finding {
    /// At these widths, and the solver gave up at that one. It does not apply at the others below.
    Holds(Vec<u32>, Option<u32>),
    Fails(Counterexample),
}

impl Finding {
    fn is_proof(&self) -> bool {
        matches!(self, Self::Holds(widths, _) if !widths.is_empty())
    }
}

/// A solver serves one rule, since what it did before changes how far its steps take it.
pub fn prove(rule: &Rule, steps: u32) -> Result<Verdict, Error> {
    let rewrites =
        rule.cases.iter().map(|case| compile(rule, case).map_err(|fault| Error::Rules(rule.diagnose(fault))));
    let rewrites: Vec<_> = rewrites.collect::<Result<_, _>>()?;
    let mut prover = Prover { solver: Solver::start()?, steps, widths: ladder(&rewrites), over_reals: false };
    let (mut proved, mut coverage) = (BTreeSet::new(), Coverage::default());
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
            let mut finding = prover.climb(&rewrite, direction, 0, Vec::new())?;
            if !finding.is_proof()
                && direction.licence(&rewrite).permits_other_rounding()
                && prover.holds_over_reals(&rewrite, direction)?
            {
                coverage.over_reals = true;
                continue;
            }
            if let (false, &Finding::Holds(_, Some(width))) = (finding.is_proof(), &finding) {
                finding = prover.persist(&rewrite, direction, width)?;
            }
            let is_settled = finding.is_proof();
            match finding {
                Finding::Fails(found) if direction == Direction::Forward => {
                    return Ok(Verdict::Refuted(Counterexample { case: text(), ..found }));
                }
                Finding::Fails(found) => {
                    reverse_failure = Some(Counterexample { case: text(), only_reverse: true, ..found })
                }
                Finding::Holds(widths, timed_out) => {
                    if !is_settled && gap.is_none() {
                        gap = Some(timed_out.map_or(Verdict::NeverApplies { case: text() }, |width| {
                            Verdict::TimedOut { case: text(), width }
                        }));
                    }
                    coverage.timed_out = coverage.timed_out.into_iter().chain(timed_out).min();
                    proved.extend(widths);
                }
            }
        }
    }
    coverage.widths =
        proved.into_iter().filter(|&width| coverage.timed_out.is_none_or(|limit| width < limit)).collect();
    Ok(reverse_failure.map(Verdict::Refuted).or(gap).unwrap_or(Verdict::Proved(coverage)))
}

struct Prover {
    solver: Solver,
    steps: u32,
    widths: Vec<u32>,
    over_reals: bool,
}

impl Prover {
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
                Finding::Holds(widths, None) => proved.extend(widths),
                Finding::Holds(_, timed_out) => return Ok(Finding::Holds(proved, timed_out)),
                failure => return Ok(failure),
            }
        }
        Ok(Finding::Holds(proved, None))
    }

    /// Tries `width` again with far more steps. Floating point needs them, as it has no narrow types.
    fn persist(&mut self, rewrite: &Rewrite, direction: Direction, width: u32) -> Result<Finding, Error> {
        let usual = self.steps;
        self.steps = usual.saturating_mul(PERSISTENCE);
        let finding = self.at_width(rewrite, direction, width);
        self.steps = usual;
        match finding? {
            Finding::Holds(proved, None) => self.climb(rewrite, direction, width, proved),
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
        if matches!(&finding, Ok(Finding::Holds(widths, None)) if widths.is_empty()) {
            finding = self.climb(rewrite, direction, 0, Vec::new());
        }
        self.over_reals = false;
        Ok(matches!(finding?, Finding::Holds(widths, None) if !widths.is_empty()))
    }

    fn at_width(&mut self, rewrite: &Rewrite, direction: Direction, width: u32) -> Result<Finding, Error> {
        let timed_out = Ok(Finding::Holds(Vec::new(), Some(width)));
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
            if !applies {
                match self.solve(&claim, &claim.applies, &[])? {
                    Answer::OutOfSteps => return timed_out,
                    answer => applies = matches!(answer, Answer::Possible(_)),
                }
            }
        }
        Ok(Finding::Holds(applies.then_some(width).into_iter().collect(), None))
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

//! Proving scalar rules. `docs/reference/proving.md` states the semantics.
//!
//! The `prover` tries each case at rising `widths`. There it becomes a `claim`, a formula that the solver decides or,
//! failing that, exhaustive evaluation. What stays undecided goes on to `testing`.

mod assumptions;
mod claim;
mod counterexample;
mod direction;
mod finding;
mod permission;
mod prover;
mod testing;
pub mod verdict;
mod widths;

use std::collections::BTreeSet;

use super::rules::compile::compile;
use super::rules::term::{Kinds, TypeBound};
use crate::error::Error;
use crate::rules::{Rule, RuleKind};
use direction::Direction;
use finding::{Finding, Reach};
use prover::Prover;
use verdict::{Counterexample, Coverage, Verdict};
use widths::unsupported_type;

pub fn prove(rule: &Rule, steps: u32) -> Result<Verdict, Error> {
    let cases = Vec::from_iter(rule.cases());
    let rewrites = cases.iter().map(|case| compile(rule, case).map_err(|fault| Error::Rules(rule.diagnose(fault))));
    let rewrites: Vec<_> = rewrites.collect::<Result<_, _>>()?;
    // The cases of a rule may mix the two kinds.
    let (cases, rewrites): (Vec<_>, Vec<_>) =
        cases.into_iter().zip(rewrites).filter(|(_, own)| own.theory.is_none()).unzip();
    if cases.is_empty() {
        return Ok(Verdict::RestsOnProcedure);
    }
    let mut prover = Prover::start(&rewrites, steps)?;
    let (mut whole, mut coverage) = (Reach::default(), Coverage::default());
    let (mut reverse_failure, mut gap) = (None, None);
    for (case, rewrite) in cases.into_iter().zip(&rewrites) {
        let text = || format!("{} => {}", case.left, case.right);
        if let Some(ty) = unsupported_type(rewrite) {
            gap.get_or_insert(Verdict::Unsupported { case: text(), ty: ty.to_string() });
            continue;
        }
        coverage.floats |= rewrite.types.contains(&TypeBound::Any(Kinds::FLOAT));
        let directions: &[_] = if rule.kind() == RuleKind::Equal && reverse_failure.is_none() {
            &[Direction::Forward, Direction::Reverse]
        } else {
            &[Direction::Forward]
        };
        for &direction in directions {
            match prover.decide(rewrite, direction)? {
                Finding::Fails(found) if direction == Direction::Forward => {
                    return Ok(Verdict::Refuted(Counterexample { case: text(), ..found }));
                }
                Finding::Fails(found) => {
                    reverse_failure = Some(Counterexample { case: text(), only_reverse: true, ..found })
                }
                Finding::HoldsOverReals => coverage.over_reals = true,
                Finding::Holds(reach) => {
                    if reach.proved.is_empty() && gap.is_none() {
                        gap = Some(match reach.timed_out {
                            Some(width) => Verdict::TimedOut { case: text(), width },
                            None => Verdict::NeverApplies { case: text() },
                        });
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

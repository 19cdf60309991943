//! The default extractor: a greedy start, then reduction, then branch and bound under a step budget.

use super::branch::Progress;
use super::greedy::greedy;
use super::reduce::Reduction;
use super::tree::cheapest_trees;
use super::{ExtractError, Extractor, Problem, ROUNDING, Selection, check};

/// The steps for any problem, for each of its nodes, and at most. One takes a few nanoseconds.
const BASE_STEPS: usize = 1_000_000;
const STEPS_PER_NODE: usize = 1_000;
const MAX_STEPS: usize = 100_000_000;

/// Usually finds the lowest DAG cost and proves it, in a small multiple of [`Greedy`]'s time.
///
/// It is never dearer than [`Greedy`], and keeps that answer on a tie. Its budget counts steps, so the
/// answer does not depend on the machine.
///
/// [`Greedy`]: super::Greedy
#[derive(Clone, Copy, Debug, Default)]
pub struct Search;

impl Extractor for Search {
    fn name(&self) -> &str {
        "search"
    }

    fn extract(&self, problem: &Problem) -> Result<Selection, ExtractError> {
        search_and(problem, |_, _| Ok(()))
    }
}

/// Gives `finish` each part that the search leaves open, the smallest first.
pub(super) fn search_and(
    problem: &Problem,
    mut finish: impl FnMut(&Problem, &mut Progress) -> Result<(), ExtractError>,
) -> Result<Selection, ExtractError> {
    let trees = cheapest_trees(problem)?;
    if problem.classes().all(|class| problem.members(class).len() <= 1) {
        let only = trees.into_selection();
        let cost = check(problem, &only)?.dag_cost();
        return Ok(only.with_lower_bound(cost));
    }
    let mut reduction = Reduction::new(problem, &trees);
    reduction.parts.sort_by_key(|part| part.problem.node_count());
    let mut steps = (BASE_STEPS + STEPS_PER_NODE * problem.node_count()).min(MAX_STEPS);
    let mut nodes: usize = reduction.parts.iter().map(|part| part.problem.node_count()).sum();
    let (mut answers, mut cost, mut lower_bound) = (Vec::new(), reduction.settled_cost, reduction.settled_cost);
    for part in reduction.parts.iter().map(|part| &part.problem) {
        // What a part leaves of its share goes to the larger ones.
        let mut share = steps / nodes.max(1) * part.node_count();
        (steps, nodes) = (steps - share, nodes - part.node_count());
        let mut progress = Progress::search(part, &mut share)?;
        steps += share;
        if progress.lower_bound < progress.target() {
            finish(part, &mut progress)?;
        }
        (cost, lower_bound) = (cost + progress.best.dag_cost(), lower_bound + progress.lower_bound);
        answers.push(progress.best.into_selection());
    }
    let start = greedy(problem, trees);
    let is_better = cost < check(problem, &start)?.dag_cost() * (1.0 - ROUNDING);
    Ok(if is_better { reduction.expand(&answers) } else { start }.with_lower_bound(lower_bound))
}

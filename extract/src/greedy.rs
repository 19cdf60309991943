//! Greedy extraction under DAG cost.
//!
//! Going from the leaves up, each class takes the node that adds least to what the rest of the
//! answer needs anyway.

use crate::acyclic::AcyclicSelection;
use crate::counted::CountedSelection;
use crate::tree::cheapest_trees;
use crate::{ClassId, ExtractError, Extractor, Problem, Selection, just_below};

/// A second pass lets a class use what the first made needed above it.
const PASSES: usize = 2;
/// The steps that one node of a problem counts for in a descent.
pub(crate) const DESCENT_STEPS: usize = 24;

/// Lowers DAG cost one class at a time, in `O(n log n)` time. Never dearer than [`Tree`].
///
/// It starts once from the cheapest trees and once from the first node of each class, which in
/// the optimizer is the input program, and keeps the cheaper result.
///
/// [`Tree`]: crate::Tree
#[derive(Clone, Copy, Debug, Default)]
pub struct Greedy;

impl Extractor for Greedy {
    fn name(&self) -> &str {
        "greedy"
    }

    fn extract(&self, problem: &Problem) -> Result<Selection, ExtractError> {
        Ok(greedy(problem, cheapest_trees(problem)?))
    }
}

/// [`Greedy`]'s answer, given the cheapest trees.
pub(crate) fn greedy(problem: &Problem, trees: AcyclicSelection<'_>) -> Selection {
    let contested = contested(problem, &trees);
    if contested.is_empty() {
        return trees.into_selection();
    }
    let from_first = first_nodes(problem, &trees, &contested).map(|start| descent(problem, start, &contested));
    let from_trees = descent(problem, trees, &contested);
    let best = match from_first {
        Some(from_first) if from_first.dag_cost() <= from_trees.dag_cost() => from_first,
        _ => from_trees,
    };
    best.chosen.into_selection()
}

/// An answer that is no dearer than `start`, from the classes that have a choice in it.
pub(crate) fn descend(problem: &Problem, start: AcyclicSelection<'_>) -> Selection {
    let contested = contested(problem, &start);
    descent(problem, start, &contested).chosen.into_selection()
}

fn contested(problem: &Problem, chosen: &AcyclicSelection<'_>) -> Vec<ClassId> {
    chosen.settled().iter().copied().filter(|&class| problem.members(class).len() > 1).collect()
}

/// `trees` with each class moved to its first node where that is possible, if any is.
fn first_nodes<'a>(
    problem: &Problem,
    trees: &AcyclicSelection<'a>,
    contested: &[ClassId],
) -> Option<AcyclicSelection<'a>> {
    let mut switched = None;
    for &class in contested {
        let first = problem.members(class)[0];
        if trees.choice(class) != Some(first) && trees.can_build(first) {
            switched.get_or_insert_with(|| trees.clone()).try_switch(first);
        }
    }
    switched
}

/// Gives each of the `contested` classes its best node, in turn.
fn descent<'a>(problem: &'a Problem, start: AcyclicSelection<'a>, contested: &[ClassId]) -> CountedSelection<'a> {
    let mut counted = CountedSelection::new(problem, start);
    for _ in 0..PASSES {
        let mut changed = false;
        for &class in contested {
            // So a class that is not in use is at its cheapest when a parent tries it.
            counted.with_root(class, |counted| {
                for &node in problem.members(class) {
                    changed |= counted.try_switch(node, |current, added, saved| {
                        added < just_below(saved) || added <= saved && node < current
                    });
                }
            });
        }
        if !changed {
            break;
        }
    }
    counted
}

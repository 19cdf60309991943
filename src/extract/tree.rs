//! Extraction of the lowest tree cost, by Knuth's extension of Dijkstra's algorithm.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use index_vec::{IndexVec, index_vec};

use super::acyclic::AcyclicSelection;
use super::{ClassId, ExtractError, Extractor, NodeId, Problem, Selection};

/// Finds the lowest tree cost, in `O(n log n)` time. It is blind to sharing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tree;

impl Extractor for Tree {
    fn name(&self) -> &str {
        "tree"
    }

    fn extract(&self, problem: &Problem) -> Result<Selection, ExtractError> {
        Ok(cheapest_trees(problem)?.into_selection())
    }
}

/// Chooses the cheapest tree for every class that has a finite term.
///
/// A class is settled once, and only with a node whose children are settled, so no cycle arises
/// even among free nodes.
pub(super) fn cheapest_trees(problem: &Problem) -> Result<AcyclicSelection<'_>, ExtractError> {
    cheapest_trees_under(problem, |node| problem.cost(node))
}

/// Likewise under other costs. A node of infinite cost is not used.
pub(super) fn cheapest_trees_under(
    problem: &Problem,
    cost_of: impl Fn(NodeId) -> f64,
) -> Result<AcyclicSelection<'_>, ExtractError> {
    let mut chosen = AcyclicSelection::new(problem);
    let mut costs: IndexVec<ClassId, f64> = index_vec![f64::INFINITY; problem.class_count()];
    let mut unsettled_children: IndexVec<NodeId, usize> =
        problem.nodes().map(|node| problem.children(node).len()).collect();
    let mut ready: Vec<NodeId> = problem.nodes().filter(|&node| unsettled_children[node] == 0).collect();
    // Costs are never negative, so their bits order as they do.
    let mut rivals = BinaryHeap::new();
    // A free node can become ready after a later node of the same tree cost has won its class.
    let mut late_ties = Vec::new();

    loop {
        let winner = if let Some(node) = ready.pop() {
            let class = problem.class_of(node);
            let below = problem.children(node).iter().fold(0.0, |sum, &child| sum + costs[child]);
            let cost = cost_of(node) + below;
            if cost > costs[class] || cost_of(node).is_infinite() {
                continue;
            }
            costs[class] = cost;
            // Most classes have one node, which need not wait in the queue for a rival.
            if problem.members(class).len() > 1 {
                rivals.push(Reverse((cost.to_bits(), node)));
                continue;
            }
            node
        } else if let Some(Reverse((cost, node))) = rivals.pop() {
            let class = problem.class_of(node);
            if let Some(winner) = chosen.choice(class) {
                if node < winner && cost == costs[class].to_bits() {
                    late_ties.push(node);
                }
                continue;
            }
            node
        } else {
            break;
        };

        chosen.settle(winner);
        for &user in problem.users(problem.class_of(winner)) {
            unsettled_children[user] -= 1;
            if unsettled_children[user] == 0 {
                ready.push(user);
            }
        }
    }

    for node in late_ties {
        if Some(node) < chosen.choice(problem.class_of(node)) {
            chosen.try_switch(node);
        }
    }
    match problem.roots().iter().find(|&&root| chosen.choice(root).is_none()) {
        Some(&root) => Err(ExtractError::NoFiniteTerm { root }),
        None => Ok(chosen),
    }
}

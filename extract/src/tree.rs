//! Extraction of the lowest tree cost, by Knuth's extension of Dijkstra's algorithm.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use index_vec::{IndexVec, index_vec};

use crate::acyclic::AcyclicSelection;
use crate::reduce::components;
use crate::{ClassId, ExtractError, Extractor, NodeId, Problem, Selection, add};

/// The steps that one node of a problem counts for in a pass of tree extraction.
pub(crate) const TREE_STEPS: usize = 4;

/// Finds the lowest tree cost, in `O(n log n)` time. It is blind to sharing.
///
/// With both negative costs and cycles that is NP-hard, and the answer is only a cheap one.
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
pub(crate) fn cheapest_trees(problem: &Problem) -> Result<AcyclicSelection<'_>, ExtractError> {
    let mut chosen = cheapest_trees_under(problem, |node| problem.cost(node).max(0.0))?;
    if problem.has_rewards() {
        collect_rewards(problem, &mut chosen);
    }
    Ok(chosen)
}

/// Reconsiders each class under its true costs, after the classes that it may need, as far as cycles allow that.
fn collect_rewards(problem: &Problem, chosen: &mut AcyclicSelection<'_>) {
    let usable = problem.nodes().filter(|&node| chosen.can_build(node));
    let edges =
        usable.flat_map(|node| problem.children(node).iter().map(move |&child| (problem.class_of(node), child)));
    let found = components(problem.class_count(), edges);
    let mut ranks: IndexVec<ClassId, usize> = index_vec![0; problem.class_count()];
    for (rank, component) in found.iter().enumerate() {
        component.iter().for_each(|&class| ranks[class] = rank);
    }
    let mut order = chosen.settled().to_vec();
    order.sort_by_key(|&class| ranks[class]);
    let mut costs: IndexVec<ClassId, f64> = index_vec![f64::MAX; problem.class_count()];
    for class in order {
        let tree = |node| problem.children(node).iter().fold(problem.cost(node), |sum, &child| add(sum, costs[child]));
        let usable = problem.members(class).iter().copied().filter(|&node| chosen.can_build(node));
        let mut candidates = Vec::from_iter(usable.map(|node| (tree(node), node)));
        candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut candidates = candidates.into_iter();
        let taken = candidates.find(|&(_, node)| chosen.choice(class) == Some(node) || chosen.try_switch(node));
        costs[class] = taken.map_or(f64::MAX, |(cost, _)| cost);
    }
}

/// The cheapest trees under other costs, which are not negative. A node of infinite cost is not used.
pub(crate) fn cheapest_trees_under(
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

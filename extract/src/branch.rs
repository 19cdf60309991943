//! Branch and bound on landmarks, for a part without negative costs.

use index_vec::{IndexVec, index_vec};

use crate::bound::{BANNED, Bound};
use crate::budget::Meter;
use crate::greedy::{DESCENT_STEPS, descend};
use crate::progress::{Progress, Worker};
use crate::tree::{TREE_STEPS, cheapest_trees_under};
use crate::{ExtractError, NodeId, Problem, Solution, check};

/// An answer within this factor of the best is worth a greedy descent.
const PROMISING: f64 = 1.02;
/// Each open branch holds a copy of the costs.
const MAX_OPEN_COSTS: usize = 1 << 24;

pub(crate) struct Brancher {
    open: Vec<Bound>,
    has_branched: bool,
}

impl Brancher {
    pub fn new(problem: &Problem) -> Self {
        Self { open: vec![Bound::new(problem)], has_branched: false }
    }
}

impl Worker for Brancher {
    fn work(&mut self, problem: &Problem, progress: &mut Progress, meter: &mut Meter<'_>) -> Result<(), ExtractError> {
        while let Some(mut bound) = self.open.pop() {
            let is_complete = bound.raise(problem, progress.target(), meter);
            if !self.has_branched {
                progress.landmarks = bound.landmarks.iter().map(|landmark| landmark.nodes.clone()).collect();
                progress.raise(bound.least());
            }
            if is_complete && self.open.len() * problem.node_count() < MAX_OPEN_COSTS {
                self.has_branched = true;
                self.open.extend(branch(problem, progress, bound, meter)?.into_iter().flatten());
            } else if bound.least() < progress.target() {
                self.open.push(bound);
                break;
            }
            if meter.is_spent() {
                break;
            }
        }
        progress.raise(self.open.iter().map(Bound::least).fold(f64::INFINITY, f64::min));
        Ok(())
    }
}

/// Tries the answer that a complete bound suggests. Unless that settles it, returns the bounds without and
/// with one of its nodes.
fn branch(
    problem: &Problem,
    progress: &mut Progress,
    mut bound: Bound,
    meter: &mut Meter<'_>,
) -> Result<Option<[Bound; 2]>, ExtractError> {
    let free = cheapest_trees_under(problem, |node| if bound.left[node] == 0.0 { problem.cost(node) } else { BANNED })?;
    let answer = check(problem, &free.clone().into_selection())?;
    meter.spend(TREE_STEPS * problem.node_count());
    let node = overpaid(problem, &bound, &answer);
    if answer.dag_cost() < progress.best.dag_cost() * PROMISING {
        meter.spend(DESCENT_STEPS * problem.node_count());
        progress.offer(check(problem, &descend(problem, free))?);
    }
    let room = progress.target() - bound.value;
    let Some(node) = node.filter(|_| room > 0.0) else { return Ok(None) };
    for left in bound.left.iter_mut().filter(|left| **left >= room) {
        *left = BANNED;
    }
    let mut with = bound.clone();
    with.require(problem, node);
    bound.left[node] = BANNED;
    Ok(Some([bound, with]))
}

/// An answer of free nodes exceeds the bound by paying some landmarks more than once. This is the node most to blame.
fn overpaid(problem: &Problem, bound: &Bound, answer: &Solution) -> Option<NodeId> {
    let is_chosen = |&&node: &&NodeId| answer.choice(problem.class_of(node)) == Some(node);
    let mut blame: IndexVec<NodeId, f64> = index_vec![0.0; problem.node_count()];
    for landmark in bound.landmarks.iter().filter(|landmark| landmark.nodes.iter().filter(is_chosen).nth(1).is_some()) {
        for &node in landmark.nodes.iter().filter(is_chosen) {
            blame[node] += landmark.cost;
        }
    }
    problem.nodes().filter(|&node| blame[node] > 0.0).max_by(|&a, &b| blame[a].total_cmp(&blame[b]))
}

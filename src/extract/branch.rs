//! Branch and bound on one part of a reduced problem.

use index_vec::{IndexVec, index_vec};

use super::bound::{BANNED, Bound};
use super::greedy::descend;
use super::tree::cheapest_trees_under;
use super::{ExtractError, NodeId, Problem, ROUNDING, Solution, check};

/// The steps that one node of a problem counts for in a pass of tree extraction, and of greedy descent.
const TREE_STEPS: usize = 4;
const DESCENT_STEPS: usize = 24;
/// An answer within this factor of the best is worth a greedy descent.
const PROMISING: f64 = 1.02;
/// Each open branch holds a copy of the costs.
const MAX_OPEN_COSTS: usize = 1 << 24;

/// The best that is known of a part.
pub(super) struct Progress {
    pub best: Solution,
    pub lower_bound: f64,
    /// Landmarks that hold for every answer.
    pub landmarks: Vec<Vec<NodeId>>,
}

impl Progress {
    /// Searches until the part is solved or `steps` are spent.
    pub fn search(problem: &Problem, steps: &mut usize) -> Result<Self, ExtractError> {
        let start = descend(problem, cheapest_trees_under(problem, |node| problem.cost(node))?);
        let mut progress = Self { best: check(problem, &start)?, lower_bound: 0.0, landmarks: Vec::new() };
        let (mut open, mut is_root) = (vec![Bound::new(problem)], true);
        while let Some(mut bound) = open.pop() {
            let is_complete = bound.raise(problem, progress.target(), steps);
            if std::mem::take(&mut is_root) {
                progress.landmarks = bound.landmarks.iter().map(|landmark| landmark.nodes.to_vec()).collect();
                progress.lower_bound = bound.value;
            }
            if is_complete && open.len() * problem.node_count() < MAX_OPEN_COSTS {
                open.extend(progress.branch(problem, bound, steps)?.into_iter().flatten());
            } else if bound.value < progress.target() {
                open.push(bound);
                break;
            }
        }
        let least = open.iter().map(|bound| bound.value).fold(progress.best.dag_cost(), f64::min);
        progress.lower_bound = progress.lower_bound.max(least).min(progress.best.dag_cost());
        Ok(progress)
    }

    /// What an answer must cost less than to be worth finding.
    pub fn target(&self) -> f64 {
        self.best.dag_cost() * (1.0 - ROUNDING)
    }

    pub fn offer(&mut self, answer: Solution) {
        if answer.dag_cost() < self.target() {
            self.best = answer;
        }
    }

    /// Tries the answer that a complete bound suggests. Unless that settles it, returns the bounds without and
    /// with one of its nodes.
    fn branch(
        &mut self,
        problem: &Problem,
        mut bound: Bound,
        steps: &mut usize,
    ) -> Result<Option<[Bound; 2]>, ExtractError> {
        let free =
            cheapest_trees_under(problem, |node| if bound.left[node] == 0.0 { problem.cost(node) } else { BANNED })?;
        let answer = check(problem, &free.clone().into_selection())?;
        *steps = steps.saturating_sub(TREE_STEPS * problem.node_count());
        let node = overpaid(problem, &bound, &answer);
        if answer.dag_cost() < self.best.dag_cost() * PROMISING {
            *steps = steps.saturating_sub(DESCENT_STEPS * problem.node_count());
            self.offer(check(problem, &descend(problem, free))?);
        }
        let room = self.target() - bound.value;
        let Some(node) = node.filter(|_| room > 0.0) else { return Ok(None) };
        for left in bound.left.iter_mut().filter(|left| **left >= room) {
            *left = BANNED;
        }
        let mut with = bound.clone();
        with.require(problem, node);
        bound.left[node] = BANNED;
        Ok(Some([bound, with]))
    }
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

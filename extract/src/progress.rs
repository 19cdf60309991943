//! The best that is known of one part of a problem, and the methods that improve on it.

use std::sync::Arc;

use index_vec::IndexVec;

use crate::budget::Meter;
use crate::greedy::descend;
use crate::tree::cheapest_trees;
use crate::{ExtractError, NodeId, Problem, Solution, check, just_below};

/// Sums of whole numbers below this are exact, with room for the rounding of a bound.
const MAX_WHOLE_COST: f64 = 1e9;

/// A method that can be paused and resumed.
pub(crate) trait Worker: Send {
    /// Works on `problem` until the meter is spent, or it can do no more.
    fn work(&mut self, problem: &Problem, progress: &mut Progress, meter: &mut Meter<'_>) -> Result<(), ExtractError>;
}

#[derive(Clone)]
pub(crate) struct Progress {
    pub best: Solution,
    lower_bound: f64,
    /// Every cost is a multiple of this, if it is not 0.
    grain: f64,
    /// Landmarks that hold for every answer.
    pub landmarks: Vec<Arc<[NodeId]>>,
    /// How much of each node the linear relaxation takes.
    pub fractions: Option<Arc<IndexVec<NodeId, f32>>>,
}

impl Progress {
    /// With a greedy answer.
    pub fn new(problem: &Problem) -> Result<Self, ExtractError> {
        let best = check(problem, &descend(problem, cheapest_trees(problem)?))?;
        let is_whole = |cost: f64| cost.fract() == 0.0 && cost.abs() < MAX_WHOLE_COST;
        let divide = |grain: i64, cost: f64| is_whole(cost).then(|| num_integer::gcd(grain, cost as i64));
        let grain = problem.nodes().map(|node| problem.cost(node)).try_fold(0, divide).unwrap_or(0) as f64;
        Ok(Self { best, lower_bound: problem.floor(), grain, landmarks: Vec::new(), fractions: None })
    }

    /// An answer that is worth finding costs less than this.
    pub fn target(&self) -> f64 {
        let cost = self.best.dag_cost();
        just_below(cost).min(cost - self.grain + self.slack())
    }

    /// More than rounding can have added to a bound.
    fn slack(&self) -> f64 {
        (self.best.dag_cost().abs() * 1e-9).max(self.grain * 1e-6).min(self.grain)
    }

    pub fn is_open(&self) -> bool {
        self.lower_bound < self.target()
    }

    pub fn lower_bound(&self) -> f64 {
        if self.is_open() { self.lower_bound } else { self.best.dag_cost() }
    }

    /// Records that no answer costs less than `bound`, unless the best so far does.
    pub fn raise(&mut self, bound: f64) {
        let whole = if self.grain > 0.0 { ((bound - self.slack()) / self.grain).ceil() * self.grain } else { bound };
        self.lower_bound = self.lower_bound.max(whole.min(self.best.dag_cost()));
    }

    pub fn offer(&mut self, answer: Solution) {
        if answer.dag_cost() < self.target() {
            self.best = answer;
        }
    }

    /// Takes in what a worker has made of a copy of `before`.
    pub fn merge(&mut self, before: &Self, after: Self) {
        self.offer(after.best);
        self.raise(after.lower_bound);
        if after.fractions.as_ref().map(Arc::as_ptr) != before.fractions.as_ref().map(Arc::as_ptr) {
            self.fractions = after.fractions;
        }
    }
}

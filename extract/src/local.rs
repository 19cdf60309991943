//! Local search: simulated annealing, and exact recombination of its results.
//!
//! A run starts from the best answer or from a rounding of the relaxation, and cools. It is then usually better than the
//! best answer in some places and worse in others. A search over only the nodes of the two takes the better of each.

use fastrand::Rng;
use index_vec::{IndexVec, index_vec};

use crate::acyclic::AcyclicSelection;
use crate::bound::BANNED;
use crate::budget::Meter;
use crate::counted::CountedSelection;
use crate::greedy::{DESCENT_STEPS, descend};
use crate::progress::{Progress, Worker};
use crate::session::Session;
use crate::tree::{TREE_STEPS, cheapest_trees_under};
use crate::{ExtractError, NodeId, Problem, Selection, Solution, check};

/// The steps that an attempt to change a node counts for, beside the classes that it visits.
const ATTEMPT_STEPS: usize = 8;
/// A run has between these many sweeps, and starts between these shares of a typical cost. Both are drawn evenly in
/// their logarithms, since graphs differ widely in what suits them.
const SWEEPS: [f64; 2] = [8.0, 256.0];
const TEMPERATURES: [f64; 2] = [0.03, 1.0];
/// How far the costs are blurred by which classes that are not in use choose their nodes.
const NOISE: f64 = 0.5;
/// For each node, the steps that reduction takes, and those that a recombination may branch for.
const REDUCTION_STEPS: usize = 100;
const RECOMBINATION_STEPS: usize = 200;

pub(crate) struct LocalSearch {
    rng: Rng,
    run: Option<Run>,
}

struct Run {
    current: Selection,
    temperature: f64,
    sweeps_left: usize,
}

impl LocalSearch {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), run: None }
    }

    fn between(&mut self, [low, high]: [f64; 2]) -> f64 {
        low * (high / low).powf(self.rng.f64())
    }

    fn begin(&mut self, problem: &Problem, progress: &Progress, meter: &mut Meter<'_>) -> Result<Run, ExtractError> {
        let current = match progress.fractions.as_ref().filter(|_| self.rng.bool()) {
            Some(fractions) => {
                meter.spend((TREE_STEPS + DESCENT_STEPS) * problem.node_count());
                descend(problem, self.rounded(problem, fractions)?)
            }
            None => progress.best.clone().into_selection(),
        };
        let costs =
            Vec::from_iter(progress.best.nodes().map(|node| problem.cost(node).abs()).filter(|&cost| cost > 0.0));
        let typical = costs.iter().sum::<f64>() / costs.len().max(1) as f64;
        Ok(Run {
            current,
            temperature: typical * self.between(TEMPERATURES),
            sweeps_left: self.between(SWEEPS) as usize,
        })
    }

    /// The trees that stray least from the relaxation.
    fn rounded<'a>(
        &mut self,
        problem: &'a Problem,
        fractions: &IndexVec<NodeId, f32>,
    ) -> Result<AcyclicSelection<'a>, ExtractError> {
        let mut regrets: IndexVec<NodeId, f64> = index_vec![0.0; problem.node_count()];
        for class in problem.classes() {
            let mut weight = |node| f64::from(fractions[node]) * (1.0 + NOISE * self.rng.f64());
            problem.members(class).iter().for_each(|&node| regrets[node] = weight(node));
            let most = problem.members(class).iter().map(|&node| regrets[node]).fold(0.0, f64::max);
            problem
                .members(class)
                .iter()
                .for_each(|&node| regrets[node] = most - regrets[node] + 1e-3 * (1.0 - most).max(0.0));
        }
        cheapest_trees_under(problem, |node| regrets[node])
    }

    /// Offers each class in use each of its nodes, by Metropolis's rule.
    fn sweep(&mut self, problem: &Problem, run: &mut Run, meter: &mut Meter<'_>) -> Result<(), ExtractError> {
        let mut counted = CountedSelection::new(problem, self.completed(problem, &run.current)?);
        meter.spend(3 * TREE_STEPS * problem.node_count());
        let mut classes = Vec::from_iter(problem.classes().filter(|&class| problem.members(class).len() > 1));
        self.rng.shuffle(&mut classes);
        for class in classes {
            if meter.is_late() {
                break;
            } else if !counted.is_used(class) {
                continue;
            }
            let (members, held) = (problem.members(class), counted.chosen.choice(class));
            let (late, early) = members.split_at(self.rng.usize(..members.len()));
            for &node in early.iter().chain(late).filter(|&&node| Some(node) != held) {
                let tolerance = -run.temperature * (1.0 - self.rng.f64()).ln();
                counted.try_switch(node, |_, added, saved| added <= saved + tolerance);
                meter.spend(ATTEMPT_STEPS + 2 * counted.last_effort());
            }
        }
        run.current = Selection::of_nodes(problem, counted.nodes());
        run.sweeps_left -= 1;
        run.temperature *= (run.sweeps_left.saturating_sub(1)) as f64 / run.sweeps_left.max(1) as f64;
        Ok(())
    }

    /// `answer`, and for each class that it does not use a cheap way to make it from those that it does.
    fn completed<'a>(
        &mut self,
        problem: &'a Problem,
        answer: &Selection,
    ) -> Result<AcyclicSelection<'a>, ExtractError> {
        let price = |node| match answer.choice(problem.class_of(node)) {
            Some(chosen) if chosen == node => 0.0,
            Some(_) => BANNED,
            None => (problem.cost(node).max(f64::MIN_POSITIVE) * (1.0 + NOISE * self.rng.f64())).min(f64::MAX),
        };
        let prices: IndexVec<NodeId, f64> = problem.nodes().map(price).collect();
        cheapest_trees_under(problem, |node| prices[node])
    }
}

impl Worker for LocalSearch {
    fn work(&mut self, problem: &Problem, progress: &mut Progress, meter: &mut Meter<'_>) -> Result<(), ExtractError> {
        while !meter.is_spent() && progress.is_open() {
            let mut run = match self.run.take() {
                Some(run) => run,
                None => self.begin(problem, progress, meter)?,
            };
            self.sweep(problem, &mut run, meter)?;
            if run.sweeps_left > 0 {
                self.run = Some(run);
                continue;
            }
            let answer = check(problem, &run.current)?;
            let mixed = recombine(problem, [&progress.best, &answer], meter)?;
            let better = if mixed.dag_cost() < answer.dag_cost() { mixed } else { answer };
            // Moving among equals opens new ways down.
            if better.dag_cost() <= progress.best.dag_cost() {
                progress.best = better;
            }
        }
        Ok(())
    }
}

/// A cheap answer that has only nodes of `parents`.
fn recombine(problem: &Problem, parents: [&Solution; 2], meter: &mut Meter<'_>) -> Result<Solution, ExtractError> {
    let mut nodes = Vec::from_iter(parents.iter().flat_map(|parent| parent.nodes()));
    nodes.sort_unstable();
    nodes.dedup();
    let mut builder = Problem::builder(problem.class_count());
    for &node in &nodes {
        builder.add_node(problem.class_of(node), problem.cost(node), problem.children(node).iter().copied());
    }
    problem.roots().iter().for_each(|&root| builder.add_root(root));
    let union = builder.build_derived();
    meter.spend(REDUCTION_STEPS * nodes.len());
    let mut allowance = meter.beside(RECOMBINATION_STEPS * nodes.len());
    let answer = Session::start(&union, &mut allowance)?.finish();
    meter.spend(RECOMBINATION_STEPS * nodes.len() - allowance.steps());
    let chosen = answer.nodes().map(|node| nodes[node.index()]);
    check(problem, &Selection::of_nodes(problem, chosen))
}

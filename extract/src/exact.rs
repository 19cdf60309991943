//! An integer program for the parts that [`Search`] leaves open.
//!
//! Each node is a 0/1 variable. A root has one node, any other class at most one, and a chosen node's
//! children have one. The search supplies a first answer and its landmarks. Cycles are ruled out as they
//! turn up, so each optimum on the way is a lower bound, and the first without a cycle is the answer.
//!
//! [`Search`]: crate::Search

use std::collections::BTreeMap;
use std::time::Duration;

use good_lp::solvers::{SolutionStatus, WithTimeLimit};
use good_lp::{Expression, ProblemVariables, ResolutionError, Solution as _, SolverModel, Variable, variable};
use index_vec::IndexVec;

use crate::anytime::search_with;
use crate::progress::Progress;
use crate::reduce::components;
use crate::{Budget, ClassId, ExtractError, Extractor, NodeId, Problem, Selection, check};

#[cfg(not(feature = "highs"))]
use good_lp::solvers::microlp::microlp as solver;

/// On a larger part, microlp finds nothing and overruns its time.
const MAX_NODES: usize = if cfg!(feature = "highs") { usize::MAX } else { 1_000 };
/// What the first answer costs in the program.
const SCALED_COST: f64 = 1e5;

/// Finds the lowest DAG cost, given the time. Otherwise it returns the best answer so far, with a lower bound.
///
/// A solver gets half of the time, and [`Anytime`](crate::Anytime) the rest. The solver is microlp, or HiGHS under the
/// cargo feature `highs`. Where the time runs out, the answer depends on the machine.
#[derive(Clone, Debug)]
pub struct Exact {
    budget: Budget,
}

impl Exact {
    /// The solver that was built in.
    pub const SOLVER: &str = if cfg!(feature = "highs") { "HiGHS" } else { "microlp" };

    /// With a limit on the wall time for each problem.
    pub fn new(time_limit: Duration) -> Self {
        Self::within(Budget::of_time(time_limit))
    }

    /// With ten seconds, unless `budget` has a time. The solver counts no steps, and heeds no interrupt.
    pub fn within(budget: Budget) -> Self {
        Self { budget: Budget { time: Some(budget.time_or_default()), ..budget } }
    }
}

/// Ten seconds for each problem.
impl Default for Exact {
    fn default() -> Self {
        Self::within(Budget::default())
    }
}

impl Extractor for Exact {
    fn name(&self) -> &str {
        "exact"
    }

    fn extract(&self, problem: &Problem) -> Result<Selection, ExtractError> {
        search_with(problem, &self.budget, |session, meter| {
            let reserve = meter.time_left() / 2;
            for (part, state) in session.open_parts().filter(|(part, _)| part.node_count() <= MAX_NODES) {
                meter.look();
                if !meter.is_late() {
                    finish(part, &mut state.progress, || meter.time_left().saturating_sub(reserve));
                }
            }
            Ok(())
        })
    }
}

pub(crate) fn finish(problem: &Problem, progress: &mut Progress, time_left: impl Fn() -> Duration) {
    let mut cycles = Vec::new();
    while progress.is_open() && !time_left().is_zero() {
        // A solver that gives up leaves what the search has found.
        let Ok((selection, is_optimal)) = solve(problem, progress, &cycles, time_left()) else { break };
        let chosen = || problem.classes().filter_map(|class| selection.choice(class));
        if is_optimal {
            progress.raise(chosen().map(|node| problem.cost(node)).sum());
        }
        if let Ok(answer) = check(problem, &selection) {
            progress.offer(answer);
            break;
        }
        let edges =
            chosen().flat_map(|node| problem.children(node).iter().map(move |&child| (problem.class_of(node), child)));
        let loops =
            |class: ClassId| selection.choice(class).is_some_and(|node| problem.children(node).contains(&class));
        let found = components(problem.class_count(), edges).into_iter();
        cycles.extend(found.filter(|component| component.len() > 1 || loops(component[0])));
    }
}

/// The cheapest choice in which none of `cycles` supports itself, and whether it was shown to be that.
fn solve(
    problem: &Problem,
    progress: &Progress,
    cycles: &[Vec<ClassId>],
    time: Duration,
) -> Result<(Selection, bool), ResolutionError> {
    let mut variables = ProblemVariables::new();
    let start = |node| f64::from(progress.best.choice(problem.class_of(node)) == Some(node));
    let chosen: IndexVec<NodeId, Variable> =
        problem.nodes().map(|node| variables.add(variable().binary().initial(start(node)))).collect();
    let sum = |nodes: &[NodeId]| nodes.iter().map(|&node| chosen[node]).sum::<Expression>();
    // A solver's tolerances are absolute, so the costs are put on one scale.
    let scale = SCALED_COST / (progress.best.dag_cost() - 2.0 * problem.floor());
    let cost = |node| (problem.cost(node) * scale).min(2.0 * SCALED_COST) * chosen[node];
    let mut model =
        solver(variables.minimise(problem.nodes().map(cost).sum::<Expression>())).with_time_limit(time.as_secs_f64());

    for class in problem.classes() {
        model.add_constraint(sum(problem.members(class)).leq(1));
        let mut users: BTreeMap<ClassId, Vec<NodeId>> = BTreeMap::new();
        for &user in problem.users(class) {
            users.entry(problem.class_of(user)).or_default().push(user);
        }
        for mut users in users.into_values() {
            users.dedup();
            model.add_constraint(sum(&users).leq(sum(problem.members(class))));
        }
        if problem.has_rewards() && !problem.roots().contains(&class) {
            model.add_constraint(sum(problem.members(class)).leq(sum(problem.users(class))));
        }
    }
    let required = problem.roots().iter().map(|&root| problem.members(root));
    for nodes in required.chain(progress.landmarks.iter().map(|nodes| &nodes[..])) {
        model.add_constraint(sum(nodes).geq(1));
    }
    // Of any set of classes, the first that is built has no child in the set.
    for cycle in cycles {
        let members = cycle.iter().flat_map(|&class| problem.members(class)).copied();
        let exits: Vec<_> =
            members.filter(|&node| !problem.children(node).iter().any(|child| cycle.contains(child))).collect();
        for &class in cycle {
            model.add_constraint(sum(problem.members(class)).leq(sum(&exits)));
        }
    }

    let (solution, mut selection) = (model.solve()?, Selection::new(problem));
    for node in problem.nodes().filter(|&node| solution.value(chosen[node]) > 0.5) {
        selection.choose(problem.class_of(node), node);
    }
    Ok((selection, matches!(solution.status(), SolutionStatus::Optimal)))
}

#[cfg(feature = "highs")]
fn solver(problem: good_lp::variable::UnsolvedProblem) -> good_lp::solvers::highs::HighsProblem {
    // Given a start, HiGHS with presolve can call that start optimal when it is not.
    good_lp::solvers::highs::highs(problem).set_option("presolve", "off").set_option("mip_rel_gap", 0.0).set_threads(1)
}

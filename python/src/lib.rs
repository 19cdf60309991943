//! What the Python package needs of the extractors. The package's own files give it its shape.

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use eqopt_extract::compare::{Case, Comparison};
use eqopt_extract::{
    Budget, ClassId, External, Extractor, LabelledGraph, NodeId, Problem, Selection, Solution, Term, by_name_within,
    check, solve_with_bound,
};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// How often a waiting thread lets Python handle its signals.
const SIGNAL_POLL: Duration = Duration::from_millis(20);
/// After an interrupt, how long the work gets to kill the programs that it has started.
const WIND_DOWN: Duration = Duration::from_millis(200);

/// A node's id, operator, class, cost and children.
type NodeParts = (String, String, usize, f64, Vec<usize>);
/// The ids of the classes, the nodes, and the roots.
type Parts = (Vec<String>, Vec<NodeParts>, Vec<usize>);
/// Seconds, steps and threads.
type Limits = (Option<f64>, Option<usize>, NonZeroUsize);
/// The chosen nodes after their children, the DAG cost, the tree cost, the bound, the gap and the history.
type Answer = (Vec<usize>, f64, f64, f64, f64, Vec<(f64, f64, f64)>);

#[pyclass(frozen, name = "Problem")]
struct NativeProblem(Arc<LabelledGraph>);

#[pymethods]
impl NativeProblem {
    #[new]
    fn new(python: Python<'_>, parts: Parts) -> PyResult<Self> {
        let (classes, nodes, roots) = parts;
        python.detach(|| {
            let mut builder = Problem::builder(classes.len());
            for (_, _, class, cost, children) in &nodes {
                builder.add_node(ClassId::new(*class), *cost, children.iter().copied().map(ClassId::new));
            }
            roots.into_iter().for_each(|root| builder.add_root(ClassId::new(root)));
            Ok(Self(Arc::new(LabelledGraph::with_ids(
                builder.build().map_err(invalid)?,
                |node| nodes[node.index()].1.clone(),
                |node| nodes[node.index()].0.clone(),
                |class| classes[class.index()].clone(),
            ))))
        })
    }

    #[staticmethod]
    fn from_json(python: Python<'_>, name: &str, bytes: &[u8], roots: Vec<String>) -> PyResult<Self> {
        let roots = Vec::from_iter(roots.iter().map(String::as_str));
        let graph = python.detach(|| LabelledGraph::from_json_with_roots(name, bytes, &roots));
        Ok(Self(Arc::new(graph.map_err(invalid)?)))
    }

    fn parts(&self) -> Parts {
        let problem = self.0.problem();
        let indices = |classes: &[ClassId]| classes.iter().map(|class| class.index()).collect();
        let node = |node| {
            let (id, op) = (problem.node_name(node).into(), problem.label(node).into());
            (id, op, problem.class_of(node).index(), problem.cost(node), indices(problem.children(node)))
        };
        let classes = problem.classes().map(|class| problem.class_name(class).into()).collect();
        (classes, problem.nodes().map(node).collect(), indices(problem.roots()))
    }

    fn to_json(&self, python: Python<'_>) -> String {
        python.detach(|| self.0.to_json())
    }

    fn solve(&self, python: Python<'_>, extractor: &str, limits: Limits) -> PyResult<Answer> {
        let (budget, graph) = (budget(limits)?, self.0.clone());
        let extractor = built_in(extractor, &budget)?;
        let solution = interruptibly(python, &budget, move || solve_with_bound(&*extractor, graph.problem()))?;
        let problem = self.0.problem();
        Ok(answer(problem, &solution.map_err(|error| invalid(error.describe(problem)))?))
    }

    /// `choices` pairs classes with nodes.
    fn check(&self, choices: Vec<(usize, usize)>) -> PyResult<Answer> {
        let (problem, mut selection) = (self.0.problem(), Selection::new(self.0.problem()));
        for (class, node) in choices.into_iter().filter(|&(class, _)| class < problem.class_count()) {
            selection.choose(ClassId::new(class), NodeId::new(node));
        }
        Ok(answer(problem, &check(problem, &selection).map_err(|error| invalid(error.describe(problem)))?))
    }

    /// For a problem with one node in each class.
    fn write_term(&self, format: &str, lower_bound: f64) -> PyResult<String> {
        let problem = self.0.problem();
        let selection = Selection::of_nodes(problem, problem.nodes()).with_lower_bound(lower_bound);
        let solution = check(problem, &selection).map_err(invalid)?;
        let term = Term::new(problem, &solution);
        Ok(match format {
            "json" => term.to_json(),
            "dot" => term.to_dot(""),
            _ => term.to_sexp(),
        })
    }

    /// Each extractor has a name, and if it is a program, the words of its command. Returns the comparison's state.
    fn compare(
        &self,
        python: Python<'_>,
        name: &str,
        suite: &str,
        extractors: Vec<(String, Vec<String>)>,
        limits: Limits,
    ) -> PyResult<String> {
        let (budget, case) = (budget(limits)?, Case::new(name, suite, self.0.problem().clone()));
        let extractor = |(name, words): &(String, Vec<String>)| match words.split_first() {
            Some((program, arguments)) => Ok(Arc::new(External::new(name, program, arguments, budget.clone())) as _),
            None => built_in(name, &budget),
        };
        let extractors = extractors.iter().map(extractor).collect::<PyResult<Vec<_>>>()?;
        let run = move || Comparison::of_case(&case, &Vec::from_iter(extractors.iter().map(Arc::as_ref)));
        serde_json::to_string(&interruptibly(python, &budget, run)?).map_err(invalid)
    }
}

/// Joins the states of comparisons.
#[pyfunction]
fn write_comparison(states: Vec<String>, format: &str) -> PyResult<String> {
    let parts = states.iter().map(|state| serde_json::from_str::<Comparison>(state));
    let comparison = parts.collect::<Result<Comparison, _>>().map_err(invalid)?;
    Ok(match format {
        "json" => comparison.to_json(),
        "csv" => comparison.to_csv(),
        "html" => comparison.to_html(),
        _ => comparison.to_table(),
    })
}

fn invalid(reason: impl ToString) -> PyErr {
    PyValueError::new_err(reason.to_string())
}

fn budget((seconds, steps, threads): Limits) -> PyResult<Budget> {
    let mut budget = Budget::default();
    let time =
        |seconds| Duration::try_from_secs_f64(seconds).map_err(|_| invalid(format!("{seconds} is no time limit")));
    (budget.time, budget.steps, budget.threads) = (seconds.map(time).transpose()?, steps, threads);
    Ok(budget)
}

fn built_in(name: &str, budget: &Budget) -> PyResult<Arc<dyn Extractor>> {
    let known = eqopt_extract::NAMES.join(", ");
    by_name_within(name, budget).ok_or_else(|| invalid(format!("there is no extractor `{name}`; there are {known}")))
}

fn answer(problem: &Problem, solution: &Solution) -> Answer {
    let nodes = Term::new(problem, solution).nodes().iter().map(|node| node.index()).collect();
    let history = solution.history().iter().map(|point| (point.seconds, point.cost, point.lower_bound)).collect();
    (nodes, solution.dag_cost(), solution.tree_cost(), solution.lower_bound(), solution.gap(), history)
}

/// Runs `work` on a thread of its own, since only the caller's can run Python's signal handlers. If one of those raises,
/// the work is interrupted and left to end by itself.
fn interruptibly<T: Send + 'static>(
    python: Python<'_>,
    budget: &Budget,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || _ = sender.send(work()))?;
    let receiver = Mutex::new(receiver);
    let wait = |time| python.detach(|| receiver.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(time));
    loop {
        match wait(SIGNAL_POLL) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Disconnected) => return Err(PyRuntimeError::new_err("the extractor panicked")),
            Err(RecvTimeoutError::Timeout) => python.check_signals().inspect_err(|_| {
                budget.interrupt.store(true, Ordering::Relaxed);
                _ = wait(WIND_DOWN);
            })?,
        }
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{NativeProblem, write_comparison};
}

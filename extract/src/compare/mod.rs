//! Running extractors side by side. Any [`Extractor`] can join, and every answer is checked.
//!
//! ```
//! use eqopt_extract::compare::{Case, Comparison};
//! use eqopt_extract::{Greedy, LabelledGraph, Tree};
//!
//! let json = br#"{"nodes": {"x": {"op": "x", "eclass": "c", "cost": 2}}, "root_eclasses": ["c"]}"#;
//! let problem = LabelledGraph::from_json("x.json", json)?.into_problem();
//! let comparison = Comparison::run(&[Case::new("x.json", "examples", problem)], &[&Tree, &Greedy], || ());
//! assert!(comparison.rows.iter().all(|row| row.dag_cost == 2.0 && row.optimal));
//! println!("{}", comparison.to_table());
//! # Ok::<(), eqopt_extract::JsonError>(())
//! ```

mod case;
mod formats;
mod html;
mod plots;
mod sheet;
mod summary;

pub use case::{Case, ModuleGraph, Setting};
pub use sheet::{Cell, Field, Sheet};
pub use summary::Summary;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::bound::or_path_bound;
use crate::{ExtractError, Extractor, Milestone, check};

/// Costs closer than this share count as equal.
const TOLERANCE: f64 = 1e-9;

/// One extractor's checked answer on one graph.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Row {
    /// The case's name.
    pub graph: String,
    /// The extractor's name.
    pub extractor: String,
    /// The cost with each chosen node paid for once.
    pub dag_cost: f64,
    /// The cost with each chosen node paid for at every use.
    pub tree_cost: f64,
    /// The extractor's own bound or, if it gives none, [`path_bound`](crate::path_bound).
    pub lower_bound: f64,
    /// Whether the bound meets the cost.
    pub optimal: bool,
    /// See [`Solution::gap`](crate::Solution::gap).
    pub gap: f64,
    /// Wall time in the extractor alone.
    pub ms: f64,
    /// The case's suite.
    pub suite: String,
    /// The size of the graph.
    pub nodes: usize,
    /// The least DAG cost that any of the extractors found.
    pub best_cost: f64,
    /// See [`Case::input_cost`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_cost: Option<f64>,
    /// See [`Case::setting`].
    #[serde(flatten)]
    pub setting: Option<Setting>,
    /// How cost and bound moved, if the extractor kept a record and they did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Milestone>,
}

impl Row {
    /// The DAG cost over the best found, unless only the best is free. For negative costs it is the other way up.
    pub fn ratio(&self) -> Option<f64> {
        let ratio = if self.best_cost < 0.0 { self.best_cost / self.dag_cost } else { self.dag_cost / self.best_cost };
        if self.is_best() { Some(1.0) } else { Some(ratio).filter(|&ratio| ratio.is_finite() && ratio > 1.0) }
    }

    fn is_best(&self) -> bool {
        self.dag_cost <= self.best_cost + self.best_cost.abs() * TOLERANCE
    }
}

/// One extractor's failure on one graph.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FailedRow {
    /// The case's name.
    pub graph: String,
    /// The extractor's name.
    pub extractor: String,
    /// The kind of failure.
    pub status: Status,
    /// What happened.
    pub error: String,
    /// Wall time until then.
    pub ms: f64,
    /// The case's suite.
    pub suite: String,
    /// The size of the graph.
    pub nodes: usize,
    /// See [`Case::setting`].
    #[serde(flatten)]
    pub setting: Option<Setting>,
    /// How many of [`Comparison::rows`] come before it.
    pub position: usize,
}

/// How an extractor failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// It panicked, ended with an error, or could not be started.
    Crashed,
    /// It did not answer in time.
    Timeout,
    /// Its answer could not be read, or the checker refused it.
    Wrong,
}

/// The results for some graphs and extractors, in the order given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The answers that the checker accepted.
    pub rows: Vec<Row>,
    /// The others. Every format shows them among the rows.
    pub failed_rows: Vec<FailedRow>,
    /// A message for each answer that is missing, naming its graph and extractor.
    pub failures: Vec<String>,
}

/// A row of either kind.
#[derive(Clone, Copy)]
struct Entry<'a> {
    graph: &'a str,
    extractor: &'a str,
    suite: &'a str,
    setting: Option<&'a Setting>,
    nodes: usize,
    ms: f64,
    outcome: Result<&'a Row, &'a FailedRow>,
}

impl Comparison {
    /// Runs every extractor on every case, on the current rayon pool, and calls `progress` after each case.
    pub fn run(cases: &[Case], extractors: &[&dyn Extractor], progress: impl Fn() + Sync) -> Self {
        let compare = |case| {
            let comparison = Self::of_case(case, extractors);
            progress();
            comparison
        };
        cases.par_iter().with_max_len(1).map(compare).collect::<Vec<_>>().into_iter().collect()
    }

    /// Runs every extractor on one case, on this thread.
    pub fn of_case(case: &Case, extractors: &[&dyn Extractor]) -> Self {
        let mut comparison = Self::default();
        if case.problem.roots().is_empty() {
            comparison.failures.push(format!("{}: the graph has no root", case.name));
            return comparison;
        }
        for &extractor in extractors {
            let start = Instant::now();
            match measure(case, extractor) {
                Ok(row) => comparison.rows.push(row),
                Err(error) => comparison.fail(case, extractor.name(), &error, start.elapsed().as_secs_f64() * 1e3),
            }
        }
        let best = comparison.rows.iter().map(|row| row.dag_cost).fold(f64::MAX, f64::min);
        for row in &mut comparison.rows {
            row.best_cost = best;
        }
        comparison
    }

    fn fail(&mut self, case: &Case, extractor: &str, error: &ExtractError, ms: f64) {
        let status = match error {
            ExtractError::Failed { .. } | ExtractError::NoFiniteTerm { .. } => Status::Crashed,
            ExtractError::TimedOut { .. } => Status::Timeout,
            _ => Status::Wrong,
        };
        let error = error.describe(&case.problem);
        self.failures.push(format!("{}: {extractor}: {error}", case.name));
        self.failed_rows.push(FailedRow {
            graph: case.name.clone(),
            extractor: extractor.to_owned(),
            status,
            error,
            ms,
            suite: case.suite.clone(),
            nodes: case.problem.node_count(),
            setting: case.setting.clone(),
            position: self.rows.len(),
        });
    }

    /// The rows of both kinds, in the order in which they ran.
    fn entries(&self) -> Vec<Entry<'_>> {
        let failed = self.failed_rows.iter().map(|row| {
            let (FailedRow { graph, extractor, suite, .. }, setting) = (row, row.setting.as_ref());
            (row.position, Entry { graph, extractor, suite, setting, nodes: row.nodes, ms: row.ms, outcome: Err(row) })
        });
        let answered = self.rows.iter().enumerate().map(|(position, row)| {
            let (Row { graph, extractor, suite, .. }, setting) = (row, row.setting.as_ref());
            (position, Entry { graph, extractor, suite, setting, nodes: row.nodes, ms: row.ms, outcome: Ok(row) })
        });
        let mut all = Vec::from_iter(failed.chain(answered));
        all.sort_by_key(|&(position, _)| position);
        all.into_iter().map(|(_, entry)| entry).collect()
    }
}

/// Joins comparisons end to end.
impl FromIterator<Self> for Comparison {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut whole = Self::default();
        for part in parts {
            let shifted = |row: FailedRow| FailedRow { position: row.position + whole.rows.len(), ..row };
            whole.failed_rows.extend(part.failed_rows.into_iter().map(shifted));
            whole.rows.extend(part.rows);
            whole.failures.extend(part.failures);
        }
        whole
    }
}

fn measure(case: &Case, extractor: &dyn Extractor) -> Result<Row, ExtractError> {
    let (problem, start) = (&case.problem, Instant::now());
    let selection = catch_unwind(AssertUnwindSafe(|| extractor.extract(problem))).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        Err(ExtractError::Failed { reason: format!("it panicked: {}", text.unwrap_or("with no message")) })
    })?;
    let ms = start.elapsed().as_secs_f64().min(selection.seconds.unwrap_or(f64::MAX)) * 1e3;
    let solution = check(problem, &or_path_bound(problem, selection))?;
    Ok(Row {
        graph: case.name.clone(),
        extractor: extractor.name().to_owned(),
        dag_cost: solution.dag_cost(),
        tree_cost: solution.tree_cost(),
        lower_bound: solution.lower_bound(),
        optimal: solution.is_optimal(),
        gap: solution.gap(),
        ms,
        suite: case.suite.clone(),
        nodes: problem.node_count(),
        best_cost: solution.dag_cost(),
        input_cost: case.input_cost,
        setting: case.setting.clone(),
        history: Some(solution.history()).filter(|history| history.len() > 1).unwrap_or_default().to_vec(),
    })
}

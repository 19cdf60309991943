//! Running extractors side by side. Any [`Extractor`] can join, and every answer is checked.
//!
//! ```
//! use eqopt::compare::{Case, Comparison};
//! use eqopt::extract::{Greedy, LabelledGraph, Tree};
//!
//! let json = br#"{"nodes": {"x": {"op": "x", "eclass": "c", "cost": 2}}, "root_eclasses": ["c"]}"#;
//! let problem = LabelledGraph::from_json("x.json", json)?.into_problem();
//! let comparison = Comparison::run(&[Case::new("x.json", "examples", problem)], &[&Tree, &Greedy], || ());
//! assert!(comparison.rows.iter().all(|row| row.dag_cost == 2.0 && row.optimal));
//! println!("{}", comparison.to_table());
//! # Ok::<(), eqopt::Error>(())
//! ```

mod html;
mod lineup;
mod sheet;

pub use lineup::{Lineup, ModuleCases};

use std::collections::BTreeMap;
use std::time::Instant;

use indexmap::IndexMap;
use rayon::prelude::*;
use serde::Serialize;

use crate::capture::Capture;
use crate::extract::{ExtractError, Extractor, Problem, check, path_bound};

/// Costs closer than this share count as equal.
const TOLERANCE: f64 = 1e-9;

/// A graph to extract from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Case {
    /// What it is called.
    pub name: String,
    /// The group that it is summed up in.
    pub suite: String,
    /// The graph itself.
    pub problem: Problem,
    /// The cost of the program that the graph grew from.
    pub input_cost: Option<f64>,
    /// For a module's graph, how it was made.
    pub setting: Option<Setting>,
}

/// The names of a cost model and a rule set.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Setting {
    /// What priced the nodes.
    pub cost_model: String,
    /// What grew the graph.
    pub rules: String,
}

impl Case {
    /// A graph that comes from no module.
    pub fn new(name: impl Into<String>, suite: impl Into<String>, problem: Problem) -> Self {
        Self { name: name.into(), suite: suite.into(), problem, input_cost: None, setting: None }
    }

    /// A module's graphs, named `MODULE:FUNCTION:FAMILY`, each in the suite `SUITE:FAMILY`. Those without a root are
    /// left out, and so is a family's second round, which would count a function twice.
    pub fn from_capture(module: &str, suite: &str, setting: &Setting, capture: Capture) -> Vec<Self> {
        let (mut cases, mut counts) = (Vec::new(), BTreeMap::new());
        for captured in capture.graphs {
            let family = captured.family;
            let first_round = capture.report.rounds.iter().position(|round| round.family == family);
            if first_round != Some(captured.round) || captured.graph.problem().roots().is_empty() {
                continue;
            }
            let name = format!("{module}:{}:{family}", captured.functions.first().map_or("", String::as_str));
            let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            cases.push(Self {
                name: if count == 1 { name } else { format!("{name}#{count}") },
                suite: format!("{suite}:{family}"),
                input_cost: captured.input_cost(),
                setting: Some(setting.clone()),
                problem: captured.graph.into_problem(),
            });
        }
        cases
    }
}

/// One extractor's checked answer on one graph.
#[derive(Clone, Debug, Serialize)]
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
    /// The extractor's own bound or, if it gives none, [`path_bound`].
    pub lower_bound: f64,
    /// Whether the bound meets the cost.
    pub optimal: bool,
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
}

impl Row {
    /// The DAG cost over the best found, unless only the best is free.
    pub fn ratio(&self) -> Option<f64> {
        if self.is_best() { Some(1.0) } else { Some(self.dag_cost / self.best_cost).filter(|ratio| ratio.is_finite()) }
    }

    fn is_best(&self) -> bool {
        self.dag_cost <= self.best_cost * (1.0 + TOLERANCE)
    }
}

/// One extractor's results on one suite, under one setting.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The suite, or `None` for all together.
    pub suite: Option<String>,
    /// See [`Case::setting`].
    pub setting: Option<Setting>,
    /// The extractor's name.
    pub extractor: String,
    /// How many graphs it answered.
    pub graphs: usize,
    /// The sum of the inputs' costs, if all are known.
    pub input_cost: Option<f64>,
    /// The sum of its DAG costs.
    pub dag_cost: f64,
    /// The geometric mean of [`Row::ratio`].
    pub mean_ratio: Option<f64>,
    /// On how many graphs no other was cheaper.
    pub best: usize,
    /// On how many its bound met its cost.
    pub optimal: usize,
    /// The sum of its times.
    pub ms: f64,
}

/// The results for some graphs and extractors, in the order given.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Comparison {
    /// The answers that the checker accepted.
    pub rows: Vec<Row>,
    /// A message for each answer that is missing, naming its graph and extractor.
    pub failures: Vec<String>,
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

    fn of_case(case: &Case, extractors: &[&dyn Extractor]) -> Self {
        let mut comparison = Self::default();
        if case.problem.roots().is_empty() {
            comparison.failures.push(format!("{}: the graph has no root", case.name));
            return comparison;
        }
        for &extractor in extractors {
            match measure(case, extractor) {
                Ok(row) => comparison.rows.push(row),
                Err(error) => comparison.failures.push(format!("{}: {}: {error}", case.name, extractor.name())),
            }
        }
        let best = comparison.rows.iter().map(|row| row.dag_cost).fold(f64::MAX, f64::min);
        for row in &mut comparison.rows {
            row.best_cost = best;
        }
        comparison
    }

    /// By suite, setting and extractor; then, if there are several suites, for all of them together.
    pub fn summary(&self) -> Vec<Summary> {
        let several = self.rows.iter().any(|row| row.suite != self.rows[0].suite);
        let by_suite = self.rows.iter().map(|row| (Some(&row.suite), row));
        let together = self.rows.iter().filter(|_| several).map(|row| (None, row));
        let mut groups: IndexMap<_, Vec<&Row>> = IndexMap::new();
        for (suite, row) in by_suite.chain(together) {
            groups.entry((suite, &row.setting, &row.extractor)).or_default().push(row);
        }
        groups.sort_by(|a, _, b, _| (a.0.is_none(), a.0).cmp(&(b.0.is_none(), b.0)));
        let summarize = |((suite, setting, extractor), rows): ((Option<&String>, &Option<_>, &String), Vec<&Row>)| {
            let logarithms: Vec<_> = rows.iter().filter_map(|row| row.ratio()).map(f64::ln).collect();
            Summary {
                suite: suite.cloned(),
                setting: setting.clone(),
                extractor: extractor.clone(),
                graphs: rows.len(),
                input_cost: rows.iter().map(|row| row.input_cost).sum(),
                dag_cost: rows.iter().map(|row| row.dag_cost).sum(),
                mean_ratio: (!logarithms.is_empty())
                    .then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()),
                best: rows.iter().filter(|row| row.is_best()).count(),
                optimal: rows.iter().filter(|row| row.optimal).count(),
                ms: rows.iter().map(|row| row.ms).sum(),
            }
        };
        groups.into_iter().map(summarize).collect()
    }

    /// An array with an object for each row.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.rows).expect("rows hold only strings and numbers") + "\n"
    }
}

/// Joins comparisons end to end.
impl FromIterator<Self> for Comparison {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut whole = Self::default();
        for part in parts {
            whole.rows.extend(part.rows);
            whole.failures.extend(part.failures);
        }
        whole
    }
}

fn measure(case: &Case, extractor: &dyn Extractor) -> Result<Row, ExtractError> {
    let start = Instant::now();
    let mut selection = extractor.extract(&case.problem)?;
    let ms = start.elapsed().as_secs_f64() * 1e3;
    if selection.lower_bound() == 0.0 {
        selection = selection.with_lower_bound(path_bound(&case.problem));
    }
    let solution = check(&case.problem, &selection)?;
    Ok(Row {
        graph: case.name.clone(),
        extractor: extractor.name().to_owned(),
        dag_cost: solution.dag_cost(),
        tree_cost: solution.tree_cost(),
        lower_bound: solution.lower_bound(),
        optimal: solution.is_optimal(),
        ms,
        suite: case.suite.clone(),
        nodes: case.problem.node_count(),
        best_cost: solution.dag_cost(),
        input_cost: case.input_cost,
        setting: case.setting.clone(),
    })
}

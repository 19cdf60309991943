//! The e-graphs that the optimizer extracts from, kept for study. See [`Optimizer::capture`](crate::Optimizer::capture).

use std::sync::{Mutex, PoisonError};

use egg::{Analysis, Id, Language};

use crate::Report;
use crate::egraph::Extracted;
use crate::explain::Scribe;
use crate::extract::{LabelledGraph, NodeId, Solution};

/// A run that left its module alone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Capture {
    /// By round, then by function name, then in the order extracted.
    pub graphs: Vec<CapturedGraph>,
    /// What optimizing would have reported.
    pub report: Report,
}

/// A saturated e-graph, priced as the extractor saw it. A refinement is a free node with one child.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CapturedGraph {
    /// The family that built it.
    pub family: &'static str,
    /// Its round, as an index into [`Report::rounds`].
    pub round: usize,
    /// The functions that it decides about, sorted. `lds` and `globalize` plan several together.
    pub functions: Vec<String>,
    /// The nodes, with their labels and costs.
    pub graph: LabelledGraph,
    /// What the extractor chose. Lowering may still keep the input, as when a run-time test eats the gain.
    pub chosen: Solution,
    /// The nodes of the input, unless one of them has no price, as an LDS address before layout has none.
    pub input: Option<Vec<NodeId>>,
}

impl CapturedGraph {
    /// The DAG cost of the input at this graph's prices.
    pub fn input_cost(&self) -> Option<f64> {
        Some(self.input.as_ref()?.iter().fold(0.0, |sum, &node| sum + self.graph.problem().cost(node)))
    }
}

/// Collects graphs from all threads.
pub(crate) struct Recorder<'a> {
    /// If set, other functions' graphs are not wanted.
    only: Option<&'a str>,
    graphs: Mutex<Vec<CapturedGraph>>,
    /// If set, graphs are explained to it rather than kept.
    pub scribe: Option<&'a Scribe<'a>>,
}

/// A recorder during one round.
#[derive(Clone, Copy)]
pub(crate) struct RoundRecorder<'a> {
    pub recorder: &'a Recorder<'a>,
    pub family: &'static str,
    pub round: usize,
}

impl<'a> Recorder<'a> {
    pub fn new(only: Option<&'a str>) -> Self {
        Self { only, graphs: Mutex::default(), scribe: None }
    }

    pub fn explaining(scribe: &'a Scribe<'a>) -> Self {
        Self { scribe: Some(scribe), ..Self::new(None) }
    }

    pub fn finish(self, report: Report) -> Capture {
        let mut graphs = self.graphs.into_inner().unwrap_or_else(PoisonError::into_inner);
        graphs.sort_by(|a, b| (a.round, &a.functions).cmp(&(b.round, &b.functions)));
        Capture { graphs, report }
    }
}

impl RoundRecorder<'_> {
    pub fn record<'n, L: Language, N: Analysis<L>>(
        self,
        functions: impl IntoIterator<Item = &'n String>,
        extracted: &Extracted<'_, L, N>,
        label: impl Fn(Id, &L) -> String,
    ) {
        let Self { recorder, family, round } = self;
        if recorder.scribe.is_some() {
            return self.explain(extracted.graph, Some(extracted), label);
        }
        let mut functions: Vec<_> = functions.into_iter().cloned().collect();
        functions.sort_unstable();
        functions.dedup();
        if recorder.only.is_none_or(|only| functions.iter().any(|name| name == only)) {
            let (graph, chosen, input) = (extracted.labelled(label), extracted.solution.clone(), extracted.input());
            let captured = CapturedGraph { family, round, functions, graph, chosen, input };
            recorder.graphs.lock().unwrap_or_else(PoisonError::into_inner).push(captured);
        }
    }
}

//! Watching the graphs of a run, to keep or to explain them.

use egg::Id;
use eqopt_extract::{LabelledGraph, NodeId, Solution};

use super::trace::{GraphTrace, Nest};
use crate::llvm::Listing;

/// Is told of graphs from any thread. Those of one function come in order.
pub trait Observer: Sync {
    /// The function whose graphs are to keep a journal.
    fn subject(&self) -> Option<&Subject> {
        None
    }

    /// What the rules did in a graph of the subject.
    fn traced(&self, _trace: GraphTrace) {}

    /// Whether it wants a graph that decides about these functions.
    fn wants(&self, _functions: &[&str]) -> bool {
        false
    }

    fn captured(&self, _graph: CapturedGraph) {}

    /// Whatever was extracted from the round's last graph, the terms for which `is_kept` stay as they were.
    fn dismissed(&self, _round: usize, _reason: &str, _is_kept: &dyn Fn(Id) -> bool) {}

    /// The round's last graph covered these `parts` of the subject. Unless there is a `refusal`, it supersedes
    /// the earlier graphs of those parts.
    fn settled(&self, _round: usize, _parts: Vec<usize>, _refusal: Option<&str>) {}

    /// What became of a loop nest of the subject.
    fn described(&self, _nest: Nest) {}
}

/// Watches nothing.
impl Observer for () {}

/// A function that is being explained.
pub struct Subject {
    pub function: String,
    pub listing: Listing,
}

/// A saturated e-graph, priced as the extractor saw it. A refinement is a free node with one child.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CapturedGraph {
    /// The family that built it.
    pub family: &'static str,
    /// Its round, as an index into [`Report::rounds`](crate::Report::rounds).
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

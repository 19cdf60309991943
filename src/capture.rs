//! The e-graphs that the optimizer extracts from, kept for study. See [`Optimizer::capture`].

use std::sync::{Mutex, PoisonError};

use eqopt_extract::compare::ModuleGraph;

use crate::driver::{Optimizer, require_definition};
use crate::engine::observer::Observer;
use crate::error::Error;
use crate::llvm::Snapshot;
use crate::report::Report;

pub use crate::engine::observer::CapturedGraph;

/// A run that left its module alone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Capture {
    /// By round, then by function name, then in the order extracted.
    pub graphs: Vec<CapturedGraph>,
    /// What optimizing would have reported.
    pub report: Report,
}

impl Optimizer {
    /// Does the work of [`run`](Self::run) without editing `module`, and keeps the e-graphs that it
    /// extracts from: all of them, or those that concern `function`.
    pub fn capture(&self, module: &inkwell::module::Module<'_>, function: Option<&str>) -> Result<Capture, Error> {
        let snapshot = Snapshot::take(module);
        if let Some(name) = function {
            require_definition(snapshot.taken(), name)?;
        }
        let collector = GraphCollector { only: function, graphs: Mutex::default() };
        let (_, report) = self.run_rounds(module, &snapshot, &collector)?;
        let mut graphs = collector.graphs.into_inner().unwrap_or_else(PoisonError::into_inner);
        graphs.sort_by(|a, b| (a.round, &a.functions).cmp(&(b.round, &b.functions)));
        Ok(Capture { graphs, report })
    }
}

/// The graphs that have a root, without a family's second round, which would count a function twice.
impl From<Capture> for Vec<ModuleGraph> {
    fn from(Capture { graphs, report }: Capture) -> Self {
        let is_first =
            |own: &CapturedGraph| report.rounds.iter().position(|round| round.family == own.family) == Some(own.round);
        let kept = graphs.into_iter().filter(|own| is_first(own) && !own.graph.problem().roots().is_empty());
        kept.map(|own| ModuleGraph {
            function: own.functions.first().cloned().unwrap_or_default(),
            family: own.family.to_owned(),
            input_cost: own.input_cost(),
            problem: own.graph.into_problem(),
        })
        .collect()
    }
}

struct GraphCollector<'a> {
    /// If set, other functions' graphs are not wanted.
    only: Option<&'a str>,
    graphs: Mutex<Vec<CapturedGraph>>,
}

impl Observer for GraphCollector<'_> {
    fn wants(&self, functions: &[&str]) -> bool {
        self.only.is_none_or(|only| functions.contains(&only))
    }

    fn captured(&self, graph: CapturedGraph) {
        self.graphs.lock().unwrap_or_else(PoisonError::into_inner).push(graph);
    }
}

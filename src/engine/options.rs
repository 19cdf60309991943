//! The settings of a run.

use std::fmt;
use std::sync::Arc;

use eqopt_extract::{Extractor, default_extractor};

use super::forced::ForcedSchedule;
use super::graph::Budget;
use super::shapes::BlockShape;
use crate::cost::CostModel;

/// How an [`Optimizer`](crate::Optimizer) works. Start from [`Options::default`] and set fields.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// What to minimise.
    pub costs: CostModel,
    /// The processor to price for, in place of the module's own.
    pub cpu: Option<String>,
    /// What chooses among the forms that the rules find.
    pub extractor: Arc<dyn Extractor>,
    /// AMDGPU shared variables are not laid out, even in a module that looks complete.
    pub relocatable: bool,
    /// The bytes of shared memory that an OpenMP GPU kernel may use. By default the cost model's `shared-budget`.
    pub shared_budget: Option<u64>,
    /// The shapes of the blocks that GPU kernels are launched with.
    pub block_shapes: Vec<BlockShape>,
    /// Large loop nests may run on several threads. The program must then be linked with an OpenMP runtime.
    pub parallel: bool,
    /// Each statement of a rescheduled loop nest prints its counters and the scalars that it reads, on standard error.
    pub trace_statements: bool,
    /// The loop nests that get these schedules, whatever they cost. Of several for one loop, the last counts.
    pub schedules: Vec<ForcedSchedule>,
    /// At exit, the program prints on standard error how often each rescheduled nest ran its new code.
    pub count_nests: bool,
    /// Each scalar change goes to the [verifier](crate::verify), and each rescheduled nest is run beside the old one.
    /// A function with a wrong change is put back.
    pub verify: bool,
    /// If not empty, only the functions with these names are optimized.
    pub only_functions: Vec<String>,
    /// The most nodes that a graph of `scalar` or `loops` grows to. By default that follows from the input.
    pub max_nodes: Option<usize>,
    /// The most times that the rules are applied to such a graph.
    pub max_iterations: Option<usize>,
    /// The most nodes that matching visits in such a graph. By default that follows from the limit on nodes.
    pub max_steps: Option<usize>,
    /// The most rule applications in one e-graph, for finding the one behind a wrong result.
    pub max_rewrites: Option<usize>,
    /// Told, from any thread, how many functions a round has finished and how many it has.
    pub progress: Option<Arc<dyn Fn(usize, usize) + Send + Sync>>,
    /// What to check and show between rounds.
    pub inspection: Inspection,
}

/// Aids for finding the round behind a wrong result. Start from [`Inspection::default`] and set fields.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Inspection {
    /// Verify the module after each round, and not only at the end.
    pub verify_each: bool,
    /// The names of the [rounds](crate::rounds::ROUNDS) after which `printer` is called, or `all`.
    pub print_after: Vec<String>,
    /// Given the module as LLVM's text or, if [`Options::only_functions`] names some, those functions.
    pub printer: Option<Arc<Printer>>,
}

type Printer = dyn Fn(&str) + Send + Sync;

impl Default for Options {
    fn default() -> Self {
        Self {
            costs: CostModel::default(),
            cpu: None,
            extractor: default_extractor(),
            relocatable: false,
            shared_budget: None,
            block_shapes: Vec::new(),
            parallel: false,
            trace_statements: false,
            schedules: Vec::new(),
            count_nests: false,
            verify: false,
            only_functions: Vec::new(),
            max_nodes: None,
            max_iterations: None,
            max_steps: None,
            max_rewrites: None,
            progress: None,
            inspection: Inspection::default(),
        }
    }
}

impl Options {
    /// A family's `usual` budget, with the user's limits in it.
    pub(crate) fn budget(&self, usual: Budget) -> Budget {
        let nodes = self.max_nodes.unwrap_or(usual.nodes);
        let in_proportion = (usual.steps / usual.nodes.max(1)).saturating_mul(nodes).max(usual.steps);
        Budget {
            nodes,
            iterations: self.max_iterations.unwrap_or(usual.iterations),
            steps: self.max_steps.unwrap_or(in_proportion),
            rewrites: self.max_rewrites.unwrap_or(usual.rewrites),
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("cpu", &self.cpu)
            .field("extractor", &self.extractor.name())
            .finish_non_exhaustive()
    }
}

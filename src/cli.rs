//! The flags that the command and the pass plugin share, for a host that wants the same. Needs the feature `cli`.
#![allow(missing_docs, reason = "clap would show a comment on a group of flags as the command's own help")]

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use clap::builder::PossibleValuesParser;
use eqopt_extract as extract;
use inkwell::module::Module;
use inkwell::values::FunctionValue;

use crate::cost::CostModel;
use crate::driver::RuleSet;
use crate::engine::forced::ForcedSchedule;
use crate::engine::options::Options;
use crate::engine::shapes::BlockShape;
use crate::error::Error;
use crate::llvm;

#[derive(clap::Args)]
pub struct RuleArgs {
    /// Families, files and folders, comma-separated; also `default` and `none`
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "default")]
    rules: Vec<String>,
    /// Leave these rules out
    #[arg(long, value_name = "RULE,...", value_delimiter = ',')]
    without: Vec<String>,
}

impl RuleArgs {
    /// The rules that the flags select.
    pub fn load(&self) -> Result<RuleSet, Error> {
        let mut rules = RuleSet::select(&self.rules)?;
        let unwanted: std::collections::BTreeSet<_> = self.without.iter().collect();
        for name in unwanted {
            rules.remove(name)?;
        }
        Ok(rules)
    }
}

#[derive(clap::Args)]
pub struct CostArgs {
    /// What to minimise
    #[arg(long, value_name = "speed|size|FILE", default_value = "speed")]
    cost: String,
    /// Price for this processor or target rather than the module's own
    #[arg(long, value_name = "CPU")]
    pub mcpu: Option<String>,
}

impl CostArgs {
    pub fn load(&self) -> Result<CostModel, Error> {
        cost_model(&self.cost)
    }

    pub fn file(&self) -> Option<&Path> {
        cost_file(&self.cost)
    }
}

pub fn cost_file(name: &str) -> Option<&Path> {
    (!matches!(name, "speed" | "size")).then(|| Path::new(name))
}

pub fn cost_model(name: &str) -> Result<CostModel, Error> {
    match name {
        "speed" => Ok(CostModel::speed()),
        "size" => Ok(CostModel::size()),
        path => CostModel::from_file(path),
    }
}

#[derive(clap::Args)]
pub struct GrowthArgs {
    /// Let each graph of `scalar` and `loops` grow to this many nodes [default: by the size of the input]
    #[arg(long, value_name = "N", help_heading = "Saturation")]
    max_nodes: Option<usize>,
    /// Apply the rules to each at most this many times [default: 12 for scalar, 48 for loops]
    #[arg(long, value_name = "N", help_heading = "Saturation")]
    max_iterations: Option<usize>,
    /// Visit at most this many nodes of each while matching [default: by --max-nodes]
    #[arg(long, value_name = "N", help_heading = "Saturation")]
    max_steps: Option<usize>,
}

impl GrowthArgs {
    pub fn apply(&self, options: &mut Options) {
        options.max_nodes = self.max_nodes;
        options.max_iterations = self.max_iterations;
        options.max_steps = self.max_steps;
    }
}

#[derive(clap::Args)]
pub struct OptionArgs {
    #[command(flatten)]
    pub costs: CostArgs,
    /// How to choose among the forms that the rules find
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(extract::NAMES))]
    extractor: Option<String>,
    /// More device code will be linked in, so leave AMDGPU shared variables to llc
    #[arg(long)]
    relocatable: bool,
    /// The shared memory that an OpenMP GPU kernel may use [default: the target's static limit]
    #[arg(long, value_name = "BYTES")]
    shared_budget: Option<u64>,
    /// Promise that every GPU kernel, or this one, is launched with blocks of this shape; can be repeated
    #[arg(long, value_name = "[KERNEL=]XxYxZ")]
    block_shape: Vec<BlockShape>,
    /// Run large loop nests on the threads of the OpenMP runtime, which the program must be linked with
    #[arg(long)]
    parallel: bool,
    /// Give a loop nest this schedule, as `explain` prints it; can be repeated
    #[arg(long, value_name = "FUNCTION:LOOP=TERM")]
    schedule: Vec<ForcedSchedule>,
    /// Make the program report at exit how often each rescheduled nest ran its new code
    #[arg(long)]
    count_nests: bool,
    /// Check each scalar change with the solver and each rescheduled nest by running it, and undo those that are wrong
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    growth: GrowthArgs,
    /// Make rescheduled loops print each statement instance and its scalars on standard error
    #[arg(long, help_heading = "Bisecting")]
    trace_statements: bool,
    /// Optimize only this function, by its symbol or demangled; can be repeated
    #[arg(long, value_name = "NAME", help_heading = "Bisecting")]
    only_function: Vec<String>,
    /// Stop each e-graph after this many rule applications
    #[arg(long, value_name = "N", help_heading = "Bisecting")]
    max_rewrites: Option<usize>,
    /// Print the IR on standard error after these rounds: enqueue, globalize, loops, layout, scalar, lds, cleanup or all
    #[arg(long, value_name = "ROUND,...", value_delimiter = ',', help_heading = "Bisecting")]
    print_after: Vec<String>,
    /// Verify the IR after each round
    #[arg(long, help_heading = "Bisecting")]
    verify_each: bool,
}

impl OptionArgs {
    /// `printer` is given what `--print-after` asks for.
    pub fn load(&self, printer: fn(&str)) -> Result<Options, Error> {
        let mut options = Options::default();
        options.costs = self.costs.load()?;
        options.cpu = self.costs.mcpu.clone();
        options.extractor = self.extractor.as_deref().and_then(extract::by_name).unwrap_or(options.extractor);
        options.relocatable = self.relocatable;
        options.shared_budget = self.shared_budget;
        options.block_shapes = self.block_shape.clone();
        options.parallel = self.parallel;
        options.trace_statements = self.trace_statements;
        options.schedules = self.schedule.clone();
        options.verify = self.verify;
        options.count_nests = self.count_nests;
        options.only_functions = self.only_function.clone();
        options.max_rewrites = self.max_rewrites;
        self.growth.apply(&mut options);
        options.inspection.verify_each = self.verify_each;
        options.inspection.print_after = self.print_after.clone();
        options.inspection.printer = Some(Arc::new(printer));
        Ok(options)
    }

    /// Does what `--prepare` asks for, in the way that these flags need.
    pub fn prepare(&self, module: &Module<'_>) -> Result<(), Error> {
        self.prepare_functions(module, &Vec::from_iter(module.get_functions()))
    }

    pub fn prepare_functions<'ctx>(
        &self,
        module: &Module<'ctx>,
        functions: &[FunctionValue<'ctx>],
    ) -> Result<(), Error> {
        let forced = self.schedule.iter().map(|schedule| schedule.function.as_str());
        llvm::prepare_keeping(module, functions, &Vec::from_iter(forced))
    }
}

#[derive(clap::Args)]
pub struct JobArgs {
    /// The number of threads [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl JobArgs {
    pub fn start_threads(&self) -> Result<(), Error> {
        /// As much as a main thread has, since workers may run LLVM's reader.
        const STACK_BYTES: usize = 8 << 20;
        // Threads beyond a few for each core only cost memory.
        let most = std::thread::available_parallelism().map_or(1, NonZeroUsize::get) * 8;
        let threads = rayon::ThreadPoolBuilder::new().num_threads(self.jobs.map_or(0, |jobs| jobs.get().min(most)));
        threads.stack_size(STACK_BYTES).build_global().map_err(|error| Error::Internal(error.to_string()))
    }
}

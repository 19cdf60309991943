//! The main job: a module in, a cheaper module out.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use eqopt::inkwell::context::Context;
use eqopt::llvm::{self, Format};
use eqopt::{Error, Optimizer, Options, extract};

use crate::files::{self, Pending};
use crate::settings::{CostArgs, JobArgs, RuleArgs};

#[derive(clap::Args)]
pub struct Args {
    /// The module, as bitcode or text; `-` is standard input
    #[arg(value_name = "IN", required = true)]
    input: Option<PathBuf>,
    /// Where to write the result
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Write text rather than bitcode, as a `.ll` output name also does
    #[arg(short = 'S')]
    text: bool,
    /// First run the few LLVM passes that raw front-end IR needs
    #[arg(long)]
    prepare: bool,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    costs: CostArgs,
    /// How to choose among the forms that the rules find
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(extract::NAMES))]
    extractor: Option<String>,
    /// More device code will be linked in, so leave AMDGPU shared variables to llc
    #[arg(long)]
    relocatable: bool,
    /// The shared memory that an OpenMP GPU kernel may use [default: the target's static limit]
    #[arg(long, value_name = "BYTES")]
    shared_budget: Option<u64>,
    /// Write costs, rules applied, graph sizes and timings as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    jobs: JobArgs,
    /// Make rescheduled loops print each statement instance and its scalars on standard error
    #[arg(long, help_heading = "Bisecting")]
    trace_statements: bool,
    /// Optimize only this function; can be repeated
    #[arg(long, value_name = "NAME", help_heading = "Bisecting")]
    only_function: Vec<String>,
    /// Stop each e-graph after this many rule applications
    #[arg(long, value_name = "N", help_heading = "Bisecting")]
    max_rewrites: Option<usize>,
}

impl Args {
    fn options(&self) -> Result<Options, Error> {
        let mut options = Options::default();
        options.costs = self.costs.load()?;
        options.cpu = self.costs.mcpu.clone();
        options.extractor = self.extractor.as_deref().and_then(extract::by_name).unwrap_or(options.extractor);
        options.relocatable = self.relocatable;
        options.shared_budget = self.shared_budget;
        options.trace_statements = self.trace_statements;
        options.only_functions = self.only_function.clone();
        options.max_rewrites = self.max_rewrites;
        Ok(options)
    }

    fn format(&self) -> Format {
        let named_text = self.output.extension().is_some_and(|extension| extension == "ll");
        if self.text || named_text { Format::Text } else { Format::Bitcode }
    }
}

pub fn run(args: &Args) -> Result<(), Error> {
    args.jobs.start_threads()?;
    let optimizer = Optimizer::new(&args.rules.load()?, args.options()?)?;

    let context = Context::create();
    let module = files::read_module(&context, args.input.as_deref().unwrap_or("-".as_ref()))?;
    if args.prepare {
        llvm::prepare(&module)?;
    }
    let report = optimizer.run(&module)?;

    // Both files are staged before either is replaced.
    let mut outputs = Vec::new();
    if args.format() == Format::Bitcode && files::is_stream(&args.output) && io::stdout().is_terminal() {
        eprintln!("eqopt: hint: bitcode is not written to a terminal; pass `-S` or `-o FILE`");
    } else {
        outputs.push(Pending::new(&args.output, llvm::write(&module, args.format()))?);
    }
    if let Some(path) = &args.report {
        let json = serde_json::to_string_pretty(&report).map_err(|error| Error::Internal(error.to_string()))?;
        outputs.push(Pending::new(path, (json + "\n").into())?);
    }
    outputs.into_iter().try_for_each(Pending::commit)?;

    report.hints.iter().for_each(|hint| eprintln!("eqopt: hint: {hint}"));
    if io::stderr().is_terminal() {
        eprintln!("eqopt: {report}");
    }
    // The process is about to end, and freeing a large module piece by piece takes a while.
    std::mem::forget(module);
    std::mem::forget(context);
    Ok(())
}

//! `eqopt explain`.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use eqopt::explain::Explanation;
use eqopt::inkwell::context::Context;
use eqopt::{Error, Options, extract, llvm};

use crate::files;
use crate::settings::{CostArgs, RuleArgs};

#[derive(clap::Args)]
pub struct Args {
    /// The module, as bitcode or text; `-` is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The function to explain
    #[arg(long, value_name = "NAME")]
    function: String,
    /// Tell only what became of this rule
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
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
    /// The shared memory that an OpenMP GPU kernel may use [default: the target's static limit]
    #[arg(long, value_name = "BYTES")]
    shared_budget: Option<u64>,
}

pub fn run(args: &Args) -> Result<(), Error> {
    let rules = args.rules.load()?;
    args.rule.as_deref().map(|name| rules.get(name)).transpose()?;
    let mut options = Options::default();
    (options.costs, options.cpu) = (args.costs.load()?, args.costs.mcpu.clone());
    options.extractor = args.extractor.as_deref().and_then(extract::by_name).unwrap_or(options.extractor);
    options.shared_budget = args.shared_budget;
    let context = Context::create();
    let module = files::read_module(&context, &args.input)?;
    if args.prepare {
        llvm::prepare(&module)?;
    }
    let function = llvm::find_function(&module, &args.function)?;
    let explanation = Explanation::new(&rules, options, &module, &function)?;
    files::print(&match &args.rule {
        Some(name) => explanation.rule(name)?.to_string(),
        None => explanation.to_string(),
    })
}

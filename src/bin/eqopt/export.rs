//! `eqopt export`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use eqopt::inkwell::context::Context;
use eqopt::{Error, Optimizer, Options, extract, llvm};

use crate::files::{self, Pending};
use crate::settings::{CostArgs, RuleArgs};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The module, as bitcode or text; `-` is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The function whose graph is wanted
    #[arg(long, value_name = "NAME")]
    function: String,
    /// What to write
    #[arg(long, default_value = "json")]
    format: Format,
    /// Where to write it
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// The family that built the graph [default: scalar, or else the first that has one]
    #[arg(long, value_name = "NAME")]
    family: Option<String>,
    /// Which of the family's graphs, such as one for each loop nest
    #[arg(long, value_name = "N", default_value = "1")]
    nth: NonZeroUsize,
    /// First run the few LLVM passes that raw front-end IR needs
    #[arg(long)]
    prepare: bool,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    costs: CostArgs,
    /// Whose choice to mark in DOT
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(extract::NAMES))]
    extractor: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// egraph-serialize JSON, which extraction-gym reads
    Json,
    /// Graphviz, with the chosen nodes filled
    Dot,
}

pub fn run(args: &Args) -> Result<(), Error> {
    let mut options = Options::default();
    options.costs = args.costs.load()?;
    options.cpu = args.costs.mcpu.clone();
    options.extractor = args.extractor.as_deref().and_then(extract::by_name).unwrap_or(options.extractor);
    let optimizer = Optimizer::new(&args.rules.load()?, options)?;
    let context = Context::create();
    let module = files::read_module(&context, &args.input)?;
    if args.prepare {
        llvm::prepare(&module)?;
    }
    let capture = optimizer.capture(&module, Some(&eqopt::llvm::find_function(&module, &args.function)?))?;
    capture.report.hints.iter().for_each(terminal::hint);

    let families = || capture.graphs.iter().map(|graph| graph.family);
    let usual = families().find(|&family| family == "scalar").or(families().next());
    let family = args.family.as_deref().or(usual).unwrap_or("scalar");
    let Some(captured) = capture.graphs.iter().filter(|graph| graph.family == family).nth(args.nth.get() - 1) else {
        let known = if usual.is_some() { families().collect::<Vec<_>>().join(", ") } else { "none".to_owned() };
        let reason = format!("`{}` has no `{family}` graph {}; its graphs are: {known}", args.function, args.nth);
        return Err(Error::io(&args.input, std::io::Error::other(reason)));
    };
    let text = match args.format {
        Format::Json => captured.graph.to_json(),
        Format::Dot => captured.graph.to_dot(&format!("{} ({family})", args.function), &captured.chosen),
    };
    Pending::new(&args.output, text.into())?.commit()
}

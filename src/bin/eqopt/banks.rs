//! `eqopt banks`.

use std::path::PathBuf;

use eqopt::cli::{OptionArgs, RuleArgs};
use eqopt::inkwell::context::Context;
use eqopt::{Error, Optimizer, llvm};

use crate::clashes::Job;
use crate::files::{self, Pending};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The device module, as bitcode or text; `-` is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// What to write [default: as the output name ends, or else table]
    #[arg(long)]
    format: Option<Format>,
    /// Where to write it
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// First run the few LLVM passes that raw front-end IR needs
    #[arg(long)]
    prepare: bool,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    options: OptionArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    /// A page that draws lanes against banks
    Html,
}

pub fn run(args: &Args) -> Result<(), Error> {
    let rules = args.rules.load()?;
    Job::default().reading([&args.input]).using(&rules, args.options.costs.file()).writing("-o", &args.output);
    let (context, mut options) = (Context::create(), args.options.load(terminal::dump)?);
    let module = files::read_module(&context, &args.input)?;
    if args.prepare {
        args.options.prepare(&module)?;
    }
    for name in &mut options.only_functions {
        *name = llvm::find_function(&module, name)?;
    }
    let profile = Optimizer::new(&rules, options)?.banks(&module)?;
    let text = match args.format.or(files::format_of(&args.output)).unwrap_or(Format::Table) {
        Format::Table => profile.to_string(),
        Format::Json => profile.to_json(),
        Format::Html => profile.to_html(),
    };
    Pending::new(&args.output, text.into())?.commit()
}

//! `eqopt explain`.

use std::path::PathBuf;

use eqopt::explain::Explanation;
use eqopt::inkwell::context::Context;
use eqopt::{Error, llvm};

use crate::files;
use crate::optimize::Tuning;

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
    #[command(flatten)]
    tuning: Tuning,
}

pub fn run(args: &Args) -> Result<(), Error> {
    let rules = args.tuning.rules.load()?;
    args.rule.as_deref().map(|name| rules.get(name)).transpose()?;
    let context = Context::create();
    let module = files::read_module(&context, &args.input)?;
    if args.tuning.prepare {
        llvm::prepare(&module)?;
    }
    let function = llvm::find_function(&module, &args.function)?;
    let explanation = Explanation::new(&rules, args.tuning.options()?, &module, &function)?;
    files::print(&match &args.rule {
        Some(name) => explanation.rule(name)?.to_string(),
        None => explanation.to_string(),
    })
}

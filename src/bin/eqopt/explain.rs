//! `eqopt explain`.

use eqopt::explain::Explanation;
use eqopt::inkwell::context::Context;
use eqopt::{Error, llvm};

use crate::subject::Subject;
use crate::{files, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The function, by its symbol or demangled
    #[arg(long, value_name = "NAME")]
    function: String,
    /// Tell only what became of this rule
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
    #[command(flatten)]
    subject: Subject,
}

pub fn run(args: &Args) -> Result<(), Error> {
    let (rules, options) = (args.subject.rules.load()?, args.subject.options.load(terminal::dump)?);
    // A wrong name fails now, and not after the work.
    if let Some(name) = &args.rule {
        rules.get(name)?;
    }
    let context = Context::create();
    let module = args.subject.read(&context)?;
    let function = llvm::find_function(&module, &args.function)?;
    let explanation = Explanation::new(&rules, options, &module, &function)?;
    files::print(&match &args.rule {
        Some(name) => explanation.rule(name)?.to_string(),
        None => explanation.to_string(),
    })
}

//! `eqopt explain`.

use eqopt::Error;
use eqopt::explain::Explanation;
use eqopt::inkwell::context::Context;

use crate::files;
use crate::subject::Subject;

#[derive(clap::Args)]
pub struct Args {
    /// Tell only what became of this rule
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
    #[command(flatten)]
    subject: Subject,
}

pub fn run(args: &Args) -> Result<(), Error> {
    let (rules, options, context) =
        (args.subject.rules.load()?, args.subject.options.load(crate::terminal::dump)?, Context::create());
    args.rule.as_deref().map(|name| rules.get(name)).transpose()?;
    let (module, function) = args.subject.read(&context)?;
    let explanation = Explanation::new(&rules, options, &module, &function)?;
    files::print(&match &args.rule {
        Some(name) => explanation.rule(name)?.to_string(),
        None => explanation.to_string(),
    })
}

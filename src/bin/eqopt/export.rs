//! `eqopt export`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use eqopt::inkwell::context::Context;
use eqopt::{Error, Optimizer};

use crate::clashes::Job;
use crate::files::{self, Pending};
use crate::subject::Subject;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// What to write [default: as the output name ends, or else json]
    #[arg(long)]
    format: Option<Format>,
    /// Where to write it
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// The family that built the graph [default: scalar, or else the first that has one]
    #[arg(long, value_name = "NAME")]
    family: Option<String>,
    /// Which of the family's graphs, such as one for each loop nest
    #[arg(long, value_name = "N", default_value = "1")]
    nth: NonZeroUsize,
    #[command(flatten)]
    subject: Subject,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// egraph-serialize JSON, which extraction-gym reads
    Json,
    /// Graphviz, with the chosen nodes filled
    Dot,
}

pub fn run(args: &Args) -> Result<(), Error> {
    let (rules, cost_file) = (args.subject.rules.load()?, args.subject.options.costs.file());
    Job::default().reading([&args.subject.input]).using(&rules, cost_file).writing("-o", &args.output);
    let optimizer = Optimizer::new(&rules, args.subject.options.load(terminal::dump)?)?;
    let context = Context::create();
    let (module, function) = args.subject.read(&context)?;
    let capture = optimizer.capture(&module, Some(&function))?;
    for hint in &capture.report.hints {
        terminal::hint(hint);
    }

    let families = || capture.graphs.iter().map(|graph| graph.family);
    let usual = families().find(|&family| family == "scalar").or(families().next());
    let family = args.family.as_deref().or(usual).unwrap_or("scalar");
    let Some(captured) = capture.graphs.iter().filter(|graph| graph.family == family).nth(args.nth.get() - 1) else {
        let known = if usual.is_some() { families().collect::<Vec<_>>().join(", ") } else { "none".to_owned() };
        let reason =
            format!("`{}` has no `{family}` graph {}; its graphs are: {known}", args.subject.function, args.nth);
        return Err(Error::io(&args.subject.input, std::io::Error::other(reason)));
    };
    let text = match args.format.or(files::format_of(&args.output)).unwrap_or(Format::Json) {
        Format::Json => captured.graph.to_json(),
        Format::Dot => captured.graph.to_dot(&format!("{} ({family})", args.subject.function), &captured.chosen),
    };
    Pending::new(&args.output, text.into())?.commit()
}

//! `eqopt verify`.

use std::path::PathBuf;
use std::process::ExitCode;

use eqopt::cli::JobArgs;
use eqopt::inkwell::context::Context;
use eqopt::verify::{Judgement, Limits, Verdict, verify_where};
use eqopt::{Error, llvm};

use crate::{files, terminal};

const REFUTED: u8 = 1;
/// Nothing could be asked. A failed job usually has status 1, which here is a verdict.
const FAILED: u8 = 2;
const BOUNDED: u8 = 3;
const UNDECIDED: u8 = 4;

#[derive(clap::Args)]
pub struct Args {
    /// The module that says what may happen, as bitcode or text; `-` is standard input
    source: PathBuf,
    /// The module whose functions must do only that
    target: PathBuf,
    /// Check only this function, by its symbol or demangled; can be repeated
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    /// Follow this many jumps back, in all the loops of a function together
    #[arg(long, value_name = "N", default_value_t = Limits::default().unroll)]
    unroll: usize,
    /// The solver's budget for each question
    #[arg(long, value_name = "N", default_value_t = Limits::default().steps, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,
    #[command(flatten)]
    jobs: JobArgs,
}

pub fn run(args: &Args) -> ExitCode {
    judge(args).and_then(|judgements| report(&judgements)).unwrap_or_else(|error| {
        terminal::error(error);
        FAILED.into()
    })
}

fn judge(args: &Args) -> Result<Vec<Judgement>, Error> {
    args.jobs.start_threads()?;
    // In one context, the second module's struct types would be renamed.
    let contexts = [Context::create(), Context::create()];
    let (source, target) =
        (files::read_module(&contexts[0], &args.source)?, files::read_module(&contexts[1], &args.target)?);
    let wanted = args.function.iter().map(|name| llvm::find_function(&source, name)).collect::<Result<Vec<_>, _>>()?;
    let defined = |symbol: &str| target.get_function(symbol).is_some_and(|function| function.count_basic_blocks() > 0);
    let is_wanted =
        |symbol: &str| if wanted.is_empty() { defined(symbol) } else { wanted.iter().any(|own| own == symbol) };
    let (symbols, mut limits) = (source.get_functions().filter(|own| own.count_basic_blocks() > 0), Limits::default());
    let (checked, skipped): (Vec<_>, Vec<_>) = symbols.partition(|own| is_wanted(&own.get_name().to_string_lossy()));
    if checked.is_empty() {
        return Err(Error::io(&args.target, std::io::Error::other("it defines no function that the source defines")));
    } else if wanted.is_empty() && !skipped.is_empty() {
        terminal::hint(format_args!("the target does not define {} of the source's functions", skipped.len()));
    }
    (limits.unroll, limits.steps) = (args.unroll, args.steps);
    let bar = terminal::progress(checked.len(), "verifying");
    verify_where(&source, &target, limits, is_wanted, || bar.inc(1))
}

fn report(judgements: &[Judgement]) -> Result<ExitCode, Error> {
    let status = |judgement: &&Judgement| match judgement.verdict {
        Verdict::Proved => (0, 0, "proved"),
        Verdict::Bounded { .. } => (1, BOUNDED, "bounded"),
        Verdict::Refuted(_) => (3, REFUTED, "refuted"),
        _ => (2, UNDECIDED, "undecided"),
    };
    // The worst come last, where they are seen.
    let mut sorted = Vec::from_iter(judgements);
    sorted.sort_by_key(status);
    let mut text: String =
        sorted.iter().map(|own| format!("{}: {}\n", own.function.escape_debug(), own.verdict)).collect();
    if sorted.len() > 1 {
        let groups = sorted.chunk_by(|a, b| status(a) == status(b));
        text +=
            &(Vec::from_iter(groups.map(|group| format!("{} {}", group.len(), status(&group[0]).2))).join(", ") + "\n");
    }
    files::print(&text)?;
    Ok(sorted.last().map_or(0, |worst| status(worst).1).into())
}

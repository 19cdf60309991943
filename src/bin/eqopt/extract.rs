//! `eqopt extract`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::Ordering;

use clap::builder::PossibleValuesParser;
use eqopt::Error;
use eqopt::extract::{self, Solution, Term};

use crate::budget::BudgetArgs;
use crate::clashes::Job;
use crate::files::{self, Pending};
use crate::{signals, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// An e-graph in egraph-serialize's JSON; `-` is standard input
    #[arg(value_name = "GRAPH")]
    input: PathBuf,
    /// A root, in place of the file's own: a class, a `let` name of egglog, or a node; can be repeated
    #[arg(long, value_name = "ID")]
    root: Vec<String>,
    /// How to choose
    #[arg(long, value_name = "NAME", default_value = "search", value_parser = PossibleValuesParser::new(extract::NAMES))]
    extractor: String,
    #[command(flatten)]
    budget: BudgetArgs,
    /// The number of threads [default: one for each core]
    #[arg(short, long, visible_alias = "threads", value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// What to write [default: as the output name ends, or else sexp]
    #[arg(long)]
    format: Option<Format>,
    /// Where to write it
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// An S-expression for each root, after a `let` for each shared subterm
    Sexp,
    /// The costs, the choices, and the term as an egraph-serialize graph
    Json,
    /// Graphviz
    Dot,
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    Job::default().reading([&args.input]).writing("-o", &args.output);
    let graph = files::read_graph(&args.input, &args.root)?;
    let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let budget = args.budget.on(args.jobs.unwrap_or(cores));
    signals::catch(&budget.interrupt).map_err(|error| Error::Internal(error.to_string()))?;
    let extractor = extract::by_name_within(&args.extractor, &budget).unwrap_or_else(extract::default_extractor);
    let solution = extract::solve_with_bound(&*extractor, graph.problem())?;

    let term = Term::new(graph.problem(), &solution);
    let text = match args.format.or(files::format_of(&args.output)).unwrap_or(Format::Sexp) {
        Format::Sexp => term.to_sexp(),
        Format::Json => term.to_json(),
        Format::Dot => term.to_dot(&verdict(&solution)),
    };
    Pending::new(&args.output, text.into())?.commit()?;
    terminal::dump(&format!("{}\n", verdict(&solution)));
    Ok(if budget.interrupt.load(Ordering::Relaxed) { signals::INTERRUPTED.into() } else { ExitCode::SUCCESS })
}

fn verdict(solution: &Solution) -> String {
    let [cost, bound] = [solution.dag_cost(), solution.lower_bound()].map(eqopt::compare::Cell::cost);
    match solution.is_optimal() {
        true => format!("cost {cost}, optimal"),
        false => format!("cost {cost}, lower bound {bound}, gap {:.1}%", 100.0 * solution.gap()),
    }
}

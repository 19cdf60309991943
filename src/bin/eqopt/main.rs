//! The `eqopt` command: a thin user of the library.

mod banks;
mod budget;
mod clashes;
mod compare;
mod discover;
mod explain;
mod export;
mod extract;
mod files;
mod optimize;
mod prove;
mod seconds;
mod signals;
mod subject;
mod terminal;
mod verify;

use std::process::ExitCode;
use std::sync::LazyLock;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use eqopt::Error;
use eqopt::cli::{CostArgs, RuleArgs};

/// It serves LLVM too, and saves the command a fifteenth of its time. The library leaves this choice to its host.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

static VERSION: LazyLock<String> = LazyLock::new(|| {
    let (major, minor, patch) = eqopt::inkwell::support::get_llvm_version();
    format!("{} (LLVM {major}.{minor}.{patch})", env!("CARGO_PKG_VERSION"))
});

const EXAMPLES: &str = "Examples:
  eqopt raw.bc --prepare -o out.bc            optimize a front end's output
  eqopt in.ll -S --rules default,mine.rules   add your own rules, and print the result
  eqopt prove mine.rules                      learn whether they are true
  eqopt verify old.ll new.ll                  learn whether a rewritten function is right
  eqopt discover out.bc -o found.rules        search for rules that are missing
  eqopt explain in.ll --function f --rule r   see what a rule did, or why it did nothing
  eqopt banks kernels.bc                      find the bank conflicts of GPU kernels
  eqopt extract graph.json --time-limit 10    print the cheapest term of any e-graph
  eqopt compare graphs/ --format html         compare the extractors";

/// An equality-saturation optimizer for LLVM 22 IR.
#[derive(Parser)]
#[command(
    version = VERSION.as_str(),
    after_help = EXAMPLES,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    optimize: optimize::Args,
}

#[derive(Subcommand)]
enum Command {
    /// List the loaded rules: family, name, place and text
    Rules(RuleArgs),
    /// Prove or refute rules, with z3
    Prove(prove::Args),
    /// Check that the functions of one module refine those of another, with z3
    Verify(verify::Args),
    /// Find new scalar rules in modules, and prove them with z3
    Discover(discover::Args),
    /// Show the rules behind a function's changes, or why a rule did nothing
    Explain(explain::Args),
    /// Write the saturated e-graphs of a module or a function, as JSON or DOT
    Export(export::Args),
    /// Show the bank conflicts of GPU kernels, now and in the layouts that they would get
    Banks(banks::Args),
    /// Print the cheapest term of an e-graph, with its cost and a lower bound
    Extract(extract::Args),
    /// Compare extractors and cost models on modules and e-graphs
    Compare(compare::Args),
    /// Print a cost model as a file that --cost accepts
    Costs(CostArgs),
    /// Print a script that completes this command in a shell
    Completions { shell: Shell },
}

fn main() -> ExitCode {
    run(Cli::parse()).unwrap_or_else(|error| {
        terminal::error(error);
        ExitCode::FAILURE
    })
}

fn run(cli: Cli) -> Result<ExitCode, Error> {
    match cli.command {
        None => optimize::run(&cli.optimize)?,
        Some(Command::Prove(args)) => return prove::run(&args),
        Some(Command::Verify(args)) => return Ok(verify::run(&args)),
        Some(Command::Compare(args)) => return compare::run(&args),
        Some(Command::Extract(args)) => return extract::run(&args),
        Some(Command::Discover(args)) => return discover::run(&args),
        Some(Command::Explain(args)) => explain::run(&args)?,
        Some(Command::Banks(args)) => banks::run(&args)?,
        Some(Command::Export(args)) => export::run(&args)?,
        Some(Command::Rules(rules)) => list_rules(&rules)?,
        Some(Command::Costs(costs)) => files::print(&costs.load()?.to_text(costs.mcpu.as_deref()))?,
        Some(Command::Completions { shell }) => print_completions(shell)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn print_completions(shell: Shell) -> Result<(), Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "eqopt", &mut script);
    files::print(&String::from_utf8_lossy(&script))
}

fn list_rules(rules: &RuleArgs) -> Result<(), Error> {
    let rules = rules.load()?;
    let rows: Vec<_> = rules.iter().map(|rule| (rule, format!("{}:{}", rule.file(), rule.line()))).collect();
    let names = rows.iter().map(|(rule, _)| rule.name().len()).max().unwrap_or(0).min(40);
    let places = rows.iter().map(|(_, place)| place.len()).max().unwrap_or(0).min(60);
    let mut table = String::new();
    for (rule, place) in rows {
        table += &format!("{:9}  {:names$}  {place:places$}  {rule}\n", rule.family(), rule.name());
    }
    files::print(&table)
}

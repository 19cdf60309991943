//! The `eqopt` command: a thin user of the library.

mod compare;
mod export;
mod files;
mod optimize;
mod prove;
mod settings;

use std::fmt::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use eqopt::Error;

use settings::{CostArgs, RuleArgs};

/// An equality-saturation optimizer for LLVM 22 IR.
#[derive(Parser)]
#[command(
    version,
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
    /// Write a function's saturated e-graph as JSON or DOT
    Export(export::Args),
    /// Compare extractors on modules and e-graphs
    Compare(compare::Args),
    /// Print a cost model as a file that --cost accepts
    Costs(CostArgs),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let result = match cli.command {
        None => optimize::run(&cli.optimize),
        Some(Command::Prove(args)) => match prove::run(&args) {
            Ok(status) => return status,
            Err(error) => Err(error),
        },
        Some(Command::Compare(args)) => match compare::run(&args) {
            Ok(status) => return status,
            Err(error) => Err(error),
        },
        Some(Command::Export(args)) => export::run(&args),
        Some(Command::Rules(rules)) => list_rules(&rules),
        Some(Command::Costs(costs)) => {
            costs.load().and_then(|model| files::print(&model.to_text(costs.mcpu.as_deref())))
        }
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("eqopt: error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn list_rules(rules: &RuleArgs) -> Result<(), Error> {
    let rules = rules.load()?;
    let rows: Vec<_> = rules.iter().map(|rule| (rule, format!("{}:{}", rule.file(), rule.line()))).collect();
    let names = rows.iter().map(|(rule, _)| rule.name().len()).max().unwrap_or(0).min(40);
    let places = rows.iter().map(|(_, place)| place.len()).max().unwrap_or(0).min(60);
    let mut table = String::new();
    for (rule, place) in rows {
        _ = writeln!(table, "{:9}  {:names$}  {place:places$}  {rule}", rule.family(), rule.name());
    }
    files::print(&table)
}

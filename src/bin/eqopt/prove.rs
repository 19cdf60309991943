//! `eqopt prove`.

use std::process::ExitCode;

use eqopt::prove::{DEFAULT_STEPS, Summary, prove_all};
use eqopt::{Error, RuleSet};

use crate::{files, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Rule files, folders or families; the shipped rules if there are none
    #[arg(value_name = "FILE", default_value = "default", hide_default_value = true)]
    files: Vec<String>,
    /// The solver's budget for each question; more steps reach wider types, and test more values
    #[arg(long, value_name = "N", default_value_t = DEFAULT_STEPS, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let rules = RuleSet::select(&args.files)?;
    let bar = terminal::progress(rules.iter().len(), "proving");
    let verdicts = prove_all(&rules, args.steps, move || bar.inc(1))?;

    let mut results: Vec<_> = rules.iter().zip(&verdicts).collect();
    // Failures come last, where they are seen.
    results.sort_by_key(|(_, verdict)| verdict.is_failure());
    let names = rules.iter().map(|rule| rule.name().len()).max().unwrap_or(0).min(40);
    let mut text = String::new();
    for (rule, verdict) in results {
        text += &if verdict.is_failure() {
            format!("{} ({}:{})  {verdict}\n", rule.name(), rule.file(), rule.line())
        } else {
            format!("{:names$}  {verdict}\n", rule.name())
        };
    }
    let summary = Summary::from_iter(&verdicts);
    files::print(&format!("{text}{summary}\n"))?;
    Ok(if summary.has_failures() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

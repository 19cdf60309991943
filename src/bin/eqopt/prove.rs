//! `eqopt prove`.

use std::fmt::Write;
use std::process::ExitCode;

use eqopt::prove::{DEFAULT_STEPS, Verdict, prove};
use eqopt::{Error, RuleSet};
use rayon::prelude::*;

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
    let rules: Vec<_> = rules.iter().collect();
    let bar = terminal::progress(rules.len(), "proving");
    let verdicts = rules.par_iter().with_max_len(1).map(|rule| prove(rule, args.steps)).inspect(move |_| bar.inc(1));
    let verdicts: Vec<_> = verdicts.collect::<Result<_, _>>()?;

    let mut results: Vec<_> = rules.iter().zip(&verdicts).collect();
    // Failures come last, where they are seen.
    results.sort_by_key(|(_, verdict)| verdict.is_failure());
    let names = rules.iter().map(|rule| rule.name().len()).max().unwrap_or(0).min(40);
    let mut text = String::new();
    for (rule, verdict) in results {
        _ = match verdict.is_failure() {
            true => writeln!(text, "{} ({}:{})  {verdict}", rule.name(), rule.file(), rule.line()),
            false => writeln!(text, "{:names$}  {verdict}", rule.name()),
        };
    }
    let count = |wanted: fn(&Verdict) -> bool| verdicts.iter().filter(|verdict| wanted(verdict)).count();
    let counts = [
        (
            count(
                |verdict| matches!(verdict, Verdict::Proved(proof) if !proof.over_reals && proof.timed_out.is_none()),
            ),
            "proved at every width tried",
        ),
        (
            count(
                |verdict| matches!(verdict, Verdict::Proved(proof) if !proof.over_reals && proof.timed_out.is_some()),
            ),
            "proved below a timeout",
        ),
        (count(|verdict| matches!(verdict, Verdict::Proved(proof) if proof.over_reals)), "proved over the reals"),
        (count(|verdict| matches!(verdict, Verdict::RestsOnGuards)), "resting on guards"),
        (count(|verdict| verdict.is_failure() && !matches!(verdict, Verdict::Refuted(_))), "undecided"),
        (count(|verdict| matches!(verdict, Verdict::Refuted(_))), "refuted"),
    ];
    let counts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
    text += &if counts.is_empty() { "no rules".to_owned() } else { counts.join(", ") };
    match count(|verdict| matches!(verdict, Verdict::Proved(proof) if !proof.assumptions.is_empty())) {
        0 => text += "\n",
        assuming => _ = writeln!(text, "; {assuming} under stated assumptions"),
    }
    files::print(&text)?;
    Ok(if verdicts.iter().any(Verdict::is_failure) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

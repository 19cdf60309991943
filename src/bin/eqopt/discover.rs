//! `eqopt discover`.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use eqopt::cli::{CostArgs, JobArgs, RuleArgs};
use eqopt::discover::{DEFAULT_HELD_OUT, DEFAULT_STEPS, Discovery, Ending, Event, Findings, Limits};
use eqopt::inkwell::context::Context;
use eqopt::{Error, Options};

use crate::clashes::Job;
use crate::files::{self, Pending};
use crate::signals::{self, INTERRUPTED};
use crate::{seconds, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Optimized modules, as bitcode or text; `-` is standard input
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
    /// The rule file to write, which is brought up to date after each find
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Also write each rule's example into this folder, as NAME.source.ll and NAME.target.ll
    #[arg(long, value_name = "FOLDER")]
    pairs: Option<PathBuf>,
    /// The share of a module's functions that only judge rules, if it has at least 50
    #[arg(long, value_name = "PERCENT", default_value_t = DEFAULT_HELD_OUT, value_parser = clap::value_parser!(u8).range(..100))]
    hold_out: u8,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    costs: CostArgs,
    /// The work to do, in steps of roughly a millisecond on one core; the same budget gives the same rules
    #[arg(long, value_name = "STEPS", default_value_t = DEFAULT_STEPS, value_parser = clap::value_parser!(u64).range(1..))]
    budget: u64,
    /// Also stop after this long, so that the result depends on the machine
    #[arg(long, value_name = "SECONDS", value_parser = seconds::parse)]
    time_limit: Option<Duration>,
    #[command(flatten)]
    jobs: JobArgs,
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let start = Instant::now();
    args.jobs.start_threads()?;
    let known = args.rules.load()?;
    let mut options = Options::default();
    options.costs = args.costs.load()?;
    options.cpu = args.costs.mcpu.clone();
    let job = || Job::default().reading(&args.inputs).using(&known, args.costs.file()).writing("-o", &args.output);
    job();
    // Fails now, and not after the search, if the output cannot be written.
    Pending::new(&args.output, Vec::new())?;
    if let Some(folder) = &args.pairs {
        fs::create_dir_all(folder).map_err(|error| Error::io(folder, error))?;
    }

    let mut discovery = Discovery::new(&known, options)?;
    discovery.hold_out(args.hold_out);
    let bar = terminal::progress(0, "harvesting");
    for path in &args.inputs {
        let context = Context::create();
        let module = files::read_module(&context, path)?;
        discovery.add_module(&path.file_name().unwrap_or_default().to_string_lossy(), module)?;
    }
    bar.set_length(discovery.expressions() as u64);

    let mut limits = Limits::default();
    limits.steps = args.budget;
    limits.time = args.time_limit.map(|limit| limit.saturating_sub(start.elapsed()));
    signals::catch(&limits.stop).map_err(|error| Error::Internal(error.to_string()))?;
    let findings = discovery.run_with(&limits, |event, so_far| {
        bar.set_message(format!("{} in {} steps", count_of_rules(so_far), so_far.steps));
        bar.set_position(so_far.examined as u64);
        // A stream would get every version of the file.
        if matches!(event, Event::Found(_)) && !files::is_sink(&args.output) {
            write(&args.output, so_far)?;
        }
        Ok(())
    })?;
    drop(bar);

    if !findings.rules.is_empty() || !args.output.is_file() {
        write(&args.output, &findings)?;
    }
    for (folder, rule) in args.pairs.iter().flat_map(|folder| findings.rules.iter().map(move |rule| (folder, rule))) {
        for (side, text) in [("source", &rule.pair.source), ("target", &rule.pair.target)] {
            let path = folder.join(format!("{}.{side}.ll", rule.name));
            job().writing("--pairs", &path);
            Pending::new(&path, text.clone().into())?.commit()?;
        }
    }
    if findings.rules.is_empty() {
        terminal::hint(format_args!("discovery found no rule, and replaced no file. {}", findings.extent()));
    } else if io::stderr().is_terminal() {
        eprintln!("eqopt: discovery found {}. {}", count_of_rules(&findings), findings.extent());
    }
    Ok(if findings.ending == Some(Ending::Interrupted) { INTERRUPTED.into() } else { ExitCode::SUCCESS })
}

fn write(path: &Path, findings: &Findings) -> Result<(), Error> {
    Pending::new(path, findings.to_text().into())?.commit()
}

fn count_of_rules(findings: &Findings) -> String {
    match findings.rules.len() {
        1 => "1 rule".to_owned(),
        count => format!("{count} rules"),
    }
}

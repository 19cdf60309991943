//! `eqopt discover`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use eqopt::cli::{CostArgs, JobArgs, RuleArgs};
use eqopt::discover::{DEFAULT_STEPS, Discovery, Ending, Event, Findings, Limits};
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
    Job::default().reading(&args.inputs).using(&known, args.costs.file()).writing("-o", &args.output);
    // Fails now, and not after the search, if the output cannot be written.
    Pending::new(&args.output, Vec::new())?;

    let mut discovery = Discovery::new(&known, options)?;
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

//! `eqopt compare`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, io};

use clap::builder::PossibleValuesParser;
use eqopt::cli::{self, JobArgs};
use eqopt::compare::{Case, Comparison, Lineup};
use eqopt::extract::{self, Exact, Extractor, LabelledGraph};
use eqopt::inkwell::context::Context;
use eqopt::{Error, Options, RuleSet, llvm};
use indexmap::{IndexMap, IndexSet};
use indicatif::ProgressBar;
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::clashes::{self, Job};
use crate::files::{self, Pending};
use crate::{seconds, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Modules, JSON graphs, and folders that hold `.ll`, `.bc` or `.json` files
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
    /// The extractors to run, comma-separated
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_values = extract::NAMES)]
    #[arg(value_parser = PossibleValuesParser::new(extract::NAMES))]
    extractors: Vec<String>,
    /// How long `exact` may spend on one graph
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds::parse)]
    time_limit: Duration,
    /// What to write [default: as the output name ends, or else table]
    #[arg(long)]
    format: Option<Format>,
    /// Where to write it
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    jobs: JobArgs,
    /// A root, in place of the file's own: a class, a `let` name of egglog, or a node; can be repeated
    #[arg(long, value_name = "ID", help_heading = "JSON graphs")]
    root: Vec<String>,
    /// First run the few LLVM passes that raw front-end IR needs
    #[arg(long, help_heading = "Modules")]
    prepare: bool,
    /// A rule set: families, files and folders, comma-separated; repeat to compare several
    #[arg(long, value_name = "LIST", default_value = "default", help_heading = "Modules")]
    rules: Vec<String>,
    /// A cost model; repeat to compare several
    #[arg(long, value_name = "speed|size|FILE", default_value = "speed", help_heading = "Modules")]
    cost: Vec<String>,
    /// Price for this processor or target rather than the module's own
    #[arg(long, value_name = "CPU", help_heading = "Modules")]
    mcpu: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
    Html,
}

impl Args {
    fn extractors(&self) -> Vec<Arc<dyn Extractor>> {
        let extractor = |name: &String| match name.as_str() {
            "exact" => Some(Arc::new(Exact::new(self.time_limit)) as _),
            name => extract::by_name(name),
        };
        IndexSet::<_>::from_iter(&self.extractors).into_iter().filter_map(extractor).collect()
    }

    fn lineup(&self, rule_sets: &IndexMap<&String, RuleSet>) -> Result<Lineup, Error> {
        let mut lineup = Lineup::default();
        for cost_model in IndexSet::<_>::from_iter(&self.cost) {
            let mut options = Options::default();
            options.costs = cli::cost_model(cost_model)?;
            options.cpu = self.mcpu.clone();
            lineup.add(cost_model, &options, rule_sets.iter().map(|(name, rules)| (name.as_str(), rules)))?;
        }
        Ok(lineup)
    }
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    args.jobs.start_threads()?;
    let rule_sets = args.rules.iter().map(|list| Ok((list, RuleSet::select(list.split(','))?)));
    let rule_sets: IndexMap<_, _> = rule_sets.collect::<Result<_, Error>>()?;
    let (extractors, lineup) = (args.extractors(), args.lineup(&rule_sets)?);
    let extractors: Vec<_> = extractors.iter().map(Arc::as_ref).collect();
    let paths: Vec<_> = args.inputs.iter().flat_map(|input| files_in(input, &args.output)).collect();
    Job::default()
        .reading(paths.iter().flatten())
        .reading(rule_sets.values().flat_map(RuleSet::files))
        .reading(args.cost.iter().filter_map(|name| cli::cost_file(name)))
        .writing("-o", &args.output);

    // A file counts as one graph until it is read.
    let bar = terminal::progress(paths.len(), "comparing");
    bar.enable_steady_tick(Duration::from_millis(250));
    let compare = |path: Result<PathBuf, Error>| {
        let cases = path.and_then(|path| read_cases(&path, args, &lineup, &bar));
        bar.inc_length(cases.as_ref().map_or(0, Vec::len) as u64);
        bar.dec_length(1);
        let mut comparison = Comparison::run(cases.as_deref().unwrap_or_default(), &extractors, || bar.inc(1));
        comparison.failures.extend(cases.err().map(|error| error.to_string()));
        comparison
    };
    let parts: Vec<_> = paths.into_par_iter().with_max_len(1).map(compare).collect();
    bar.finish_and_clear();

    let comparison = Comparison::from_iter(parts);
    // With nothing but failures to show, an earlier result is worth more.
    if !comparison.rows.is_empty() || comparison.failures.is_empty() || files::is_stream(&args.output) {
        let text = match args.format.or(files::format_of(&args.output)).unwrap_or(Format::Table) {
            Format::Table => comparison.to_table(),
            Format::Json => comparison.to_json(),
            Format::Csv => comparison.to_csv(),
            Format::Html => comparison.to_html(),
        };
        Pending::new(&args.output, text.into())?.commit()?;
    }
    for failure in &comparison.failures {
        terminal::error(failure);
    }
    Ok(if comparison.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn has_extension(path: &Path, known: &[&str]) -> bool {
    path.extension().is_some_and(|extension| known.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// `input` itself or, for a folder, the graphs and modules at any depth in it, by name, without an earlier `output`.
fn files_in(input: &Path, output: &Path) -> Vec<Result<PathBuf, Error>> {
    if !input.is_dir() {
        return vec![Ok(input.to_owned())];
    }
    // Rows are an array, which no graph is. A file that the shell has just made is empty.
    let holds_rows = |path: &Path| fs::read(path).is_ok_and(|bytes| bytes.first().is_none_or(|&first| first == b'['));
    let wanted = |entry: walkdir::Result<walkdir::DirEntry>| match entry {
        Ok(entry) if clashes::lands_on(output, entry.path()) && holds_rows(entry.path()) => None,
        Ok(entry) if entry.file_type().is_file() && has_extension(entry.path(), &["json", "ll", "bc"]) => {
            Some(Ok(entry.into_path()))
        }
        Ok(_) => None,
        Err(error) => Some(Err(Error::io(error.path().unwrap_or(input).to_owned(), error.into()))),
    };
    let found: Vec<_> =
        WalkDir::new(input).follow_links(true).sort_by_file_name().into_iter().filter_map(wanted).collect();
    if found.is_empty() {
        vec![Err(Error::io(input, io::Error::other("holds no .json, .ll or .bc file")))]
    } else {
        found
    }
}

fn read_cases(path: &Path, args: &Args, lineup: &Lineup, bar: &ProgressBar) -> Result<Vec<Case>, Error> {
    let name = path.to_string_lossy();
    let whole_path = std::path::absolute(path).unwrap_or_default();
    let suite = whole_path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    if has_extension(path, &["json"]) {
        let bytes = fs::read(path).map_err(|error| Error::io(path, error))?;
        let roots: Vec<_> = args.root.iter().map(String::as_str).collect();
        let problem = LabelledGraph::from_json_with_roots(&name, &bytes, &roots)?.into_problem();
        return Ok(vec![Case::new(name, suite, problem)]);
    }

    let context = Context::create();
    let module = {
        /// The guard against crashes in LLVM's reader is one for the whole process.
        static READER: Mutex<()> = Mutex::new(());
        let _turn = READER.lock();
        files::read_module(&context, path)?
    };
    let in_file = |error| Error::io(path, io::Error::other(error));
    if args.prepare {
        llvm::prepare(&module).map_err(in_file)?;
    }
    let made = lineup.cases(&module, &name, &suite).map_err(in_file)?;
    for hint in made.hints {
        bar.suspend(|| terminal::hint(format_args!("{name}: {hint}")));
    }
    Ok(made.cases)
}

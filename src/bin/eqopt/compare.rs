//! `eqopt compare`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, io};

use clap::builder::PossibleValuesParser;
use eqopt::cli::{self, GrowthArgs, JobArgs};
use eqopt::compare::{Case, Choices, Comparison, Lineup};
use eqopt::extract::{self, Budget, External, Extractor};
use eqopt::inkwell::context::Context;
use eqopt::{Error, Options, RuleSet, llvm};
use indexmap::{IndexMap, IndexSet};
use indicatif::ProgressBar;
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::budget::BudgetArgs;
use crate::clashes::{self, Job};
use crate::files::{self, Pending};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Modules, JSON graphs, and folders that hold `.ll`, `.bc` or `.json` files
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
    /// The extractors to run, comma-separated
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_values = extract::NAMES)]
    #[arg(value_parser = PossibleValuesParser::new(extract::NAMES))]
    extractors: Vec<String>,
    /// Also run a program, which reads a graph and writes its choices; can be repeated
    #[arg(long, value_name = "NAME=COMMAND", value_parser = parse_program)]
    external: Vec<Program>,
    #[command(flatten)]
    budget: BudgetArgs,
    /// The threads of each search. Graphs also run side by side, as -j says
    #[arg(long, value_name = "N", default_value = "1")]
    threads: NonZeroUsize,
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
    /// Write only what each cost model chose, which the table and the page otherwise add at their end
    #[arg(long, help_heading = "Modules")]
    choices: bool,
    #[command(flatten)]
    growth: GrowthArgs,
}

/// A name, and the words of a command.
#[derive(Clone)]
struct Program(String, Vec<String>);

fn parse_program(text: &str) -> Result<Program, &'static str> {
    let (name, command) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected NAME=COMMAND")?;
    let words = shlex::split(command).ok_or("the command has an open quote")?;
    if words.is_empty() { Err("the command is empty") } else { Ok(Program(name.to_owned(), words)) }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
    Html,
}

impl Args {
    fn extractors(&self, budget: &Budget) -> Vec<Arc<dyn Extractor>> {
        let names = IndexSet::<_>::from_iter(&self.extractors);
        let mut extractors = Vec::from_iter(names.into_iter().filter_map(|name| extract::by_name_within(name, budget)));
        for Program(name, words) in &self.external {
            if extractors.iter().any(|other| other.name() == name) {
                clashes::refuse(format!("two extractors are called `{name}`"));
            }
            extractors.push(Arc::new(External::new(name, &words[0], &words[1..], budget.clone())));
        }
        extractors
    }

    fn format(&self) -> Format {
        self.format.or(files::format_of(&self.output)).unwrap_or(Format::Table)
    }

    fn wants_choices(&self) -> bool {
        self.choices
            || self.cost.iter().any(|own| *own != self.cost[0]) && matches!(self.format(), Format::Table | Format::Html)
    }

    fn lineup(&self, rule_sets: &IndexMap<&String, RuleSet>) -> Result<Lineup, Error> {
        let mut lineup = Lineup::default();
        for cost_model in IndexSet::<_>::from_iter(&self.cost) {
            let mut options = Options::default();
            options.costs = cli::cost_model(cost_model)?;
            options.cpu = self.mcpu.clone();
            self.growth.apply(&mut options);
            lineup.add(cost_model, &options, rule_sets.iter().map(|(name, rules)| (name.as_str(), rules)))?;
        }
        Ok(lineup)
    }
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    args.jobs.start_threads()?;
    let rule_sets = args.rules.iter().map(|list| Ok((list, RuleSet::select(list.split(','))?)));
    let rule_sets: IndexMap<_, _> = rule_sets.collect::<Result<_, Error>>()?;
    let budget = args.budget.on(args.threads);
    let (extractors, lineup) = (args.extractors(&budget), args.lineup(&rule_sets)?);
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
        let input = path.and_then(|path| read(&path, args, &lineup, &bar));
        let failure = input.as_ref().err().map(Error::to_string);
        let (cases, choices) = input.unwrap_or_default();
        bar.inc_length(cases.len() as u64);
        bar.dec_length(1);
        let mut comparison = Comparison::run(&cases, &extractors, || bar.inc(1));
        comparison.failures.extend(failure);
        (comparison, choices.rows)
    };
    let parts: Vec<_> = paths.into_par_iter().with_max_len(1).map(compare).collect();
    bar.finish_and_clear();

    let (comparisons, rows): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    let (comparison, mut choices) = (Comparison::from_iter(comparisons), Choices::default());
    choices.rows = rows.concat();
    let has_rows = comparison.rows.len() + comparison.failed_rows.len() + choices.rows.len() > 0;
    // With nothing but unreadable files to show, an earlier result is worth more.
    if has_rows || comparison.failures.is_empty() || files::is_stream(&args.output) {
        Pending::new(&args.output, render(args, &comparison, &choices).into())?.commit()?;
    }
    for failure in &comparison.failures {
        terminal::error(failure);
    }
    Ok(if comparison.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn render(args: &Args, comparison: &Comparison, choices: &Choices) -> String {
    match (args.format(), args.choices) {
        (Format::Table, false) if choices.rows.is_empty() => comparison.to_table(),
        (Format::Table, false) => format!("{}\n{}", comparison.to_table(), choices.to_table()),
        (Format::Table, true) => choices.to_table(),
        (Format::Json, false) => comparison.to_json(),
        (Format::Json, true) => choices.to_json(),
        (Format::Csv, false) => comparison.to_csv(),
        (Format::Csv, true) => choices.to_csv(),
        (Format::Html, _) if choices.rows.is_empty() => comparison.to_html(),
        (Format::Html, _) => comparison.to_html_with(&choices.to_html()),
    }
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

fn read(path: &Path, args: &Args, lineup: &Lineup, bar: &ProgressBar) -> Result<(Vec<Case>, Choices), Error> {
    let name = path.to_string_lossy();
    let whole_path = std::path::absolute(path).unwrap_or_default();
    let suite = whole_path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    if has_extension(path, &["json"]) {
        if args.choices {
            return Err(Error::io(path, io::Error::other("a graph has its own costs, so --choices needs a module")));
        }
        let problem = files::read_graph(path, &args.root)?.into_problem();
        return Ok((vec![Case::new(name, suite, problem)], Choices::default()));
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
    let (mut cases, mut choices) = (Vec::new(), Choices::default());
    if !args.choices || matches!(args.format(), Format::Html) {
        let made = lineup.cases(&module, &name, &suite).map_err(in_file)?;
        made.hints.iter().for_each(|hint| bar.suspend(|| terminal::hint(format_args!("{name}: {hint}"))));
        cases = made.cases;
    }
    if args.wants_choices() {
        choices = lineup.choices(&module, &name).map_err(in_file)?;
        choices.hints.iter().for_each(|hint| bar.suspend(|| terminal::hint(hint)));
    }
    Ok((cases, choices))
}

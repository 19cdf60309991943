//! The main job: a module in, a cheaper module out.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf, absolute};
use std::sync::Arc;

use eqopt::cli::{JobArgs, OptionArgs, RuleArgs};
use eqopt::inkwell::context::Context;
use eqopt::llvm::{self, Format};
use eqopt::verify::Candidates;
use eqopt::{Error, Optimizer, RuleSet};

use crate::clashes::Job;
use crate::files::{self, Pending};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The module, as bitcode or text; `-` is standard input
    #[arg(value_name = "IN", required = true)]
    input: Option<PathBuf>,
    /// Where to write the result
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Write text rather than bitcode, as a `.ll` output name also does
    #[arg(short = 'S')]
    text: bool,
    /// First run the few LLVM passes that raw front-end IR needs
    #[arg(long)]
    prepare: bool,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    options: OptionArgs,
    /// Verify this module's functions against their namesakes, and use the best parts of those that are proved; can be repeated
    #[arg(long, value_name = "FILE")]
    candidates: Vec<PathBuf>,
    /// Write costs, rules applied, graph sizes and timings as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    jobs: JobArgs,
}

impl Args {
    fn format(&self) -> Format {
        let named_text = self.output.extension().is_some_and(|extension| extension == "ll");
        if self.text || named_text { Format::Text } else { Format::Bitcode }
    }

    fn input(&self) -> &Path {
        self.input.as_deref().unwrap_or("-".as_ref())
    }

    fn writes_module(&self) -> bool {
        self.format() == Format::Text || !files::is_stream(&self.output) || !io::stdout().is_terminal()
    }

    /// The result may replace the module only under the module's own name, which is no accident.
    fn refuse_clashes(&self, rules: &RuleSet) {
        let is_in_place = !files::is_stream(&self.output) && absolute(self.input()).ok() == absolute(&self.output).ok();
        let mut job =
            Job::default().using(rules, self.options.costs.file()).reading((!is_in_place).then(|| self.input()));
        job = job.reading(self.candidates.iter().map(PathBuf::as_path));
        if self.writes_module() {
            job = job.writing("-o", &self.output);
        }
        if let Some(report) = &self.report {
            job.writing("--report", report);
        }
    }
}

pub fn run(args: &Args) -> Result<(), Error> {
    args.jobs.start_threads()?;
    let (rules, mut options) = (args.rules.load()?, args.options.load(terminal::dump)?);
    args.refuse_clashes(&rules);

    let context = Context::create();
    let module = files::read_module(&context, args.input())?;
    if args.prepare {
        args.options.prepare(&module)?;
    }
    options.only_functions =
        options.only_functions.iter().map(|name| llvm::find_function(&module, name)).collect::<Result<_, _>>()?;
    let bar = terminal::progress(0, "optimizing");
    options.progress = Some(Arc::new(move |done, all| {
        bar.set_length(all as u64);
        bar.set_position(done as u64);
    }));
    let mut optimizer = Optimizer::new(&rules, options)?;
    for path in &args.candidates {
        optimizer.add_candidates(Candidates::new(&files::read_module(&Context::create(), path)?));
    }
    let report = optimizer.run(&module)?;

    // Both files are staged before either is replaced.
    let mut outputs = Vec::new();
    if args.writes_module() {
        outputs.push(Pending::new(&args.output, llvm::write(&module, args.format()))?);
    } else {
        terminal::hint("bitcode is not written to a terminal; pass `-S` or `-o FILE`");
    }
    if let Some(path) = &args.report {
        let json = serde_json::to_string_pretty(&report).map_err(|error| Error::Internal(error.to_string()))?;
        outputs.push(Pending::new(path, (json + "\n").into())?);
    }
    for output in outputs {
        output.commit()?;
    }

    for hint in &report.hints {
        terminal::hint(hint);
    }
    if io::stderr().is_terminal() {
        eprintln!("eqopt: {report}");
    }
    // The process is about to end, and freeing a large module piece by piece takes a while.
    std::mem::forget(module);
    std::mem::forget(context);
    Ok(())
}

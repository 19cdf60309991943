//! `eqopt export`.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::{fs, io};

use eqopt::capture::{Capture, CapturedGraph};
use eqopt::inkwell::context::Context;
use eqopt::{Error, Optimizer, llvm};
use indexmap::IndexSet;

use crate::clashes::{self, Job};
use crate::files::{self, Pending};
use crate::subject::Subject;
use crate::terminal;

/// File systems allow 255 bytes, and C++ symbols can have thousands.
const MAX_STEM_BYTES: usize = 160;

#[derive(clap::Args)]
pub struct Args {
    /// The function, by its symbol or demangled [default: every function, each graph to a file in the folder OUT]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// What to write [default: as the output name ends, or else json]
    #[arg(long)]
    format: Option<Format>,
    /// Where to write it [default for one function: standard output]
    #[arg(short, long, value_name = "OUT", required_unless_present = "function")]
    output: Option<PathBuf>,
    /// The family that built the graph [default: all, or for one function scalar, or else the first that has one]
    #[arg(long, value_name = "NAME")]
    family: Option<String>,
    /// Which of the family's graphs, such as one for each loop nest
    #[arg(long, value_name = "N", default_value = "1", requires = "function")]
    nth: NonZeroUsize,
    #[command(flatten)]
    subject: Subject,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// egraph-serialize JSON, which extraction-gym reads
    Json,
    /// Graphviz, with the chosen nodes filled
    Dot,
}

pub fn run(args: &Args) -> Result<(), Error> {
    let (rules, cost_file) = (args.subject.rules.load()?, args.subject.options.costs.file());
    let guard =
        |path: &Path| _ = Job::default().reading([&args.subject.input]).using(&rules, cost_file).writing("-o", path);
    let output = args.output.as_deref().unwrap_or(Path::new("-"));
    guard(output);
    if args.function.is_none()
        && (files::is_sink(output) && !output.is_dir() || files::format_of::<Format>(output).is_some())
    {
        clashes::refuse("a module has many graphs: give -o a folder, or name one function with --function".to_owned());
    }
    let optimizer = Optimizer::new(&rules, args.subject.options.load(terminal::dump)?)?;
    let context = Context::create();
    let module = args.subject.read(&context)?;
    let function = args.function.as_ref().map(|name| llvm::find_function(&module, name)).transpose()?;
    let capture = optimizer.capture(&module, function.as_deref())?;
    for hint in &capture.report.hints {
        terminal::hint(hint);
    }
    if let Some(name) = &args.function {
        let format = args.format.or(files::format_of(output)).unwrap_or(Format::Json);
        return write(args.graph_of(name, &capture)?, name, format, output);
    }

    let (format, files) = (args.format.unwrap_or(Format::Json), args.files_for(&capture, output)?);
    files.iter().for_each(|(_, path)| guard(path));
    fs::create_dir_all(output).map_err(|error| Error::io(output, error))?;
    files.iter().try_for_each(|(graph, path)| write(graph, &graph.functions.join(", "), format, path))
}

impl Args {
    fn missing(&self, what: String, capture: &Capture) -> Error {
        let families = Vec::from_iter(capture.graphs.iter().map(|graph| graph.family).collect::<IndexSet<_>>());
        let known = if families.is_empty() { "none".to_owned() } else { families.join(", ") };
        Error::io(&self.subject.input, io::Error::other(format!("{what}; its graphs are: {known}")))
    }

    fn graph_of<'c>(&self, function: &str, capture: &'c Capture) -> Result<&'c CapturedGraph, Error> {
        let families = || capture.graphs.iter().map(|graph| graph.family);
        let usual = families().find(|&family| family == "scalar").or(families().next());
        let family = self.family.as_deref().or(usual).unwrap_or("scalar");
        let found = capture.graphs.iter().filter(|graph| graph.family == family).nth(self.nth.get() - 1);
        found.ok_or_else(|| self.missing(format!("`{function}` has no `{family}` graph {}", self.nth), capture))
    }

    /// Each graph that has a root, with a file of its own in `folder`.
    fn files_for<'c>(&self, capture: &'c Capture, folder: &Path) -> Result<Vec<(&'c CapturedGraph, PathBuf)>, Error> {
        let extension = if matches!(self.format, Some(Format::Dot)) { "dot" } else { "json" };
        let (mut counts, mut files) = (BTreeMap::new(), Vec::new());
        for graph in capture.graphs.iter().filter(|graph| !graph.graph.problem().roots().is_empty()) {
            if self.family.as_ref().is_some_and(|family| family != graph.family) {
                continue;
            }
            let safe = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
            let function = graph.functions.first().map_or("", String::as_str).chars().map(safe).take(MAX_STEM_BYTES);
            let stem = format!("{}.{}", String::from_iter(function), graph.family);
            // Some file systems ignore case.
            let name = match *counts.entry(stem.to_lowercase()).and_modify(|count| *count += 1).or_insert(1) {
                1 => format!("{stem}.{extension}"),
                count => format!("{stem}.{count}.{extension}"),
            };
            files.push((graph, folder.join(name)));
        }
        let kind = self.family.as_ref().map_or(String::new(), |family| format!("`{family}` "));
        if files.is_empty() {
            Err(self.missing(format!("the module has no {kind}graph with a root"), capture))
        } else {
            Ok(files)
        }
    }
}

fn write(captured: &CapturedGraph, title: &str, format: Format, path: &Path) -> Result<(), Error> {
    let text = match format {
        Format::Json => captured.graph.to_json(),
        Format::Dot => captured.graph.to_dot(&format!("{title} ({})", captured.family), &captured.chosen),
    };
    Pending::new(path, text.into())?.commit()
}

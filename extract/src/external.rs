//! Another program as an extractor.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::{Budget, ExtractError, Extractor, Problem, Selection, json};

/// Beyond its limit, a program gets this long to start, read and write, and this much more for each node.
const GRACE: Duration = Duration::from_secs(2);
const GRACE_PER_NODE: Duration = Duration::from_micros(20);
const LONGEST_POLL: Duration = Duration::from_millis(5);
/// Each of its outputs may be this much longer than its input.
const SPARE_OUTPUT_BYTES: u64 = 64 << 20;
/// How much of the end of its standard error is shown if it fails.
const SHOWN_BYTES: u64 = 400;

/// A program that reads a graph on its standard input, and writes its choices on its standard output.
///
/// The graph is egraph-serialize JSON. The variable `EQOPT_TIME_LIMIT` has the seconds that the program may take, and soon
/// after those it is killed. It answers with one JSON object, in which only `choices` is required:
///
/// ```json
/// {"choices": {"CLASS": "NODE"}, "lower_bound": 12, "seconds": 0.5}
/// ```
///
/// `seconds` is its own measure of the time that it took, without starting and reading.
#[derive(Clone, Debug)]
pub struct External {
    name: String,
    program: OsString,
    arguments: Vec<OsString>,
    budget: Budget,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `choices`")]
struct Answer {
    choices: IndexMap<String, Option<String>>,
    lower_bound: Option<f64>,
    seconds: Option<f64>,
}

/// A program that ends, with all that it has started, when this goes out of scope or our own process ends in any way.
struct Running {
    program: Child,
    /// It leads the program's process group, and kills that once its input is closed.
    watchdog: Option<Child>,
}

impl External {
    /// No shell sees the `arguments`. Of the `budget`, the time and the interrupt count. The default is ten seconds.
    pub fn new(
        name: impl Into<String>,
        program: impl Into<OsString>,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
        budget: Budget,
    ) -> Self {
        Self {
            name: name.into(),
            program: program.into(),
            arguments: arguments.into_iter().map(Into::into).collect(),
            budget,
        }
    }

    /// Its standard output. Files stand in for pipes, which would block on a program that does not read or close them.
    fn run(&self, problem: &Problem) -> io::Result<Result<Vec<u8>, ExtractError>> {
        let (mut input, mut output, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        input.write_all(json::write(problem).as_bytes())?;
        let most_bytes = input.stream_position()? + SPARE_OUTPUT_BYTES;
        input.rewind()?;
        let (mut command, limit) = (Command::new(&self.program), self.budget.time_or_default());
        command.args(&self.arguments).env("EQOPT_TIME_LIMIT", limit.as_secs_f64().to_string());
        command.stdin(input).stdout(output.try_clone()?).stderr(errors.try_clone()?);

        let after = limit.saturating_add(GRACE + GRACE_PER_NODE * problem.node_count() as u32);
        let failed = |reason: &str| Ok(Err(ExtractError::Failed { reason: reason.to_owned() }));
        let (mut running, start) = (Running::start(command)?, Instant::now());
        let status = loop {
            if output.metadata()?.len().max(errors.metadata()?.len()) > most_bytes {
                return failed("it wrote far more than any answer needs, and was stopped");
            } else if let Some(status) = running.program.try_wait()? {
                break status;
            } else if self.budget.interrupt.load(Ordering::Relaxed) {
                return failed("it was interrupted");
            } else if start.elapsed() > after {
                return Ok(Err(ExtractError::TimedOut { after }));
            }
            std::thread::sleep((start.elapsed() / 50).min(LONGEST_POLL));
        };
        drop(running);
        if !status.success() {
            return failed(&complaint(status, &mut errors)?);
        }
        let mut bytes = Vec::new();
        output.rewind()?;
        output.take(most_bytes).read_to_end(&mut bytes)?;
        Ok(Ok(bytes))
    }
}

impl Extractor for External {
    fn name(&self) -> &str {
        &self.name
    }

    fn extract(&self, problem: &Problem) -> Result<Selection, ExtractError> {
        let cannot_run =
            |error| ExtractError::Failed { reason: format!("cannot run `{}`: {error}", self.program.display()) };
        let bytes = self.run(problem).map_err(cannot_run)??;
        read_answer(problem, &bytes).map_err(|reason| ExtractError::Unreadable { reason })
    }
}

impl Running {
    #[cfg(unix)]
    fn start(mut command: Command) -> io::Result<Self> {
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "trap '' HUP INT QUIT TERM; read line; kill -s KILL 0"]).process_group(0);
        let mut watchdog = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let program =
            command.process_group(watchdog.id().cast_signed()).spawn().inspect_err(|_| _ = watchdog.wait())?;
        Ok(Self { program, watchdog: Some(watchdog) })
    }

    #[cfg(not(unix))]
    fn start(mut command: Command) -> io::Result<Self> {
        Ok(Self { program: command.spawn()?, watchdog: None })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Waiting closes its input.
        _ = self.watchdog.as_mut().map(Child::wait);
        _ = self.program.kill();
        _ = self.program.wait();
    }
}

/// How a program ended, with the last line that it wrote on standard error.
fn complaint(status: ExitStatus, errors: &mut File) -> io::Result<String> {
    let (start, mut bytes) = (errors.metadata()?.len().saturating_sub(SHOWN_BYTES), Vec::new());
    errors.seek(SeekFrom::Start(start))?;
    errors.take(SHOWN_BYTES).read_to_end(&mut bytes)?;
    Ok(match String::from_utf8_lossy(&bytes).trim().lines().next_back() {
        Some(line) => format!("{status}: {line}"),
        None => status.to_string(),
    })
}

fn read_answer(problem: &Problem, bytes: &[u8]) -> Result<Selection, String> {
    let answer: Answer = serde_json::from_slice(json::without_bom(bytes)).map_err(|error| error.to_string())?;
    let classes: FxHashMap<_, _> = problem.classes().map(|class| (problem.class_name(class), class)).collect();
    let nodes: FxHashMap<_, _> = problem.nodes().map(|node| (problem.node_name(node), node)).collect();
    let mut selection = Selection::new(problem).with_lower_bound(answer.lower_bound.unwrap_or(problem.floor()));
    for (class, node) in answer.choices.iter().filter_map(|(class, node)| Some((class, node.as_ref()?))) {
        let class = classes.get(class.as_str()).ok_or_else(|| format!("`{class}` is not a class"))?;
        selection.choose(*class, *nodes.get(node.as_str()).ok_or_else(|| format!("`{node}` is not a node"))?);
    }
    selection.seconds = answer.seconds.filter(|&seconds| seconds >= 0.0);
    Ok(selection)
}

//! eqopt as a pass plugin for the stock `clang-22`, `flang-22` and `opt-22`. It runs each [`Stage`] where the table
//! of rounds says.

mod flags;
mod host;

use std::collections::BTreeSet;
use std::error::Error;
use std::io::Write;
use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

use eqopt::report::Note;
use eqopt::rounds::Stage;
use eqopt::{Optimizer, Report, llvm};

use flags::Flags;
use host::{Level, Unit};

/// As much as the compiler's own thread has.
const STACK_BYTES: usize = 8 << 20;

type Failure = Box<dyn Error + Send + Sync>;

/// Runs a stage, or else all rounds as the command does, and reports on it. After `false` the caller puts the module back as it was.
fn run_guarded(unit: &Unit<'_>, stage: Option<Stage>) -> bool {
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| run(unit, stage))).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(format!("internal error: {}", text.unwrap_or("a panic")).into())
    });
    match &outcome {
        Ok(None) => {}
        Ok(Some(report)) => {
            remark(unit, report);
            let changed: BTreeSet<_> = report.changed_functions().collect();
            unit.adopt_drafts(|name| changed.contains(name));
        }
        Err(failure) => warn_once(unit, format!("eqopt left the code as it was: {failure}")),
    }
    outcome.is_ok()
}

fn run(unit: &Unit<'_>, stage: Option<Stage>) -> Result<Option<Report>, Failure> {
    let flags = Flags::read(unit.for_size)?;
    let mut rules = flags.rules.load()?;
    rules.retain_families(|family| stage.is_none_or(|stage| stage.runs(family)));
    let mut options = flags.options.load(|text| _ = std::io::stderr().write_all(text.as_bytes()))?;

    // One setting serves a whole build, so most modules lack a function that it names.
    let drafts = unit.drafts();
    if stage == Some(Stage::Loops) || !options.only_functions.is_empty() {
        let present = if stage == Some(Stage::Loops) { drafts.clone() } else { unit.module.get_functions().collect() };
        let definitions = present.into_iter().filter(|function| function.count_basic_blocks() > 0);
        let names = definitions.filter_map(|function| function.get_name().to_str().ok().map(str::to_owned));
        let symbols = options.only_functions.iter().map(|name| llvm::find_function(&unit.module, name));
        let known = symbols.filter(|symbol| !matches!(symbol, Err(eqopt::Error::UnknownName { .. })));
        let (wanted, is_any): (Vec<_>, _) = (known.collect::<Result<_, _>>()?, options.only_functions.is_empty());
        options.only_functions = names.filter(|name| is_any || wanted.contains(name)).collect();
        if options.only_functions.is_empty() {
            return Ok(None);
        }
    }
    let (mut schedules, runs_loops) = (Vec::new(), stage.is_none_or(|stage| stage.runs("loops")));
    for schedule in options.schedules.drain(..).filter(|_| runs_loops) {
        match llvm::find_function(&unit.module, &schedule.function) {
            Err(eqopt::Error::UnknownName { .. }) => {}
            Ok(symbol) if !(options.only_functions.is_empty() || options.only_functions.contains(&symbol)) => {}
            found => schedules.push(found.map(|_| schedule)?),
        }
    }
    options.schedules = schedules;
    let is_absent =
        |name: &String| matches!(llvm::find_function(&unit.module, name), Err(eqopt::Error::UnknownName { .. }));
    let runs_layout = stage.is_none_or(|stage| stage.runs("layout"));
    options.block_shapes.retain(|shape| runs_layout && !shape.kernel.as_ref().is_some_and(is_absent));
    if rules.is_empty() && options.schedules.is_empty() {
        return Ok(None);
    }

    let optimizer = Optimizer::new(&rules, options)?;
    match stage {
        Some(Stage::Globalize) => {
            unit.save_module();
            llvm::prepare(&unit.module)?;
        }
        Some(Stage::Loops) => flags.options.prepare_functions(&unit.module, &drafts)?,
        _ => {}
    }
    start_threads(flags.jobs)?;
    let save = |report: &Report| match stage {
        Some(Stage::Loops) => {}
        Some(Stage::Scalar) => unit.save_bodies(report.changed_functions()),
        _ => unit.save_module(),
    };
    let report = optimizer.run_announced(&unit.module, save)?;
    // The compiler ends soon after the last stage, whose many rules then need not be freed one by one.
    static LAST: Mutex<Option<Optimizer>> = Mutex::new(None);
    if let Ok(mut last) = LAST.lock() {
        *last = Some(optimizer);
    }
    Ok(Some(report))
}

/// Makes the compiler's thread the first of a pool, for good. Another would need its own heap, page by page.
fn start_threads(jobs: NonZeroUsize) -> Result<(), Failure> {
    if rayon::current_thread_index().is_none() {
        let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let threads = rayon::ThreadPoolBuilder::new().num_threads(jobs.min(cores).get()).stack_size(STACK_BYTES);
        std::mem::forget(threads.use_current_thread().build()?);
    }
    Ok(())
}

fn remark(unit: &Unit<'_>, report: &Report) {
    for round in &report.rounds {
        for note in &round.notes {
            unit.diagnose(if note.missed { Level::Missed } else { Level::Passed }, &round.family, note);
        }
        // The other families leave a note on each change. This one changes most functions a little, and has only a
        // figure to show for it.
        for function in round.functions.iter().filter(|function| function.changed && round.family == "scalar") {
            let mut note = Note::default();
            note.function = Some(function.name.clone());
            note.message = format!("scalar cost {:.2} -> {:.2}", function.cost_before, function.cost_after);
            unit.diagnose(Level::Analysis, &round.family, &note);
        }
    }
}

/// A wrong flag fails every stage in the same way.
fn warn_once(unit: &Unit<'_>, message: String) {
    static GIVEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if GIVEN.lock().is_ok_and(|mut given| given.insert(message.clone())) {
        let mut note = Note::default();
        note.message = message;
        unit.diagnose(Level::Warning, "", &note);
    }
}

//! The rule families, behind one trait and one list.

mod enqueue;
mod globalize;
mod lds;
mod loops;
pub mod scalar;

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use rayon::prelude::*;

use crate::Options;
use crate::capture::RoundRecorder;
use crate::cost::Costs;
use crate::error::Error;
use crate::explain::Scribe;
use crate::ir::{FuncId, Function, Module};
use crate::llvm::Rehearsal;
use crate::prove::Verdict;
use crate::report::{FunctionReport, Note, Round};
use crate::rules::{Fault, Rule};

pub use globalize::undecided;

/// The families, each without rules.
pub fn all() -> Vec<Box<dyn Family>> {
    vec![
        // One family a line.
        Box::new(enqueue::Enqueue::new()),
        Box::new(globalize::Globalize::new()),
        Box::new(lds::Lds::new()),
        Box::new(scalar::Scalar::default()),
        Box::new(loops::LoopFamily::new()),
    ]
}

/// The order of the rounds. A family that runs again sees only the functions that changed since.
pub const ROUNDS: &[&str] = &["enqueue", "globalize", "loops", "scalar", "lds", "scalar"];

/// A kind of choice that rules offer. Rust supplies its facts, guards, costs and lowering, and never
/// asks for a rule by name.
pub trait Family: Any + Send + Sync {
    fn name(&self) -> &'static str;

    /// A rule is this family's if its left side starts with one of these.
    fn operators(&self) -> Vec<&'static str>;

    fn add_rule(&mut self, rule: &Rule) -> Result<(), Fault>;

    /// Decides whether a rule is true, with a budget of solver steps for each question.
    fn prove(&self, _rule: &Rule, _steps: u32) -> Result<Verdict, Error> {
        Ok(Verdict::RestsOnGuards)
    }

    /// Lifts, saturates, extracts and lowers. Not called for a family without rules.
    fn run(&self, module: &mut Module, context: &Context<'_>) -> Result<Round, Error>;
}

/// What a round is given beside the module.
pub struct Context<'a> {
    pub options: &'a Options,
    pub costs: &'a Costs,
    /// The functions as this family last left them; empty in its first round.
    pub settled: &'a [Arc<Function>],
    /// If set, it is shown every graph that is extracted from.
    pub recorder: Option<RoundRecorder<'a>>,
    /// The input, if LLVM's own passes will make some of the same choices after us.
    pub rehearsal: Option<&'a Rehearsal>,
    /// The functions that this round must leave as they are, in module order: see [`undecided`].
    pub reserved: &'a [FuncId],
}

/// The result of a round's work on one function.
pub struct Outcome {
    /// The new body, if it changed.
    pub function: Option<Function>,
    pub report: FunctionReport,
    pub notes: Vec<Note>,
}

impl Context<'_> {
    /// Whether this round may optimize a definition.
    pub fn selects(&self, module: &Module, id: FuncId) -> bool {
        let (function, only) = (&module.functions[id], &self.options.only_functions);
        !function.is_optnone()
            && !module.awaits_gcov
            && self.reserved.binary_search(&id).is_err()
            && (only.is_empty() || only.contains(&function.name))
            && module.has_changed(id, self.settled)
    }

    /// Set if a function is being explained.
    pub fn scribe(&self) -> Option<&Scribe<'_>> {
        self.recorder?.recorder.scribe
    }

    /// Set if `function` is being explained.
    pub fn scribe_for(&self, function: &Function) -> Option<&Scribe<'_>> {
        self.scribe().filter(|scribe| scribe.function == function.name)
    }

    /// For [`Budget::rewrites`](crate::egraph::Budget::rewrites).
    pub fn max_rewrites(&self) -> usize {
        self.options.max_rewrites.unwrap_or(usize::MAX)
    }

    /// Runs `optimize` on each selected function in parallel, then installs the results in module order.
    /// It returns `None` for a function with nothing to lift.
    pub fn each_function(
        &self,
        module: &mut Module,
        optimize: impl Fn(&Module, &Function) -> Result<Option<Outcome>, Error> + Sync,
    ) -> Result<Round, Error> {
        let mut ids: Vec<FuncId> =
            module.definitions().map(|(id, _)| id).filter(|&id| self.selects(module, id)).collect();
        // Largest first, so that no thread is left alone with a big function at the end.
        ids.sort_by_key(|&id| std::cmp::Reverse(module[id].insts.len()));
        let (done, count) = (AtomicUsize::new(0), ids.len());
        let timed = |id: FuncId| {
            let start = Instant::now();
            let outcome = optimize(module, &module[id]);
            self.options.progress.iter().for_each(|tell| tell(done.fetch_add(1, Ordering::Relaxed) + 1, count));
            (id, outcome, milliseconds_since(start))
        };
        let mut results: Vec<_> = ids.into_iter().par_bridge().map(timed).collect();
        results.sort_by_key(|&(id, ..)| id);
        let mut round = Round::default();
        for (id, outcome, ms) in results {
            let Some(Outcome { function, report, notes }) = outcome? else { continue };
            round.functions.push(FunctionReport { changed: function.is_some(), ms, ..report });
            round.notes.extend(notes);
            if let Some(function) = function {
                module.functions[id] = Arc::new(function);
            }
        }
        Ok(round)
    }
}

pub fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

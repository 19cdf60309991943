//! What a round is given beside the module, and its work on each function.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use egg::{Analysis, Id, Language};
use rayon::prelude::*;

use super::extraction::Extracted;
use super::fault;
use super::graph::Graph;
use super::observer::{CapturedGraph, Observer, Subject};
use super::options::Options;
use super::trace::GraphTrace;
use crate::cost::Costs;
use crate::error::Error;
use crate::ir::{FuncId, Function, InstId, Module, Requests, Value};
use crate::llvm::Rehearsal;
use crate::report::{FunctionReport, Note, Round};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub options: &'a Options,
    pub costs: &'a Costs,
    pub family: &'static str,
    /// The round's place in the report.
    pub round: usize,
    pub observer: &'a dyn Observer,
    /// The functions as this family last left them; empty in its first round.
    pub settled: &'a [Arc<Function>],
    /// The input, if LLVM's own passes will make some of the same choices after us.
    pub rehearsal: Option<&'a Rehearsal>,
    /// The functions that this round must leave as they are, in module order.
    pub reserved: &'a [FuncId],
    pub offers: &'a [Offer],
}

/// What a user's candidate adds to the graph of a function.
pub struct Offer {
    pub id: FuncId,
    /// The function with further pure instructions, from `first` on. Each comes after its operands.
    pub function: Function,
    pub first: InstId,
    /// Each value with one that is proved to refine it.
    pub edges: Vec<(Value, Value)>,
}

/// The result of a round's work on one function.
pub struct Outcome {
    /// The new body, if it changed.
    pub function: Option<Function>,
    pub report: FunctionReport,
    pub notes: Vec<Note>,
}

/// A function's new body, with the symbols that it wants.
type Edit = (FuncId, Function, Requests);

impl<'a> Context<'a> {
    /// For a first round that nobody watches.
    pub fn new(options: &'a Options, costs: &'a Costs, family: &'static str) -> Self {
        Self {
            options,
            costs,
            family,
            round: 0,
            observer: &(),
            settled: &[],
            rehearsal: None,
            reserved: &[],
            offers: &[],
        }
    }

    /// Whether this round may optimize a definition.
    pub fn selects(&self, module: &Module, id: FuncId) -> bool {
        let (function, only) = (&module.functions[id], &self.options.only_functions);
        !function.is_optnone()
            && !module.awaits_gcov
            && self.reserved.binary_search(&id).is_err()
            && (only.is_empty() || only.contains(&function.name))
            && module.has_changed(id, self.settled)
    }

    /// For [`Budget::rewrites`](super::graph::Budget::rewrites).
    pub fn max_rewrites(&self) -> usize {
        self.options.max_rewrites.unwrap_or(usize::MAX)
    }

    /// Set if one of `functions` is being explained.
    pub fn subject_among(&self, functions: &[&str]) -> Option<&'a Subject> {
        self.observer.subject().filter(|subject| functions.contains(&subject.function.as_str()))
    }

    /// Whether the observer has a use for a graph that decides about `functions`.
    pub fn is_observed(&self, functions: &[&str]) -> bool {
        self.subject_among(functions).is_some() || self.observer.wants(functions)
    }

    /// Shows such a graph to the observer. A family may give up before it has `extracted`.
    pub fn show<L: Language, N: Analysis<L>>(
        &self,
        functions: &[&str],
        graph: &Graph<L, N>,
        extracted: Option<&Extracted<'_, L, N>>,
        label: &dyn Fn(Id, &L) -> String,
    ) {
        let Self { family, round, observer, .. } = *self;
        if let Some(trace) = GraphTrace::new(graph, extracted, label) {
            observer.traced(GraphTrace { family, round, ..trace });
        }
        if let Some(extracted) = extracted.filter(|_| observer.wants(functions)) {
            let mut functions: Vec<_> = functions.iter().map(|&name| name.to_owned()).collect();
            functions.sort_unstable();
            functions.dedup();
            let (graph, chosen, input) = (extracted.labelled(label), extracted.solution.clone(), extracted.input());
            observer.captured(CapturedGraph { family, round, functions, graph, chosen, input });
        }
    }

    /// Runs `optimize` on each selected function in parallel, then installs the results in module order, with
    /// the symbols that they requested. It returns `None` for a function with nothing to lift.
    pub fn each_function(
        &self,
        module: &mut Module,
        optimize: impl Fn(&Module, &Function, &mut Requests) -> Result<Option<Outcome>, Error> + Sync,
    ) -> Result<Round, Error> {
        let (round, edits) = self.run_jobs(module, |id, requests| optimize(module, &module[id], requests))?;
        module.install(edits);
        Ok(round)
    }

    /// The same, but it leaves the edits for [`Module::install`]. So jobs can share what borrows from the module.
    pub fn run_jobs(
        &self,
        module: &Module,
        optimize: impl Fn(FuncId, &mut Requests) -> Result<Option<Outcome>, Error> + Sync,
    ) -> Result<(Round, Vec<Edit>), Error> {
        let mut ids: Vec<FuncId> =
            module.definitions().map(|(id, _)| id).filter(|&id| self.selects(module, id)).collect();
        // Largest first, so that no thread is left alone with a big function at the end.
        ids.sort_by_key(|&id| std::cmp::Reverse(module[id].insts.len()));
        let (done, count) = (AtomicUsize::new(0), ids.len());
        let job = |id: FuncId| {
            let (start, function, mut requests) = (Instant::now(), &module[id], Requests::new(module));
            let place = format_args!("function `{}`", function.name);
            let outcome = fault::within(place, || optimize(id, &mut requests));
            if let Some(progress) = &self.options.progress {
                progress(done.fetch_add(1, Ordering::Relaxed) + 1, count);
            }
            (id, outcome, requests, start.elapsed())
        };
        let mut results: Vec<_> = ids.into_iter().par_bridge().map(job).collect();
        results.sort_by_key(|&(id, ..)| id);
        let (mut round, mut edits) = (Round::default(), Vec::new());
        for (id, outcome, requests, time) in results {
            let Some(Outcome { function, report, notes }) = outcome? else { continue };
            round.functions.push(FunctionReport {
                changed: function.is_some(),
                ms: time.as_secs_f64() * 1e3,
                ..report
            });
            round.notes.extend(notes);
            edits.extend(function.map(|function| (id, function, requests)));
        }
        Ok((round, edits))
    }
}

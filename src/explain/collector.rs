//! Collecting the traces of one function's graphs.

use std::sync::{Mutex, MutexGuard, PoisonError};

use egg::Id;

use crate::engine::observer::{Observer, Subject};
use crate::engine::trace::{GraphTrace, Nest};

pub struct TraceCollector {
    pub subject: Subject,
    traces: Mutex<Vec<GraphTrace>>,
    nests: Mutex<Vec<Nest>>,
}

impl TraceCollector {
    pub fn new(subject: Subject) -> Self {
        Self { subject, traces: Mutex::default(), nests: Mutex::default() }
    }

    pub fn traces(&self) -> MutexGuard<'_, Vec<GraphTrace>> {
        self.traces.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn nests(&self) -> MutexGuard<'_, Vec<Nest>> {
        self.nests.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for TraceCollector {
    fn subject(&self) -> Option<&Subject> {
        Some(&self.subject)
    }

    fn traced(&self, trace: GraphTrace) {
        self.traces().push(trace);
    }

    fn described(&self, nest: Nest) {
        self.nests().push(nest);
    }

    fn dismissed(&self, round: usize, reason: &str, is_kept: &dyn Fn(Id) -> bool) {
        if let Some(trace) = self.traces().last_mut().filter(|trace| trace.round == round) {
            trace.dismiss(reason, is_kept);
        }
    }

    fn settled(&self, round: usize, parts: Vec<usize>, refusal: Option<&str>) {
        let mut traces = self.traces();
        let Some((last, earlier)) = traces.split_last_mut() else { return };
        // These parts had no graph.
        if last.round != round || !last.parts.is_empty() {
            return;
        }
        if let Some(reason) = refusal {
            last.dismiss(reason, |_| true);
        } else {
            for trace in earlier.iter_mut().filter(|trace| trace.parts.iter().any(|part| parts.contains(part))) {
                trace.dismiss("it does better together with its neighbours", |_| true);
            }
        }
        last.parts = parts;
    }
}

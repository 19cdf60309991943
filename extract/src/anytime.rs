//! Going on for as long as the user likes.
//!
//! The search proceeds in rounds. In each, every worker of every open part gets a slice of steps and a copy of what is
//! known. Their findings are merged in a fixed order, so it does not matter which thread ran which.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use crate::budget::Meter;
use crate::local::LocalSearch;
use crate::progress::{Progress, Worker};
use crate::relaxation::Relaxation;
use crate::search::default_steps;
use crate::session::Session;
use crate::{Budget, ExtractError, Extractor, Milestone, Problem, Selection, path_bound};

/// The steps of a round for one share of the work, over all parts. A step limit is spread over several rounds at least.
const SLICE_STEPS: usize = 4_000_000;
const MIN_SLICES: usize = 32;
/// The shares of branching, of the relaxation, and of each local search.
const SHARES: [usize; 3] = [1, 4, 2];
const MIN_LOCAL_SEARCHES: usize = 2;

/// [`Search`](crate::Search) under a [`Budget`]. It returns early if it proves its answer optimal.
///
/// Beside branching, it anneals and recombines answers, and raises the bound by a linear relaxation.
///
/// ```
/// use std::time::Duration;
/// use eqopt_extract::{Budget, Search};
///
/// let patient = Search.within(Budget::of_time(Duration::from_secs(10)));
/// let repeatable = Search.within(Budget::of_steps(1_000_000_000));
/// ```
#[derive(Clone, Debug)]
pub struct Anytime {
    pub(crate) budget: Budget,
}

impl Extractor for Anytime {
    fn name(&self) -> &str {
        "search"
    }

    fn extract(&self, problem: &Problem) -> Result<Selection, ExtractError> {
        search_with(problem, &self.budget, |_, _| Ok(()))
    }
}

/// Runs `interlude` between the default search and the rounds.
pub(crate) fn search_with(
    problem: &Problem,
    budget: &Budget,
    interlude: impl FnOnce(&mut Session<'_>, &mut Meter<'_>) -> Result<(), ExtractError>,
) -> Result<Selection, ExtractError> {
    let (start, mut meter, mut history) = (Instant::now(), budget.meter(), Vec::<Milestone>::new());
    let least = path_bound(problem);
    let mut record = |session: &Session<'_>| {
        let (cost, lower_bound) = (session.cost(), session.lower_bound().max(least).min(session.cost()));
        if history.last().is_none_or(|last| cost < last.cost || lower_bound > last.lower_bound) {
            history.push(Milestone { seconds: start.elapsed().as_secs_f64(), cost, lower_bound });
        }
    };
    let mut session = meter.lend(default_steps(problem), |meter| Session::start(problem, meter))?;
    record(&session);
    interlude(&mut session, &mut meter)?;
    record(&session);
    improve(&mut session, budget, &mut meter, &mut record)?;
    let lower_bound = history.last().map_or(least, |last| last.lower_bound);
    Ok(session.finish().with_lower_bound(lower_bound).with_history(history))
}

/// One worker's turn in a round.
struct Job<'a> {
    part: usize,
    problem: &'a Problem,
    worker: &'a mut dyn Worker,
    progress: Progress,
    meter: Meter<'a>,
    outcome: Result<(), ExtractError>,
}

/// Runs rounds until all parts are solved or the meter is spent, and calls `record` after each.
pub(crate) fn improve(
    session: &mut Session<'_>,
    budget: &Budget,
    meter: &mut Meter<'_>,
    mut record: impl FnMut(&Session<'_>),
) -> Result<(), ExtractError> {
    // Without a clock, the answer must not depend on the threads.
    let spare_threads = budget.time.map_or(0, |_| 2 * budget.threads.get().saturating_sub(2));
    let searches = MIN_LOCAL_SEARCHES.max(spare_threads);
    let slice = (meter.steps() / MIN_SLICES).clamp(1, SLICE_STEPS);
    while !meter.is_spent() {
        let mut open = Vec::from_iter(session.open_parts());
        let nodes: usize = open.iter().map(|(problem, _)| problem.node_count()).sum();
        let (mut jobs, mut before) = (Vec::new(), Vec::new());
        for (part, (problem, state)) in open.iter_mut().enumerate() {
            if state.workers.len() == 1 {
                state.workers.push(Box::new(Relaxation::new(problem)));
                state.workers.extend((0..searches).map(|seed| Box::new(LocalSearch::new(seed as u64)) as _));
            }
            before.push(state.progress.clone());
            for (index, worker) in state.workers.iter_mut().enumerate() {
                let steps = (slice * problem.node_count()).div_ceil(nodes) * SHARES[index.min(SHARES.len() - 1)];
                let (progress, meter) = (state.progress.clone(), meter.split_off(steps));
                jobs.push(Job { part, problem, worker: &mut **worker, progress, meter, outcome: Ok(()) });
            }
        }
        if jobs.is_empty() {
            break;
        }
        run_all(&mut jobs, budget.threads.get());
        let findings = Vec::from_iter(jobs.into_iter().map(|job| job.outcome.map(|()| (job.part, job.progress))));
        for finding in findings {
            let (part, progress) = finding?;
            open[part].1.progress.merge(&before[part], progress);
        }
        meter.look();
        record(session);
    }
    Ok(())
}

/// Not on rayon's pool, where a thread that waits may take up another graph's search, and so miss its own deadline.
fn run_all(jobs: &mut [Job<'_>], threads: usize) {
    let helpers = threads.min(jobs.len()) - 1;
    let mut longest_first = Vec::from_iter(jobs);
    longest_first.sort_by_key(|job| std::cmp::Reverse(job.meter.steps()));
    let queue = Mutex::new(longest_first.into_iter());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || {
        while let Some(job) = next() {
            job.meter.look();
            if !job.meter.is_spent() {
                job.outcome = job.worker.work(job.problem, &mut job.progress, &mut job.meter);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..helpers {
            // If a thread cannot be had, the others do its work.
            _ = std::thread::Builder::new().spawn_scoped(scope, drain);
        }
        drain();
    });
}

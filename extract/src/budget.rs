//! How long a search may go on.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// The steps between two looks at the clock.
const STEPS_PER_LOOK: usize = 1 << 14;

/// The limits on one extraction. Whichever is reached first ends it. Start from [`Budget::default`], which has none.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Budget {
    /// A step takes a few nanoseconds. Under this limit alone, the answer depends on neither machine nor threads.
    pub steps: Option<usize>,
    /// Wall time.
    pub time: Option<Duration>,
    /// How many threads the search may use. By default one.
    pub threads: NonZeroUsize,
    /// Once this is set, from any thread, the extractor returns the best that it has.
    pub interrupt: Arc<AtomicBool>,
}

impl Default for Budget {
    fn default() -> Self {
        Self { steps: None, time: None, threads: NonZeroUsize::MIN, interrupt: Arc::default() }
    }
}

impl Budget {
    /// A limit on steps alone.
    pub fn of_steps(steps: usize) -> Self {
        Self { steps: Some(steps), ..Self::default() }
    }

    /// A limit on wall time alone.
    pub fn of_time(time: Duration) -> Self {
        Self { time: Some(time), ..Self::default() }
    }

    /// The time limit, for an extractor that needs one.
    pub(crate) fn time_or_default(&self) -> Duration {
        self.time.unwrap_or(Duration::from_secs(10))
    }

    /// Starts the clock.
    pub(crate) fn meter(&self) -> Meter<'_> {
        let steps = self.steps.unwrap_or(usize::MAX);
        let deadline = self.time.and_then(|time| Instant::now().checked_add(time));
        let mut meter = Meter { deadline, interrupt: Some(&self.interrupt), ..Meter::new(steps) };
        meter.look();
        meter
    }
}

/// What is left of a budget.
#[derive(Clone)]
pub(crate) struct Meter<'a> {
    steps: usize,
    deadline: Option<Instant>,
    interrupt: Option<&'a AtomicBool>,
    since_look: usize,
    is_late: bool,
}

impl Meter<'_> {
    pub fn new(steps: usize) -> Self {
        Self { steps, deadline: None, interrupt: None, since_look: 0, is_late: false }
    }

    pub fn steps(&self) -> usize {
        self.steps
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()))
    }

    pub fn is_spent(&self) -> bool {
        self.steps == 0 || self.is_late
    }

    /// Whether the time is up. Unlike spent steps, that is a reason to drop work half done.
    pub fn is_late(&self) -> bool {
        self.is_late
    }

    pub fn spend(&mut self, steps: usize) {
        self.steps = self.steps.saturating_sub(steps);
        self.since_look += steps;
        if self.since_look >= STEPS_PER_LOOK {
            self.look();
        }
    }

    /// A meter with the same deadline, and steps of its own.
    pub fn beside(&self, steps: usize) -> Self {
        Self { steps, ..self.clone() }
    }

    /// Moves up to `steps` to such a meter.
    pub fn split_off(&mut self, steps: usize) -> Self {
        let steps = steps.min(self.steps);
        self.steps -= steps;
        self.beside(steps)
    }

    /// Runs `work` on at most `steps`.
    pub fn lend<T>(&mut self, steps: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut part = self.split_off(steps);
        let result = work(&mut part);
        self.steps += part.steps;
        self.look();
        result
    }

    pub fn look(&mut self) {
        self.since_look = 0;
        self.is_late = self.time_left().is_zero() || self.interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed));
    }
}

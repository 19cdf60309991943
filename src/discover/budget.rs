//! Counting work, and stopping early.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use crate::Error;

/// The work that [`Limits`] allow by default: about five minutes on one core.
pub const DEFAULT_STEPS: u64 = 300_000;
/// Work is counted in units of about one computed form. A step is this many.
pub const STEP: usize = 5_000;

/// When a discovery stops before it has examined every expression. What is proved by then is kept.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The work to do, in steps of roughly a millisecond on one core. They are checked between batches of expressions,
    /// so the same number gives the same rules on any machine and any number of threads.
    pub steps: u64,
    /// How long the run may take. The rules then depend on the machine.
    pub time: Option<Duration>,
    /// Set this from a callback, another thread or a signal handler, and the run ends with the questions under way.
    pub stop: Arc<AtomicBool>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { steps: DEFAULT_STEPS, time: None, stop: Arc::default() }
    }
}

/// Why work ended before it was done.
pub enum Halt {
    Stopped,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub struct Budget {
    steps: u64,
    work: AtomicU64,
    deadline: Option<Instant>,
    stop: Arc<AtomicBool>,
}

impl Budget {
    /// The clock starts now.
    pub fn new(limits: &Limits) -> Self {
        let deadline = limits.time.and_then(|time| Instant::now().checked_add(time));
        Self { steps: limits.steps, work: AtomicU64::new(0), deadline, stop: limits.stop.clone() }
    }

    pub fn count(&self, work: usize) {
        self.work.fetch_add(work as u64, Relaxed);
    }

    /// Counts `work`, and fails once a stop is asked for or the time is up.
    pub fn spend(&self, work: usize) -> Result<(), Halt> {
        self.count(work);
        let is_late = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        if is_late || self.is_interrupted() { Err(Halt::Stopped) } else { Ok(()) }
    }

    /// Fails if the steps are spent. Ask only while no thread is working, so that the answer is always the same.
    pub fn require_steps(&self) -> Result<(), Halt> {
        if self.steps_spent() < self.steps { self.spend(0) } else { Err(Halt::Stopped) }
    }

    pub fn steps_spent(&self) -> u64 {
        self.work.load(Relaxed) / STEP as u64
    }

    pub fn is_interrupted(&self) -> bool {
        self.stop.load(Relaxed)
    }
}

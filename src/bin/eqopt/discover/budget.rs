//! Counting work, and stopping early.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use eqopt::Error;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// The status with which a shell reports Ctrl-C.
pub const INTERRUPTED: u8 = 130;
/// Work is counted in units of about one computed form. A step is this many.
pub const STEP: usize = 5_000;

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
    interrupted: Arc<AtomicBool>,
}

impl Budget {
    pub fn new(steps: u64, time: Option<Duration>) -> Self {
        let deadline = time.and_then(|time| Instant::now().checked_add(time));
        Self { steps, work: AtomicU64::new(0), deadline, interrupted: Arc::default() }
    }

    /// From now on a first signal asks for a stop, and a second ends the process.
    pub fn catch_signals(&self) -> Result<(), Error> {
        let catch = |signal| {
            flag::register_conditional_shutdown(signal, INTERRUPTED.into(), self.interrupted.clone())?;
            flag::register(signal, self.interrupted.clone()).map(drop)
        };
        [SIGINT, SIGTERM].into_iter().try_for_each(catch).map_err(|error| Error::Internal(error.to_string()))
    }

    pub fn count(&self, work: usize) {
        self.work.fetch_add(work as u64, Relaxed);
    }

    /// Counts `work`, and fails after a signal or the deadline.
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
        self.interrupted.load(Relaxed)
    }
}

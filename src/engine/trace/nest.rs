//! What became of a loop nest, in the source's words.

use crate::engine::forced::ForcedSchedule;
use crate::report::Note;

/// One loop nest of a function. Its `Display` is its section of `eqopt explain`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Nest {
    /// What a [`ForcedSchedule`] calls it, as in `gemm:1`.
    pub name: String,
    /// What was done to it, or why nothing was.
    pub note: Note,
    /// Its own schedule, if it was recognised.
    pub original: Option<Proposal>,
    /// The schedule that was forced, or else the cheapest that the search found, unless that is its own.
    pub best: Option<Proposal>,
    /// The first few forms that dependences forbade, each with the dependence.
    pub forbidden: Vec<String>,
}

/// A schedule of a nest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proposal {
    /// As pseudo-C.
    pub code: String,
    /// What forces it.
    pub schedule: ForcedSchedule,
    /// What the cost model expects of it.
    pub estimate: Estimate,
}

/// The parts of a schedule's cost, for one run of the nest at the sizes that the cost model assumes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Estimate {
    /// The cycles that the core is busy.
    pub cycles: f64,
    /// The cycles that it waits for cache misses.
    pub misses: f64,
    /// The size of the code, in instructions.
    pub size: f64,
    /// The sum of these, as the cost model weighs them.
    pub cost: f64,
}

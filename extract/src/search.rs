//! The default extractor: a greedy start, then reduction, then branch and bound under a step budget.

use crate::anytime::improve;
use crate::budget::Meter;
use crate::session::Session;
use crate::{Anytime, Budget, ExtractError, Extractor, Problem, Selection};

/// The steps for any problem, for each of its nodes, and at most. One takes a few nanoseconds.
const BASE_STEPS: usize = 1_000_000;
const STEPS_PER_NODE: usize = 1_000;
const MAX_STEPS: usize = 100_000_000;
/// Branching alone does little with negative costs, so those get up to this many more, for the other methods.
const MAX_REWARD_STEPS: usize = 20_000_000;

/// Usually finds the lowest DAG cost and proves it, in a small multiple of [`Greedy`]'s time.
///
/// It is never dearer than [`Greedy`], and keeps that answer on a tie. Its budget counts steps, so the
/// answer does not depend on the machine.
///
/// [`Greedy`]: crate::Greedy
#[derive(Clone, Copy, Debug, Default)]
pub struct Search;

impl Search {
    /// The same search under a budget of your own. On what stays open, it goes on with further methods.
    pub fn within(self, budget: Budget) -> Anytime {
        Anytime { budget }
    }
}

impl Extractor for Search {
    fn name(&self) -> &str {
        "search"
    }

    fn extract(&self, problem: &Problem) -> Result<Selection, ExtractError> {
        search(problem, &mut Meter::new(usize::MAX))
    }
}

/// [`Search`], which heeds the interrupt of a budget without limits.
pub(crate) struct Interruptible(pub Budget);

impl Extractor for Interruptible {
    fn name(&self) -> &str {
        Search.name()
    }

    fn extract(&self, problem: &Problem) -> Result<Selection, ExtractError> {
        search(problem, &mut self.0.meter())
    }
}

fn search(problem: &Problem, meter: &mut Meter<'_>) -> Result<Selection, ExtractError> {
    let steps = default_steps(problem);
    let mut session = meter.lend(steps, |meter| Session::start(problem, meter))?;
    if problem.has_rewards() {
        let steps = (4 * steps).min(MAX_REWARD_STEPS);
        meter.lend(steps, |meter| improve(&mut session, &Budget::default(), meter, |_| ()))?;
    }
    Ok(session.finish())
}

pub(crate) fn default_steps(problem: &Problem) -> usize {
    (BASE_STEPS + STEPS_PER_NODE * problem.node_count()).min(MAX_STEPS)
}

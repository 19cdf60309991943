//! How long an extractor may search, as arguments.

use std::num::NonZeroUsize;
use std::time::Duration;

use eqopt::extract::Budget;

use crate::seconds;

/// More threads than this only cost memory.
const MAX_THREADS: usize = 256;

#[derive(clap::Args)]
pub struct BudgetArgs {
    /// Let `search` go on for this long on each graph; also the limit of `exact` and of programs [default for those: 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds::parse)]
    time_limit: Option<Duration>,
    /// Let `search` go on for this many steps, with the same answer on any machine; a billion take some seconds
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
}

impl BudgetArgs {
    pub fn on(&self, threads: NonZeroUsize) -> Budget {
        let mut budget = Budget::default();
        (budget.time, budget.steps) = (self.time_limit, self.steps);
        budget.threads = NonZeroUsize::new(MAX_THREADS).map_or(threads, |most| threads.min(most));
        budget
    }
}

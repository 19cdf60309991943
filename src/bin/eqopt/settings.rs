//! The flags that several commands share.

use std::num::NonZeroUsize;

use eqopt::{CostModel, Error, RuleSet};

#[derive(clap::Args)]
pub struct RuleArgs {
    /// Families, files and folders, comma-separated; also `default` and `none`
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "default")]
    rules: Vec<String>,
    /// Leave these rules out
    #[arg(long, value_name = "RULE,...", value_delimiter = ',')]
    without: Vec<String>,
}

impl RuleArgs {
    pub fn load(&self) -> Result<RuleSet, Error> {
        let mut rules = RuleSet::select(&self.rules)?;
        let unwanted: std::collections::BTreeSet<_> = self.without.iter().collect();
        for name in unwanted {
            rules.remove(name)?;
        }
        Ok(rules)
    }
}

#[derive(clap::Args)]
pub struct CostArgs {
    /// What to minimise
    #[arg(long, value_name = "speed|size|FILE", default_value = "speed")]
    cost: String,
    /// Price for this processor or target rather than the module's own
    #[arg(long, value_name = "CPU")]
    pub mcpu: Option<String>,
}

impl CostArgs {
    pub fn load(&self) -> Result<CostModel, Error> {
        cost_model(&self.cost)
    }
}

pub fn cost_model(name: &str) -> Result<CostModel, Error> {
    match name {
        "speed" => Ok(CostModel::speed()),
        "size" => Ok(CostModel::size()),
        path => CostModel::from_file(path),
    }
}

#[derive(clap::Args)]
pub struct JobArgs {
    /// The number of threads [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl JobArgs {
    pub fn start_threads(&self) -> Result<(), Error> {
        /// As much as a main thread has, since workers may run LLVM's reader.
        const STACK_BYTES: usize = 8 << 20;
        // Threads beyond a few for each core only cost memory.
        let most = std::thread::available_parallelism().map_or(1, NonZeroUsize::get) * 8;
        let threads = rayon::ThreadPoolBuilder::new().num_threads(self.jobs.map_or(0, |jobs| jobs.get().min(most)));
        threads.stack_size(STACK_BYTES).build_global().map_err(|error| Error::Internal(error.to_string()))
    }
}

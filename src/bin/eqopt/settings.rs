//! The flags that several commands share.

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
        match self.cost.as_str() {
            "speed" => Ok(CostModel::speed()),
            "size" => Ok(CostModel::size()),
            path => CostModel::from_file(path),
        }
    }
}

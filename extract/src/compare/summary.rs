//! A comparison summed up by suite.

use indexmap::IndexMap;

use super::{Comparison, Row, Setting};

/// One extractor's results on one suite, under one setting.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The suite, or `None` for all together.
    pub suite: Option<String>,
    /// See [`Case::setting`].
    pub setting: Option<Setting>,
    /// The extractor's name.
    pub extractor: String,
    /// How many graphs it answered.
    pub graphs: usize,
    /// On how many it failed.
    pub failed: usize,
    /// The sum of the inputs' costs, if all are known.
    pub input_cost: Option<f64>,
    /// The sum of its DAG costs.
    pub dag_cost: f64,
    /// The geometric mean of [`Row::ratio`].
    pub mean_ratio: Option<f64>,
    /// The mean of [`Row::gap`].
    pub mean_gap: Option<f64>,
    /// On how many graphs no other was cheaper.
    pub best: usize,
    /// On how many its bound met its cost.
    pub optimal: usize,
    /// The sum of its times.
    pub ms: f64,
}

impl Comparison {
    /// By suite, setting and extractor; then, if there are several suites, for all of them together.
    pub fn summary(&self) -> Vec<Summary> {
        let entries = self.entries();
        let several = entries.iter().any(|entry| entry.suite != entries[0].suite);
        let by_suite = entries.iter().map(|entry| (Some(entry.suite), entry));
        let together = entries.iter().filter(|_| several).map(|entry| (None, entry));
        let mut groups: IndexMap<_, Vec<Option<&Row>>> = IndexMap::new();
        for (suite, entry) in by_suite.chain(together) {
            groups.entry((suite, entry.setting, entry.extractor)).or_default().push(entry.outcome.ok());
        }
        groups.sort_by(|a, _, b, _| (a.0.is_none(), a.0).cmp(&(b.0.is_none(), b.0)));
        let summaries = groups.into_iter().map(|((suite, setting, extractor), outcomes)| {
            let rows = Vec::from_iter(outcomes.iter().flatten());
            Summary {
                suite: suite.map(str::to_owned),
                setting: setting.cloned(),
                extractor: extractor.to_owned(),
                graphs: rows.len(),
                failed: outcomes.len() - rows.len(),
                input_cost: rows.iter().map(|row| row.input_cost).sum::<Option<_>>().filter(|_| !rows.is_empty()),
                dag_cost: rows.iter().fold(0.0, |sum, row| sum + row.dag_cost),
                mean_ratio: mean(rows.iter().filter_map(|row| row.ratio()).map(f64::ln)).map(f64::exp),
                mean_gap: mean(rows.iter().map(|row| row.gap)),
                best: rows.iter().filter(|row| row.is_best()).count(),
                optimal: rows.iter().filter(|row| row.optimal).count(),
                ms: rows.iter().fold(0.0, |sum, row| sum + row.ms),
            }
        });
        summaries.collect()
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

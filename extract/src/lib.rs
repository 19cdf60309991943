//! Extraction: choosing one node for each needed class of an e-graph, without a cycle.
//!
//! *Tree cost* pays for a value at each of its uses and is easy to minimise. *DAG cost* pays for
//! it once, as SSA code does, and is NP-hard to minimise. [`Search`] usually finds that minimum and
//! proves it, and otherwise says how far off it can be.
//!
//! | To | Use |
//! |---|---|
//! | Extract from an `egg::EGraph` | `EggGraph` |
//! | Extract from egraph-serialize JSON, as egglog writes it | [`LabelledGraph`], [`Term`] |
//! | Search for longer, or on several threads | [`Search::within`] |
//! | Check an answer from elsewhere | [`check`] |
//! | Run extractors side by side, other programs too | [`compare`], [`External`] |
//!
//! Underneath, a [`Problem`] is only classes, costs and children:
//!
//! ```
//! use eqopt_extract::{ClassId, Greedy, Problem, Tree, solve};
//!
//! let [product, doubled] = [0, 1].map(ClassId::new);
//! let mut builder = Problem::builder(2);
//! builder.add_node(product, 3.0, []);
//! let from_scratch = builder.add_node(doubled, 3.5, []);
//! let from_product = builder.add_node(doubled, 1.0, [product]);
//! builder.add_root(product);
//! builder.add_root(doubled);
//! let problem = builder.build()?;
//!
//! assert_eq!(solve(&Tree, &problem)?.choice(doubled), Some(from_scratch));
//! assert_eq!(solve(&Greedy, &problem)?.choice(doubled), Some(from_product));
//! # Ok::<(), eqopt_extract::ExtractError>(())
//! ```

mod acyclic;
mod anytime;
mod bound;
mod branch;
mod budget;
mod check;
pub mod compare;
mod counted;
mod dot;
#[cfg(feature = "egg")]
mod egg_graph;
mod enumerate;
mod error;
mod exact;
mod external;
mod greedy;
mod json;
mod labelled;
mod local;
mod names;
mod problem;
mod progress;
mod reduce;
mod relaxation;
mod search;
mod selection;
mod session;
mod term;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::Arc;

pub use anytime::Anytime;
pub use bound::path_bound;
pub use budget::Budget;
pub use check::{Solution, check};
#[cfg(feature = "egg")]
pub use egg_graph::{EggGraph, EggTerm};
pub use error::ExtractError;
pub use exact::Exact;
pub use external::External;
pub use greedy::Greedy;
pub use json::JsonError;
pub use labelled::LabelledGraph;
pub use problem::{ClassId, NodeId, Problem, ProblemBuilder};
pub use search::Search;
pub use selection::{Milestone, Selection};
pub use term::Term;
pub use tree::Tree;

/// Sums of costs that differ by less than this share may differ only by rounding.
const ROUNDING: f64 = 1e-12;

/// An extraction algorithm. Run it with [`solve`], which checks its answer.
pub trait Extractor: Send + Sync {
    /// The name shown in reports and accepted on the command line.
    fn name(&self) -> &str;

    /// Chooses a node for every class that the roots need. Other choices are ignored.
    fn extract(&self, problem: &Problem) -> Result<Selection, ExtractError>;
}

/// The names that [`by_name`] knows.
pub const NAMES: &[&str] = &["tree", "greedy", "search", "exact"];

/// The built-in extractor called `name`.
pub fn by_name(name: &str) -> Option<Arc<dyn Extractor>> {
    match name {
        "tree" => Some(Arc::new(Tree)),
        "greedy" => Some(Arc::new(Greedy)),
        "search" => Some(Arc::new(Search)),
        "exact" => Some(Arc::new(Exact::default())),
        _ => None,
    }
}

/// Like [`by_name`], with a `budget` for the extractors that search. Where that sets no limit, each has its default.
pub fn by_name_within(name: &str, budget: &Budget) -> Option<Arc<dyn Extractor>> {
    match name {
        "search" if budget.steps.is_some() || budget.time.is_some() => Some(Arc::new(Search.within(budget.clone()))),
        "search" => Some(Arc::new(search::Interruptible(budget.clone()))),
        "exact" => Some(Arc::new(Exact::within(budget.clone()))),
        name => by_name(name),
    }
}

/// The extractor that the optimizer uses unless told otherwise.
pub fn default_extractor() -> Arc<dyn Extractor> {
    Arc::new(Search)
}

/// Runs `extractor` and passes its answer through [`check`].
pub fn solve(extractor: &dyn Extractor, problem: &Problem) -> Result<Solution, ExtractError> {
    check(problem, &extractor.extract(problem)?)
}

/// Like [`solve`]. If the extractor claims no bound, the solution gets [`path_bound`].
pub fn solve_with_bound(extractor: &dyn Extractor, problem: &Problem) -> Result<Solution, ExtractError> {
    check(problem, &bound::or_path_bound(problem, extractor.extract(problem)?))
}

/// What a sum must be below to be less than `cost` by more than rounding.
fn just_below(cost: f64) -> f64 {
    cost * (1.0 - ROUNDING.copysign(cost))
}

/// Tree costs grow exponentially, and saturate in both directions.
fn add(a: f64, b: f64) -> f64 {
    (a + b).clamp(f64::MIN, f64::MAX)
}

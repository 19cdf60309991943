//! Extraction: choosing one node for each needed class of an e-graph, without a cycle.
//!
//! *Tree cost* pays for a value at each of its uses and is easy to minimise. *DAG cost* pays for
//! it once, as SSA code does, and is NP-hard to minimise. This module knows nothing of LLVM or
//! egg: a [`Problem`] is only classes, costs and children.
//!
//! ```
//! use eqopt::extract::{ClassId, Greedy, Problem, Tree, solve};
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
//! # Ok::<(), eqopt::extract::ExtractError>(())
//! ```

mod acyclic;
mod bound;
mod branch;
mod check;
mod exact;
mod greedy;
mod json;
mod labelled;
mod problem;
mod reduce;
mod search;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::Arc;

pub use bound::path_bound;
pub use check::{Solution, check};
pub use exact::Exact;
pub use greedy::Greedy;
pub use json::JsonError;
pub use labelled::LabelledGraph;
pub use problem::{ClassId, NodeId, Problem, ProblemBuilder, Selection};
pub use search::Search;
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

/// The extractor that the optimizer uses unless told otherwise.
pub fn default_extractor() -> Arc<dyn Extractor> {
    Arc::new(Search)
}

/// Runs `extractor` and passes its answer through [`check`].
pub fn solve(extractor: &dyn Extractor, problem: &Problem) -> Result<Solution, ExtractError> {
    check(problem, &extractor.extract(problem)?)
}

/// A malformed problem, one with no answer, or an answer that the checker refuses.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum ExtractError {
    #[error("node {node} belongs to class {class}, which does not exist")]
    UnknownClass { node: NodeId, class: ClassId },
    #[error("node {node} has class {child} as a child, which does not exist")]
    DanglingChild { node: NodeId, child: ClassId },
    #[error("node {node} costs {cost}, but a cost must be finite and not negative")]
    InvalidCost { node: NodeId, cost: f64 },
    #[error("root {root} is not a class")]
    UnknownRoot { root: ClassId },
    #[error("root {root} has no finite term")]
    NoFiniteTerm { root: ClassId },
    #[error("the extractor chose no node for class {class}, which is needed")]
    Uncovered { class: ClassId },
    #[error("the extractor chose node {node} for class {class}, which does not hold it")]
    WrongClass { class: ClassId, node: NodeId },
    #[error("the extractor's choices form a cycle through class {class}")]
    Cycle { class: ClassId },
    #[error("the extractor claims that no answer costs less than {bound}, but its own costs {cost}")]
    FalseBound { bound: f64, cost: f64 },
    #[error("the extractor failed: {reason}")]
    Failed { reason: String },
}

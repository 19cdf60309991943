//! Running extractors and cost models side by side. Any [`Extractor`](crate::extract::Extractor) can join, and every
//! answer is checked.
//!
//! ```
//! use eqopt::compare::{Case, Comparison};
//! use eqopt::extract::{Greedy, LabelledGraph, Tree};
//!
//! let json = br#"{"nodes": {"x": {"op": "x", "eclass": "c", "cost": 2}}, "root_eclasses": ["c"]}"#;
//! let problem = LabelledGraph::from_json("x.json", json)?.into_problem();
//! let comparison = Comparison::run(&[Case::new("x.json", "examples", problem)], &[&Tree, &Greedy], || ());
//! assert!(comparison.rows.iter().all(|row| row.dag_cost == 2.0 && row.optimal));
//! # Ok::<(), eqopt::Error>(())
//! ```

mod choices;
mod lineup;

pub use choices::{Choice, Choices};
pub use eqopt_extract::compare::*;
pub use lineup::{Lineup, ModuleCases};

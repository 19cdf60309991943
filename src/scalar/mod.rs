//! The stages of the scalar family, one by one, for tools that search for better code themselves.

mod candidates;
mod equality;
mod facts;
mod graph;
mod snapshot;

pub use facts::fold;
pub use graph::{FunctionGraph, Instruction, Lowered};
pub use snapshot::{Prices, Snapshot};

pub use crate::cost::Priced;
pub use crate::families::scalar::{ClassFacts, Knowledge, Node, Operation, Refusal, SpellingError};
pub use crate::ir::eval::Folded;
pub use crate::ir::{Flags, FloatKind, FloatPredicate, IntPredicate, Literal, Opcode, Type, Vector};

/// The e-graph of a function.
pub type EGraph = egg::EGraph<Node, Knowledge>;

/// An egg rewrite for [`RuleSet::add_rewrite`](crate::RuleSet::add_rewrite).
pub type Rewrite = egg::Rewrite<Node, Knowledge>;

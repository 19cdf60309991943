//! The stages of the scalar family, one by one, for tools that search for better code themselves.
//!
//! A [`Snapshot`] lifts a function to a [`FunctionGraph`]. That can be read, saturated and given candidates, in any
//! order and on any thread. It is then lowered, and the snapshot applies the result to the module.
//!
//! ```
//! use eqopt::{Options, inkwell::context::Context, llvm, scalar::Snapshot};
//!
//! let ir = "define i8 @f(i8 %a, i8 %b) {
//!     %either = or i8 %a, %b
//!     %both = and i8 %a, %b
//!     %sum = add i8 %either, %both
//!     ret i8 %sum
//! }";
//! let context = Context::create();
//! let module = llvm::read(&context, "example.ll", ir.as_bytes())?.module;
//!
//! let snapshot = Snapshot::new(&module);
//! let mut graph = snapshot.lift("f")?;
//! let candidate = graph.add("(add %a %b)")?;
//! graph.refine(graph.value("%sum")?, candidate)?;
//! snapshot.apply([graph.lower(&Options::default())?])?;
//!
//! assert!(module.to_string().contains("add i8 %a, %b"));
//! # Ok::<(), eqopt::Error>(())
//! ```
//!
//! A class holds only true equals. A form that may replace a value, but not the other way round, has a class of its
//! own among the value's [refinements](FunctionGraph::refinements). An [`egg::Id`] means something only in its graph.
//!
//! # egg rewrites
//!
//! ```
//! use eqopt::{RuleKind, RuleSet, egg::rewrite};
//!
//! let mut rules = RuleSet::new();
//! rules.add_rewrite(RuleKind::Refine, rewrite!("grows"; "(icmp.sgt (add.nsw ?x 1) ?x)" => "true"))?;
//! rules.add_rewrite(RuleKind::Refine, rewrite!("byte"; "(zext (trunc.i8 ?x))" => "(and ?x 255)"))?;
//! # Ok::<(), eqopt::Error>(())
//! ```
//!
//! Operators and numbers are those of rule files. A predicate, flags and a result type follow the operator, each after
//! a dot. A pattern is matched as a rule's left side is: at every width, in both orders of commutative operands, and
//! through flags and refinements.
//!
//! Conditions and appliers are given a copy of the graph, in which they can read nodes and [`ClassFacts`] and add
//! nodes that have no facts. Only what an applier merges with the matched class counts. That is dropped for any reason
//! for which a candidate is [refused](Refusal), and if it contains the matched class itself.
//!
//! A searcher that shows no pattern is run on each class of the graph as it is, and always makes a refinement. If it
//! uses an [`egg::Pattern`] there, or you search [`FunctionGraph::egraph`] with one, egg does the matching: flags and
//! the order of operands must be exact, and an inner operation whose variables are all bound already is not found.

mod candidates;
mod equality;
mod facts;
mod graph;
mod snapshot;

pub use facts::fold;
pub use graph::{FunctionGraph, Instruction, Lowered};
pub use snapshot::{Prices, Snapshot};

pub use crate::cost::Priced;
pub use crate::error::Refusal;
pub use crate::families::scalar::{ClassFacts, Knowledge, Node, Operation, SpellingError};
pub use crate::ir::eval::Folded;
pub use crate::ir::{Checked, Flags, FloatKind, FloatPredicate, IntPredicate, Literal, Opcode, Type, Vector};

/// The e-graph of a function.
pub type EGraph = egg::EGraph<Node, Knowledge>;

/// An egg rewrite for [`RuleSet::add_rewrite`](crate::RuleSet::add_rewrite).
pub type Rewrite = egg::Rewrite<Node, Knowledge>;

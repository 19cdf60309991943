//! Quantifier-free terms of SMT-LIB.
//!
//! A term is a handle into its [`Terms`], where equal terms are stored once. So it is `Copy`, `==` compares structure,
//! and a term that no goal reaches costs the solver nothing. Rust checks the kinds [`Bool`], [`Bits`], [`Float`] and
//! [`Real`]. Widths and formats are asserted when a term is made. A term holds no text, so no user's name can reach the
//! solver.
//!
//! ```text
//! let (x, y) = (terms.unknown_bits(8), terms.unknown_bits(8));
//! let wraps = (x + y).unsigned_less(x) & !y.is_zero();
//! ```
//!
//! Only what is plain from structure is simplified, such as `true & a` or `a.equals(a)`. No arithmetic is folded, so
//! a proof does not rest on our evaluator.

mod bits;
mod boolean;
mod float;
mod graph;
mod op;
mod real;
mod sort;
mod substitution;

pub use bits::Bits;
pub use boolean::Bool;
pub use float::Float;
pub use graph::{Reading, Term, TermId, TermNode, Terms};
pub use op::{Class, FloatOp, Op, RealOp, Rounding};
pub use real::Real;
pub use sort::{FloatFormat, Sort, mask};
pub use substitution::Substitution;

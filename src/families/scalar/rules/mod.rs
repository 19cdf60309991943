//! Scalar rules, from their syntax to a typed form.

pub mod compile;
mod edges;
pub mod head;
pub mod number;
mod shapes;
pub mod term;
pub mod typing;

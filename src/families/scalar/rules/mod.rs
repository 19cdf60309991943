//! Scalar rules, from their syntax to a typed form.

pub mod compile;
pub mod head;
pub mod number;
pub mod term;
pub mod typing;

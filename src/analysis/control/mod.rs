//! The shape of a function's control flow.

pub mod cfg;
pub mod dominators;
pub mod loops;
pub mod points;
pub mod post_dominators;
#[cfg(test)]
mod tests;

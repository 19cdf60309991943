//! Formulas about LLVM operations, and three ways to find their models.
//!
//! | Module | Job |
//! |---|---|
//! | [`term`] | Typed, hash-consed terms of SMT-LIB. |
//! | [`semantics`] | What an operation of the IR means, as terms: its value, its poison and its undefined behaviour. |
//! | [`solver`] | Asks Z3, to which `print` writes the only SMT-LIB text. |
//! | [`eval`] | Computes terms directly: under a model, on every input, or on samples. |
//!
//! Nothing here knows of rules or e-graphs, or shares reasoning with the constant folder and the analyses, so it can
//! judge them.

pub mod answer;
pub mod eval;
mod print;
pub mod semantics;
pub mod solver;
pub mod term;
#[cfg(test)]
mod tests;

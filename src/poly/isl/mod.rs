//! A safe wrapper of isl: the copy inside LLVM's shared library, or else the system's.
//!
//! An object is null once an operation has failed or the budget has run out, and isl passes null on.
//! So a computation is a plain chain of calls, and only the question at its end returns a `Result`.
#![allow(unsafe_code)]

mod ast;
mod context;
mod ffi;
mod objects;
mod order;
mod print;
#[cfg(test)]
mod tests;

pub use context::{Isl, IslError};
pub use objects::{Relation, Set, Universe};

//! The edits: building the homes that were chosen, and what keeps LLVM from spoiling them.

pub mod allocas;
pub mod by_value;
pub mod copies;
mod emit;
pub mod fences;
pub mod generic;
pub mod homes;
pub mod lone;

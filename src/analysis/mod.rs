//! Facts about a snapshot, written once for all families.

pub mod arc;
pub mod bounds;
pub mod calls;
pub mod cfg;
pub mod conditions;
pub mod dominators;
pub mod facts;
#[cfg(test)]
mod facts_tests;
pub mod known;
pub mod loops;
pub mod pointers;
pub mod points;
pub mod polynomial;
pub mod reach;
pub mod uses;

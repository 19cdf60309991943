//! Facts about a snapshot, written once for all families.

pub mod cfg;
pub mod dominators;
pub mod loops;
pub mod uses;

//! Facts about a snapshot, written once for all families.

pub mod calls;
pub mod cfg;
pub mod dominators;
pub mod loops;
pub mod pointers;
pub mod uses;
pub mod bounds;
pub mod facts;

//! Facts about a snapshot, written once for all families.

pub mod cache;
pub mod calls;
pub mod control;
pub mod memory;
pub mod recurrence;
#[cfg(test)]
pub mod samples;
pub mod uses;
pub mod values;
pub mod walk;

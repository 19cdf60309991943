//! Known bits, ranges and order: what values can be.

pub mod bounds;
pub mod conditions;
pub mod facts;
#[cfg(test)]
mod facts_tests;
pub mod implied;
pub mod known;
pub mod offsets;
pub mod wrapped_range;

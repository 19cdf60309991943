//! How values change from one iteration of a loop to the next.

pub mod polynomial;

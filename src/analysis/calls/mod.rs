//! Which functions call which.

pub mod graph;
pub mod reach;

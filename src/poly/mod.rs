//! Integer sets and schedules.

pub mod isl;

//! Integer sets, relations and schedules.
//!
//! They are described by plain values: [`affine`] forms and constraints, the [`sets`] that those define, and
//! [`schedule`] trees. Two solvers read them. [`inequalities`] is quick and may fail to prove what is true, and
//! [`isl`] is exact. [`emptiness`] asks one and then the other.

pub mod affine;
pub mod emptiness;
pub mod expr;
pub mod inequalities;
pub mod isl;
pub mod schedule;
pub mod sets;

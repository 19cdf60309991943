//! From a chosen schedule to IR.
//!
//! A [`plan`] has the new loops as plain [`code`], which [`scan`] makes and [`verify`] checks, and the
//! [`runtime_check`] that guards them. [`lower`] puts it into the function.

mod bounds;
mod code;
pub mod counts;
pub mod lower;
mod memory;
pub mod plan;
pub mod polyhedra;
mod registers;
pub mod runtime;
mod runtime_check;
mod scan;
pub mod size_checks;
pub(super) mod verify;

//! The polyhedral model of a nest: statements, each with the domain of its instances and what those access.
//!
//! It is plain data. Detection makes it in one piece, and everything after that only reads it. What could not be proved
//! is in it as assumptions, which the new code tests at run time.

mod access;
mod estimates;
mod nest;
mod statement;
mod tree;

pub use access::{Access, Array, Scalar, ScalarSlot, Scatter, Site, Storage, Zone};
pub use estimates::Estimates;
pub use nest::{Hoisted, Nest, Origin, Probe, Stage};
pub use statement::{Guard, Input, LaneBytes, Shortcuts, Statement};
pub use tree::{Item, LoopTree};

/// The deepest nest. Of a deeper one, the inner loops are taken.
pub const MAX_DEPTH: usize = 10;

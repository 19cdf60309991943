//! The scalar e-graph: its nodes, and what is known of each class.

pub mod given;
pub mod lanes;
pub mod language;
pub mod scope;
pub mod union_log;

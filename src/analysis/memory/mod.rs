//! What pointers point to.

pub mod points_to;

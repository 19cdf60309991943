//! What pointers point to.

pub mod alias;
pub mod points_to;
pub mod tbaa;

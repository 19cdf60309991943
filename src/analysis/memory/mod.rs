//! What pointers point to.

pub mod alias;
pub mod contents;
pub mod points_to;
pub mod tbaa;

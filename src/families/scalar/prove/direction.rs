//! Which side of a rule replaces the other.

use crate::families::scalar::rules::term::{Rewrite, Term};

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Reverse,
}

impl Direction {
    /// The side that is replaced.
    pub fn source(self, rewrite: &Rewrite) -> &Term {
        if self == Self::Forward { &rewrite.left } else { &rewrite.right }
    }

    pub fn target(self, rewrite: &Rewrite) -> &Term {
        if self == Self::Forward { &rewrite.right } else { &rewrite.left }
    }
}

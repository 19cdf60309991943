//! What became of one direction of a case, at one width or at all of them.

use std::collections::BTreeSet;

use super::verdict::Counterexample;

pub enum Finding {
    Holds(Reach),
    HoldsOverReals,
    Fails(Counterexample),
}

/// The widths at which nothing wrong was found.
#[derive(Default)]
pub struct Reach {
    pub proved: Vec<u32>,
    /// Where the solver gave up. The case does not apply at the other widths that it tried.
    pub timed_out: Option<u32>,
    pub tested: BTreeSet<u32>,
    /// The case may apply at these, but no sample passed its guards.
    pub untested: BTreeSet<u32>,
}

impl Finding {
    pub fn is_proof(&self) -> bool {
        matches!(self, Self::Holds(reach) if !reach.proved.is_empty())
    }
}

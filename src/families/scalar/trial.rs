//! Trying an egg applier on a copy of the graph.

use egg::{DidMerge, Id};

use super::language::ClassFacts;

/// The unions of one call of an applier.
#[derive(Clone)]
pub struct Trial {
    /// The class that the applier is given in place of the matched one.
    stand_in: Id,
    /// The origins of the classes that it joined with the stand-in.
    offers: Vec<Id>,
}

impl Trial {
    /// Notes a union. The class keeps the facts of what was offered, which may be the more defined.
    pub fn merge(&mut self, ours: &mut ClassFacts, theirs: ClassFacts) -> DidMerge {
        if ours.origin == self.stand_in {
            *ours = theirs;
        }
        self.offers.push(ours.origin);
        DidMerge(false, false)
    }
}

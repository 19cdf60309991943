//! What the e-class analysis does on a union in a copy of the graph, where an egg applier is being tried.

use egg::{DidMerge, Id};

use super::language::ClassFacts;

/// The unions of one call of an applier.
#[derive(Clone, Default)]
pub struct UnionLog {
    pub stand_in: Option<Id>,
    /// The origins of the classes that were merged with the stand-in.
    pub offers: Vec<Id>,
    /// Two classes of the copy were merged, so that it no longer shows the graph.
    pub is_spoiled: bool,
}

impl UnionLog {
    /// Notes a union. The class keeps the facts of what was offered, which may be the more defined.
    pub fn merge(&mut self, ours: &mut ClassFacts, theirs: ClassFacts) -> DidMerge {
        let is_root = |class: &ClassFacts| Some(class.origin) == self.stand_in || self.offers.contains(&class.origin);
        self.is_spoiled |= ![ours.origin, theirs.origin].iter().any(|&origin| Some(origin) == self.stand_in);
        if is_root(ours) {
            *ours = theirs;
        } else if !is_root(&theirs) {
            return DidMerge(false, false);
        }
        self.offers.push(ours.origin);
        DidMerge(false, false)
    }
}

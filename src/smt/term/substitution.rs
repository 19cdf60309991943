//! Replacing some terms by others, throughout the terms that are made of them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Term, TermId, TermNode, Terms};

pub struct Substitution(FxHashMap<TermId, TermId>);

impl Terms {
    /// What can be reached from `roots` through terms that are `wanted`, each after its parts.
    pub fn parts_where(&self, roots: impl IntoIterator<Item = TermId>, wanted: impl Fn(TermId) -> bool) -> Vec<TermId> {
        let (mut pending, mut found) = (Vec::from_iter(roots), FxHashSet::default());
        while let Some(id) = pending.pop() {
            if wanted(id) && found.insert(id) {
                let node = self.node(id);
                pending.extend(node.operands.into_iter().chain(node.definition));
            }
        }
        let mut found = Vec::from_iter(found);
        found.sort_unstable();
        found
    }
}

impl Substitution {
    /// Each of the `pairs` keeps its sort. `affected` has all the terms that are made of them, each after its parts.
    pub fn new(terms: &Terms, mut pairs: FxHashMap<TermId, TermId>, affected: &[TermId]) -> Self {
        for &id in affected {
            if !pairs.contains_key(&id) {
                let (node, new) = (terms.node(id), |part: TermId| pairs.get(&part).copied().unwrap_or(part));
                let operands = node.operands.iter().copied().map(new).collect();
                let rebuilt = terms.intern::<()>(TermNode { operands, definition: node.definition.map(new), ..node });
                pairs.insert(id, rebuilt.id());
            }
        }
        Self(pairs)
    }

    pub fn apply<'t, K>(&self, term: Term<'t, K>) -> Term<'t, K> {
        self.0.get(&term.id()).map_or(term, |&id| term.with_id(id))
    }
}

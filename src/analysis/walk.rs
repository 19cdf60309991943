//! Plain reachability.

use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// `start` and all that `next` leads to from there, each once and nearest first.
pub fn reachable<T: Clone + Eq + Hash, I: IntoIterator<Item = T>>(
    start: impl IntoIterator<Item = T>,
    mut next: impl FnMut(T) -> I,
) -> IndexSet<T, FxBuildHasher> {
    let (mut found, mut done) = (IndexSet::from_iter(start), 0);
    while let Some(item) = found.get_index(done).cloned() {
        found.extend(next(item));
        done += 1;
    }
    found
}

//! Collecting the expressions of the inputs, and counting them.
//!
//! ```text
//! %set = or i32 %x, 48
//! %r = add i32 %set, %y
//! ```
//!
//! has three cones: `(or ?x 48)`, `(add ?x ?y)` and `(add (or ?x 48) ?y)`. The `data_flow` lists their instructions,
//! and a `cut` makes each a term, in which the values from outside are variables.

mod cut;
mod data_flow;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use egg::Id;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::terms::Term;
use crate::scalar::FunctionGraph;
use cut::Cut;
use data_flow::DataFlow;

/// The most neighbours that a cone gets as free values.
const MAX_SPARES: usize = 4;

/// An instruction with some of those that it is computed from.
pub struct Cone {
    pub term: Term,
    /// Values that are computed anyway: parts of the term that others use, and neighbours made of the same parts.
    pub free: Vec<Term>,
    /// By bit, the variables that are somewhere known to be neither poison nor undef.
    pub defined: u8,
    pub count: usize,
    /// The functions that have it.
    pub origins: Vec<usize>,
}

#[derive(Default)]
struct Tally {
    count: usize,
    defined: u8,
    origins: Vec<usize>,
    spares: IndexMap<Term, usize, FxBuildHasher>,
}

/// By term, and by its parts that others use.
#[derive(Default)]
pub struct Harvest(IndexMap<(Term, Vec<Term>), Tally, FxBuildHasher>);

impl Harvest {
    /// `graph` is as it was lifted, and belongs to the function numbered `origin`.
    pub fn add(&mut self, origin: usize, graph: &FunctionGraph) {
        let flow = DataFlow::new(graph);
        for root in flow.sites.keys() {
            for members in flow.cones(*root) {
                let mut cut = Cut::new(&flow, &members);
                let Some(term) = cut.term_of(*root).filter(|term| !term.is_constant()) else { continue };
                let is_shared = |&&member: &&Id| flow.sites[&member].uses > cut.uses(member);
                let shared: Vec<Id> =
                    members.iter().filter(|&member| member != root).filter(is_shared).copied().collect();
                let shared = BTreeSet::from_iter(shared.iter().filter_map(|&member| cut.term_of(member)));
                let tally = self.0.entry((term, shared.into_iter().collect())).or_default();
                tally.count += 1;
                for (index, &leaf) in cut.leaves.iter().enumerate() {
                    tally.defined |= u8::from(graph.egraph()[leaf].data.is_defined()) << index;
                }
                if tally.origins.last() != Some(&origin) {
                    tally.origins.push(origin);
                }
                for spare in cut.spares(*root) {
                    *tally.spares.entry(spare).or_default() += 1;
                }
            }
        }
    }

    /// How many different cones there are.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The most frequent first, and then the smallest.
    pub fn ranked(self) -> Vec<Cone> {
        let cone = |((term, mut free), mut tally): ((Term, Vec<Term>), Tally)| {
            tally.spares.sort_by(|_, a, _, b| b.cmp(a));
            free.extend(tally.spares.into_keys().take(MAX_SPARES));
            Cone { term, free, defined: tally.defined, count: tally.count, origins: tally.origins }
        };
        let mut cones: Vec<_> = self.0.into_iter().map(cone).collect();
        cones.sort_by_cached_key(|cone| (Reverse(cone.count), cone.term.operations().len()));
        cones
    }
}

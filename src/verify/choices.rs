//! What a run is free to choose: undef at each use, a frozen poison, the bits of a NaN.
//!
//! A value that depends on undef holds *placeholders*. Each use renames them, so `x + x` has two. A *sink*, such as a store
//! or a branch, replaces them by choices. The target's choices are unknowns. The source needs only some choice that
//! matches, so it is run under several [`Policy`]s, each of which takes its choices from the target's.

use std::hash::Hash;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::program::{Modelled, Unsupported};
use super::undef::{Picks, Set};
use crate::smt::semantics::SymbolicValue;
use crate::smt::term::{Bits, Substitution, TermId, Terms};

/// Renaming doubles a value with each reuse.
const MAX_PLACEHOLDERS: usize = 256;

/// A digest of what a choice is for. A clash only makes a policy guess badly.
pub type Key = u64;

pub fn key(parts: impl Hash) -> Key {
    std::hash::BuildHasher::hash_one(&FxBuildHasher, parts)
}

/// The choices that a run has made.
#[derive(Clone, Default)]
pub struct Made<'t> {
    /// By what they are for, in terms that the other function may share.
    by_role: FxHashMap<(Key, u32), Vec<Bits<'t>>>,
    /// Each with its place in this function.
    pub all: Vec<(Key, Bits<'t>)>,
    pub picks: Picks<'t>,
    /// The places of those that hold for all uses of a value, as that of a `freeze` or of the bits of a NaN does.
    pub lasting: FxHashSet<Key>,
    /// It stores, passes or returns a value that may depend on undef.
    pub shows_undef: bool,
}

#[derive(Clone, Copy)]
pub enum Policy<'a, 't> {
    /// Each is a new unknown.
    Free,
    /// The same, but arithmetic on undef chooses anew for each use of its result. That is too much freedom for a proof,
    /// since an operand such as `and undef, 0` only seems to vary.
    Lenient,
    /// The n-th choice in a role is the target's n-th.
    Aligned(&'a Made<'t>),
    /// The lasting choices are aligned, and the others free.
    Pinned(&'a Made<'t>),
    /// Every choice in a role is this one of the target's.
    Uniform(&'a Made<'t>, usize),
    /// By place.
    Given(&'a FxHashMap<Key, Bits<'t>>),
}

pub struct Choices<'a, 't> {
    terms: &'t Terms,
    policy: Policy<'a, 't>,
    pub made: Made<'t>,
    /// `None` in the target's own run, which may pick anything.
    target_picks: Option<Picks<'t>>,
    /// The place in the function, and how many choices have been made there.
    place: (Key, usize),
    /// By kind, how many sinks there have been.
    sinks: FxHashMap<&'static str, usize>,
    /// What each placeholder stands for, and the values that it may take.
    origins: FxHashMap<TermId, (Key, Set<'t>)>,
    /// Whether each term from `first` on has a placeholder.
    is_open: Vec<bool>,
    first: usize,
}

impl<'a, 't> Choices<'a, 't> {
    pub fn new(terms: &'t Terms, policy: Policy<'a, 't>, target_picks: Option<Picks<'t>>) -> Self {
        let (made, sinks, origins) = Default::default();
        Self {
            terms,
            policy,
            made,
            target_picks,
            place: (0, 0),
            sinks,
            origins,
            is_open: Vec::new(),
            first: terms.count(),
        }
    }

    pub fn go_to(&mut self, place: Key) {
        self.place = (place, 0);
    }

    /// Numbers the things of one kind in the order in which the run meets them.
    pub fn next(&mut self, kind: &'static str) -> Key {
        key((kind, *self.sinks.entry(kind).and_modify(|count| *count += 1).or_default()))
    }

    pub fn choose(&mut self, role: Key, width: u32) -> Bits<'t> {
        self.for_all_uses(|this| this.pick(role, Set::everything(this.terms, width), 0))
    }

    /// The choices that `make` makes are lasting ones.
    pub fn for_all_uses<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let (policy, earlier) = (self.policy, self.made.all.len());
        if let Policy::Pinned(target) = policy {
            self.policy = Policy::Aligned(target);
        }
        let outcome = make(self);
        self.policy = policy;
        self.made.lasting.extend(self.made.all[earlier..].iter().map(|&(place, _)| place));
        outcome
    }

    /// Where the policy has no choice to offer, `turn` says which member to take.
    fn pick(&mut self, role: Key, set: Set<'t>, turn: usize) -> Bits<'t> {
        let width = set.width();
        self.place.1 += 1;
        let (place, earlier) = (key((self.place, width)), self.made.by_role.entry((role, width)).or_default());
        let nth = |target: &Made<'t>, index: usize| {
            target.by_role.get(&(role, width)).map(|all| all[index.min(all.len() - 1)])
        };
        let choice = match self.policy {
            Policy::Free | Policy::Lenient | Policy::Pinned(_) => Some(self.terms.unknown_bits(width)),
            Policy::Aligned(target) => nth(target, earlier.len()),
            Policy::Uniform(target, index) => nth(target, index),
            Policy::Given(choices) => choices.get(&place).copied().filter(|own| own.width() == width),
        };
        let choice = match (&self.target_picks, choice) {
            (Some(picks), Some(choice)) => picks.has(set, choice).ite(choice, set.anchors[0]),
            (Some(picks), None) => picks.nth(set, turn),
            (None, _) => choice.unwrap_or(set.anchors[0]),
        };
        earlier.push(choice);
        self.made.picks.add(set, choice);
        self.made.all.push((place, choice));
        choice
    }

    /// A choice that arithmetic makes, such as the bits of a NaN.
    pub fn choose_for(&mut self, operands: &[SymbolicValue<'t>], role: Key, width: u32) -> Bits<'t> {
        if matches!(self.policy, Policy::Lenient) && self.depends_on_undef(operands) {
            self.placeholder(role, Set::everything(self.terms, width))
        } else {
            self.choose(role, width)
        }
    }

    pub fn placeholder(&mut self, origin: Key, set: Set<'t>) -> Bits<'t> {
        let placeholder = self.terms.unknown_bits(set.width());
        self.origins.insert(placeholder.id(), (origin, set));
        placeholder
    }

    /// The value for one use.
    pub fn renamed(&mut self, lanes: &[SymbolicValue<'t>]) -> Modelled<Vec<SymbolicValue<'t>>> {
        self.replaced(lanes, Self::placeholder)
    }

    /// The value as a sink of this kind sees it.
    pub fn settled(&mut self, sink: &'static str, lanes: &[SymbolicValue<'t>]) -> Modelled<Vec<SymbolicValue<'t>>> {
        let (look, turn) = (self.next(sink), self.sinks[sink]);
        self.replaced(lanes, |choices, origin, set| choices.pick(key((look, origin)), set, turn))
    }

    /// Two looks at a value that others will see, which can differ only if it depends on undef.
    pub fn twice(&mut self, sink: &'static str, lanes: &[SymbolicValue<'t>]) -> Modelled<[Vec<SymbolicValue<'t>>; 2]> {
        self.made.shows_undef |= self.depends_on_undef(lanes);
        Ok([self.settled(sink, lanes)?, self.settled(sink, lanes)?])
    }

    pub fn depends_on_undef(&mut self, lanes: &[SymbolicValue<'t>]) -> bool {
        !self.origins.is_empty() && !self.open_parts(lanes).is_empty()
    }

    /// The terms in a value that have a placeholder.
    fn open_parts(&mut self, lanes: &[SymbolicValue<'t>]) -> Vec<TermId> {
        let is_open = |this: &Self, id: TermId| id.index() >= this.first && this.is_open[id.index() - this.first];
        for id in (self.first + self.is_open.len()..self.terms.count()).map(TermId::new) {
            let has_one =
                self.origins.contains_key(&id) || self.terms.node(id).operands.iter().any(|&own| is_open(self, own));
            self.is_open.push(has_one);
        }
        self.terms.parts_where(lanes.iter().flat_map(|lane| lane.term_ids()), |id| is_open(self, id))
    }

    fn replaced(
        &mut self,
        lanes: &[SymbolicValue<'t>],
        mut replacement: impl FnMut(&mut Self, Key, Set<'t>) -> Bits<'t>,
    ) -> Modelled<Vec<SymbolicValue<'t>>> {
        if self.origins.is_empty() {
            return Ok(lanes.to_vec());
        }
        let affected = self.open_parts(lanes);
        let placeholders = Vec::from_iter(affected.iter().filter_map(|id| Some((*id, *self.origins.get(id)?))));
        if placeholders.len() > MAX_PLACEHOLDERS {
            return Err(Unsupported("a value depends on too many uses of undef".to_owned()));
        }
        let pairs = placeholders.into_iter().map(|(id, (origin, set))| (id, replacement(self, origin, set).id()));
        let pairs = pairs.collect();
        let substitution = Substitution::new(self.terms, pairs, &affected);
        Ok(lanes.iter().map(|lane| lane.substituted(&substitution)).collect())
    }
}

//! The values that an undef input may take.
//!
//! A caller can pass `or undef, 1`, so such an input is some *set* of values. The smaller the set, the less the source may
//! do. The hardest one therefore has only what the target took from it, beside the two *anchors* that make it undef at all.
//! So the target picks freely, and the source only among those.

use crate::smt::term::{Bits, Bool, Terms};

pub const IDENTITY_BITS: u32 = 32;

/// Its anchors, and what the target has picked under its identity.
#[derive(Clone, Copy)]
pub struct Set<'t> {
    /// It is 0 for the set of all values, as of the constant `undef`.
    pub identity: Bits<'t>,
    pub anchors: [Bits<'t>; 2],
}

/// What a run took from undef inputs.
#[derive(Clone, Default)]
pub struct Picks<'t>(Vec<(Set<'t>, Bits<'t>)>);

impl<'t> Set<'t> {
    pub fn everything(terms: &'t Terms, width: u32) -> Self {
        Self { identity: terms.number(0, IDENTITY_BITS), anchors: [terms.number(0, width); 2] }
    }

    pub fn ite(condition: Bool<'t>, then: Self, otherwise: Self) -> Self {
        Self {
            identity: condition.ite(then.identity, otherwise.identity),
            anchors: [0, 1].map(|index| condition.ite(then.anchors[index], otherwise.anchors[index])),
        }
    }

    pub fn width(self) -> u32 {
        self.anchors[0].width()
    }

    pub fn is_everything(self) -> Bool<'t> {
        self.identity.is_zero()
    }

    pub fn same(self, other: Self) -> Bool<'t> {
        let [first, second] = [0, 1].map(|index| self.anchors[index].equals(other.anchors[index]));
        self.identity.equals(other.identity) & first & second
    }
}

impl<'t> Picks<'t> {
    pub fn add(&mut self, set: Set<'t>, value: Bits<'t>) {
        if !set.is_everything().is_true() {
            self.0.push((set, value));
        }
    }

    pub fn anchors(&self) -> impl Iterator<Item = Bits<'t>> {
        self.0.iter().flat_map(|(set, _)| set.anchors)
    }

    /// The values that may be in `set`, each with the condition that it is. The anchors come last.
    pub fn members(&self, set: Set<'t>) -> impl Iterator<Item = (Bool<'t>, Bits<'t>)> {
        let fitting = self.0.iter().filter(move |(own, _)| own.width() == set.width());
        let picks = fitting.map(move |&(own, value)| (own.identity.equals(set.identity), value));
        picks.chain(set.anchors.map(|anchor| (anchor.terms().truth(true), anchor)))
    }

    pub fn has(&self, set: Set<'t>, value: Bits<'t>) -> Bool<'t> {
        // Most are plain to see, and then need no term for each pick.
        let is_picked = self.0.iter().any(|&(own, pick)| (own.identity, pick) == (set.identity, value));
        if is_picked || set.is_everything().is_true() || set.anchors.contains(&value) {
            return value.terms().truth(true);
        }
        let possible = self.members(set).filter(|(is_member, _)| !is_member.is_false());
        set.is_everything() | value.terms().any(possible.map(|(is_member, own)| is_member & own.equals(value)))
    }

    /// The values that are sure to be in `set`, in turn.
    pub fn nth(&self, set: Set<'t>, turn: usize) -> Bits<'t> {
        let mut sure = Vec::from_iter(self.members(set).filter(|(is_member, _)| is_member.is_true()));
        // The target's two looks are the likeliest to matter.
        sure.truncate(2);
        sure[turn % 2].1
    }
}

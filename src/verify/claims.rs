//! Promises that are not modelled, such as most attributes.
//!
//! The target may make one that the source makes too. For the promise of one instruction, that is not enough: the source
//! may make it on another path, or of a value that it never uses. So the pair is judged once more in a world where each
//! such promise may be broken, with other bits, poison or undefined behaviour to show for it.

use std::collections::BTreeSet;
use std::fmt::Debug;

use super::run::{Executor, Lanes, bits};
use crate::ir::Type;

#[derive(Clone, Default)]
pub struct Claims {
    /// Each in words, and with its value and place.
    all: BTreeSet<(String, String)>,
    /// The words of those that single instructions make.
    pub local: BTreeSet<String>,
}

impl Claims {
    /// The words of those that `other` lacks.
    pub fn beyond(&self, other: &Self) -> BTreeSet<String> {
        self.all.difference(&other.all).map(|(words, _)| words.clone()).collect()
    }
}

impl<'t> Executor<'_, 't> {
    /// A promise of a whole function or module. `detail` tells it from others in terms that both functions share.
    pub fn claim(&mut self, words: impl Into<String>, detail: impl Debug) {
        self.run.claims.all.insert((words.into(), format!("{detail:?}")));
    }

    /// A promise of the present instruction. If it may be broken, this is the name under which the world says how.
    ///
    /// The source breaks only those that the target makes too, since dropping a promise is always right.
    pub fn claim_breakable(&mut self, words: impl Into<String>, detail: impl Debug) -> Option<String> {
        let claim = (words.into(), format!("{detail:?}"));
        let is_shared = self.world.target_claims.as_ref().is_none_or(|target| target.all.contains(&claim));
        let name = (self.world.breaks_claims && is_shared).then(|| format!("{claim:?}"));
        self.run.claims.local.insert(claim.0.clone());
        self.run.claims.all.insert(claim);
        name
    }

    /// One whose breach may lead to anything. The instruction's value must then pass through [`Self::spoiled`].
    pub fn claim_here(&mut self, words: impl Into<String>, detail: impl Debug) {
        if let Some(name) = self.claim_breakable(words, detail) {
            let is_fatal = self.world.whether(&format!("{name} is fatal"), &[]);
            self.undefined_if(is_fatal, "a promise is broken");
            self.breaches.push(name);
        }
    }

    /// The value of the present instruction, under the promises that it has made so far.
    pub fn spoiled(&mut self, mut lanes: Lanes<'t>) -> Lanes<'t> {
        for name in std::mem::take(&mut self.breaches) {
            let is_poison = self.world.whether(&format!("{name} makes poison"), &[]);
            lanes = self.perturbed(&name, lanes).into_iter().map(|lane| lane.or_poison_if(is_poison)).collect();
        }
        lanes
    }

    /// With any of the bits of each float flipped, as the breach of this name has it.
    pub fn perturbed(&mut self, name: &str, mut lanes: Lanes<'t>) -> Lanes<'t> {
        for (index, lane) in lanes.iter_mut().enumerate().filter(|(_, lane)| matches!(lane.ty, Type::Float(_))) {
            let flips = self.world.ask(&format!("{name} in lane {index}"), &[], self.width(lane.ty));
            *lane = self.of_bits(lane.ty, bits(lane) ^ flips).or_poison_if(lane.poison);
        }
        lanes
    }
}

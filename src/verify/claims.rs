//! Promises that are not modelled, such as most attributes.
//!
//! The target may make one that the source makes too. For the promise of one instruction, that is not enough: the source
//! may make it on another path, or of a value that it never uses. So the pair is judged once more in a world where each
//! such promise may be broken, with poison or undefined behaviour to show for it.

use std::collections::BTreeSet;
use std::fmt::Debug;

use super::run::{Executor, Lanes};

#[derive(Default)]
pub struct Claims {
    /// Each in words, and with its value and place.
    all: BTreeSet<(String, String)>,
    /// The words of those that single instructions make.
    pub local: BTreeSet<String>,
}

/// What a broken promise may lead to.
#[derive(Clone, Copy, PartialEq)]
pub enum Penalty {
    Poison,
    Anything,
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

    /// A promise of the present instruction, whose value must then pass through [`Self::spoiled`].
    pub fn claim_here(&mut self, words: impl Into<String>, detail: impl Debug, penalty: Penalty) {
        let words = words.into();
        if self.world.breaks_claims {
            self.is_spoiled = self.is_spoiled | self.world.whether(&format!("{words} {detail:?} makes poison"), &[]);
            if penalty == Penalty::Anything {
                let is_fatal = self.world.whether(&format!("{words} {detail:?} is fatal"), &[]);
                self.undefined_if(is_fatal, format_args!("{words} is false"));
            }
        }
        self.run.claims.local.insert(words.clone());
        self.claim(words, detail);
    }

    /// The value of the present instruction, under the promises that it has made so far.
    pub fn spoiled(&mut self, lanes: Lanes<'t>) -> Lanes<'t> {
        let is_spoiled = std::mem::replace(&mut self.is_spoiled, self.terms.truth(false));
        if is_spoiled.is_false() {
            lanes
        } else {
            lanes.into_iter().map(|lane| lane.or_poison_if(is_spoiled)).collect()
        }
    }
}

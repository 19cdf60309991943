//! Run-time values, and the choices that a run makes where LLVM leaves one open.

use std::rc::Rc;

use fastrand::Rng;
use smallvec::SmallVec;

/// Undef is followed exactly up to this width, and so are the values that a `freeze` may give.
pub const EXACT_BITS: u32 = 5;

pub type Value = SmallVec<[Lane; 2]>;

#[derive(Clone, Debug, PartialEq)]
pub enum Lane {
    Poison,
    /// As a constant or an input. Reading it gives one of the others.
    Undef,
    One(u128),
    /// Comes from undef: each use may see any of these. Sorted.
    Many(Rc<[u128]>),
}

impl Lane {
    pub fn any_of(mut values: Vec<u128>) -> Self {
        values.sort_unstable();
        values.dedup();
        if let [only] = values[..] { Self::One(only) } else { Self::Many(values.into()) }
    }

    /// Empty for poison.
    pub fn values(&self) -> &[u128] {
        match self {
            Self::Poison | Self::Undef => &[],
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }

    pub fn refines(&self, source: &Self) -> bool {
        *source == Self::Poison
            || *self != Self::Poison && self.values().iter().all(|value| source.values().contains(value))
    }
}

/// The run met undefined behaviour, or ran too long.
pub struct Undefined;

/// Who decides what is open, and which way to err where exactness costs too much.
pub enum Side {
    /// May do more than LLVM allows, never less. Runs again for each sequence of choices.
    Source(Choices),
    /// May do less than LLVM allows, never more. Chooses at random.
    Target(Rng),
}

#[derive(Default)]
pub struct Choices {
    /// Each choice of this run, and the number of its options.
    path: Vec<(usize, usize)>,
    next: usize,
    /// Some option was never offered.
    pub incomplete: bool,
}

impl Choices {
    /// Moves on to the next sequence, unless this was the last.
    pub fn advance(&mut self) -> bool {
        self.next = 0;
        while let Some((taken, options)) = self.path.pop() {
            if taken + 1 < options {
                self.path.push((taken + 1, options));
                return true;
            }
        }
        false
    }
}

impl Side {
    pub fn is_source(&self) -> bool {
        matches!(self, Self::Source(_))
    }

    pub fn choose(&mut self, options: usize) -> usize {
        match self {
            Self::Target(rng) => rng.usize(..options),
            Self::Source(choices) => {
                if choices.next == choices.path.len() {
                    choices.path.push((0, options));
                }
                choices.next += 1;
                choices.path[choices.next - 1].0
            }
        }
    }

    /// Notes that LLVM allows something here which will not be tried.
    pub fn skip_options(&mut self) {
        if let Self::Source(choices) = self {
            choices.incomplete = true;
        }
    }

    pub fn undef(&self, bits: u32) -> Lane {
        match self {
            _ if bits <= EXACT_BITS => Lane::any_of((0..=mask(bits)).collect()),
            Self::Source(_) => Lane::Poison,
            Self::Target(_) => Lane::any_of(vec![0, 1, mask(bits)]),
        }
    }

    pub fn freeze(&mut self, lane: &Lane, bits: u32) -> u128 {
        match lane.values() {
            [] if bits <= EXACT_BITS => self.choose(1 << bits) as u128,
            [] => {
                self.skip_options();
                0
            }
            [only] => *only,
            values => values[self.choose(values.len())],
        }
    }
}

pub fn mask(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

pub fn signed(value: u128, bits: u32) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

//! Sets and relations, each a union of pieces such as `S1[i, j] : 0 <= j < i`.

use super::affine::Formula;

/// What points stand for. Those of different names are never equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Name {
    #[default]
    None,
    Statement(usize),
}

/// A point, with the counter that stands for each of its coordinates.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tuple {
    pub name: Name,
    pub counters: Vec<usize>,
}

/// The points for which `formula` holds at some values of the `hidden` counters.
#[derive(Clone, Debug)]
pub struct Points {
    /// `None` for a set of parameter values.
    pub tuple: Option<Tuple>,
    pub hidden: Vec<usize>,
    pub formula: Formula,
}

/// The pairs of points for which `formula` holds. The tuples share no counter.
#[derive(Clone, Debug)]
pub struct Pairs {
    pub from: Tuple,
    pub to: Tuple,
    pub formula: Formula,
}

impl Tuple {
    pub fn unnamed(counters: impl IntoIterator<Item = usize>) -> Self {
        Self { name: Name::None, counters: counters.into_iter().collect() }
    }

    /// A counter that is none of its own, nor is any later one.
    pub fn next_counter(&self) -> usize {
        self.counters.iter().max().map_or(0, |last| last + 1)
    }
}

impl Points {
    pub fn new(tuple: Tuple, formula: Formula) -> Self {
        Self { tuple: Some(tuple), hidden: Vec::new(), formula }
    }
}

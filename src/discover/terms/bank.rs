//! Terms built from the bottom up. Of those that agree on a few inputs, only the cheapest is built upon.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::eval::{apply, key};
use super::{Term, ValueType};
use crate::scalar::{Flags, Opcode, Priced};

/// The number of inputs on which every term is computed.
pub const LANES: usize = 32;
pub type Lanes = [u64; LANES];

pub struct Entry {
    pub ty: ValueType,
    pub lanes: Lanes,
    /// By bit, the lanes that are poison. They hold 0.
    pub poison: u32,
    pub is_number: bool,
    /// With that of the given operations that it uses.
    pub cost: f64,
    /// The price of its new operations.
    new: f64,
    /// By bit, the given operations that it uses. Each is paid for once.
    uses: u32,
    recipe: Recipe,
}

enum Recipe {
    Given(Term),
    Op(Opcode, [usize; 3]),
}

pub struct Bank<'a> {
    pub entries: Vec<Entry>,
    /// Only terms that cost less are built.
    pub limit: f64,
    /// How many terms have been computed.
    pub work: usize,
    cheapest: FxHashMap<u64, usize>,
    /// The price of each given operation.
    given: Vec<f64>,
    price: &'a dyn Fn(&Priced) -> f64,
}

fn fingerprint(ty: ValueType, lanes: &Lanes, poison: u32) -> u64 {
    FxBuildHasher.hash_one((ty, poison, if ty.is_float() { lanes.map(|lane| key(ty, lane)) } else { *lanes }))
}

/// By bit, the lanes that pass `test`.
pub fn lanes_where(test: impl Fn(usize) -> bool) -> u32 {
    (0..LANES).fold(0, |bits, lane| bits | u32::from(test(lane)) << lane)
}

impl<'a> Bank<'a> {
    pub fn new(limit: f64, given: Vec<f64>, price: &'a dyn Fn(&Priced) -> f64) -> Self {
        Self { entries: Vec::new(), limit, work: 0, cheapest: FxHashMap::default(), given, price }
    }

    /// Adds a term to start from.
    pub fn give(&mut self, term: Term, uses: u32, value: impl FnMut(usize) -> Option<u64>) -> usize {
        let values: [_; LANES] = std::array::from_fn(value);
        let (lanes, poison) = (values.map(Option::unwrap_or_default), lanes_where(|lane| values[lane].is_none()));
        let (ty, is_number, cost) = (term.ty, term.as_number().is_some(), self.price_of_given(uses));
        self.entries.push(Entry { ty, lanes, poison, is_number, cost, new: 0.0, uses, recipe: Recipe::Given(term) });
        let (index, print) = (self.entries.len() - 1, fingerprint(ty, &lanes, poison));
        if self.is_cheapest(print, cost) {
            self.cheapest.insert(print, index);
        }
        index
    }

    pub fn give_number(&mut self, ty: ValueType, value: u64) -> usize {
        let known = self.find(ty, &[value; LANES]).filter(|&index| self.entries[index].is_number);
        known.unwrap_or_else(|| self.give(Term::number(ty, value), 0, |_| Some(value)))
    }

    /// Adds an operation on entries, unless it is too dear, constant, or no better than one that is there.
    pub fn combine(&mut self, opcode: Opcode, ty: ValueType, operands: &[usize]) {
        let (paid, uses) = self.parts_of(operands);
        let floor = paid + self.price_of_given(uses);
        let is_worthwhile = floor < self.limit && !operands.iter().all(|&index| self.entries[index].is_number);
        if !is_worthwhile {
            return;
        }
        let price = self.price(opcode, ty, operands);
        if floor + price >= self.limit {
            return;
        }
        self.work += 1;
        let operands: [usize; 3] = std::array::from_fn(|index| operands[index.min(operands.len() - 1)]);
        let [a, b, c] = operands.map(|index| &self.entries[index]);
        let (mut lanes, mut poison) = ([0; LANES], a.poison | b.poison | c.poison);
        let (from, to) = (a.ty.bits(), ty.bits());
        for (lane, result) in lanes.iter_mut().enumerate() {
            match apply(opcode, Flags::empty(), from, to, [a.lanes[lane], b.lanes[lane], c.lanes[lane]]) {
                Some(value) if poison >> lane & 1 == 0 => *result = value,
                _ => poison |= 1 << lane,
            }
        }
        let (print, cost) = (fingerprint(ty, &lanes, poison), floor + price);
        if lanes.iter().all(|&lane| lane == lanes[0]) || !self.is_cheapest(print, cost) {
            return;
        }
        self.cheapest.insert(print, self.entries.len());
        let recipe = Recipe::Op(opcode, operands);
        self.entries.push(Entry { ty, lanes, poison, is_number: false, cost, new: paid + price, uses, recipe });
    }

    fn is_cheapest(&self, print: u64, cost: f64) -> bool {
        self.cheapest.get(&print).is_none_or(|&known| cost < self.entries[known].cost)
    }

    /// The cheapest entry with these values.
    pub fn find(&self, ty: ValueType, lanes: &Lanes) -> Option<usize> {
        self.cheapest.get(&fingerprint(ty, lanes, 0)).copied()
    }

    /// The price of one operation on entries.
    pub fn price(&self, opcode: Opcode, ty: ValueType, operands: &[usize]) -> f64 {
        let number = |position: usize| {
            let entry = Some(&self.entries[operands[position]]).filter(|entry| entry.is_number)?;
            Some(entry.ty.literal(entry.lanes[0]))
        };
        (self.price)(&Priced::new(opcode, Flags::empty(), ty.in_llvm(), self.entries[operands[0]].ty.in_llvm(), number))
    }

    /// What it costs to have all these entries.
    pub fn cost(&self, entries: &[usize]) -> f64 {
        let (new, uses) = self.parts_of(entries);
        new + self.price_of_given(uses)
    }

    fn parts_of(&self, entries: &[usize]) -> (f64, u32) {
        let distinct = entries.iter().enumerate().filter(|&(position, index)| !entries[..position].contains(index));
        distinct
            .map(|(_, &index)| &self.entries[index])
            .fold((0.0, 0), |sum, entry| (sum.0 + entry.new, sum.1 | entry.uses))
    }

    fn price_of_given(&self, uses: u32) -> f64 {
        self.given.iter().enumerate().filter(|(bit, _)| uses >> bit & 1 == 1).map(|(_, price)| price).sum()
    }

    pub fn term(&self, index: usize) -> Term {
        let entry = &self.entries[index];
        match entry.recipe {
            Recipe::Given(ref term) => term.clone(),
            Recipe::Op(opcode, operands) => self.applied(opcode, entry.ty, &operands[..opcode.arity()]),
        }
    }

    pub fn applied(&self, opcode: Opcode, ty: ValueType, operands: &[usize]) -> Term {
        Term::op(opcode, ty, operands.iter().map(|&operand| self.term(operand)))
    }

    /// Those of `entries` that have the type `ty`.
    pub fn typed(&self, entries: impl IntoIterator<Item = usize>, ty: ValueType) -> Vec<usize> {
        entries.into_iter().filter(|&index| self.entries[index].ty == ty).collect()
    }
}

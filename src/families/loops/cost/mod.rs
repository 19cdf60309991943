//! The price of a node: core cycles, memory cycles and code size, for all of its executions.
//!
//! A price depends only on the node and on its operands' classes, so prices add up under any extractor.
//! The instances of a small block are paid for by the first node around it that is not small, since only
//! that knows whether they run in vectors. Likewise a cache's misses are paid for where blocks stop fitting it.

mod core;
mod limits;
mod machine;
mod memory;
mod profile;
mod sizes;

use std::cell::RefCell;
use std::iter::Sum;

use index_vec::IndexVec;
pub use machine::Machine;
use profile::Profile;
use rustc_hash::FxHashMap;

use super::dependences::Dependences;
use super::nest::Facts;
use super::terms::{Graph, Node, Schedules};
use super::work::{Mask, PlacedId, Space, WHOLE, Work};

/// A partial block runs about this many times slower for each instance than a full one.
const LEFT_OVER_FACTOR: f64 = 3.0;

#[derive(Clone, Copy, Default)]
pub struct Price {
    pub cycles: f64,
    pub instructions: f64,
}

impl Sum for Price {
    fn sum<I: Iterator<Item = Self>>(prices: I) -> Self {
        let add =
            |a: Self, b: Self| Self { cycles: a.cycles + b.cycles, instructions: a.instructions + b.instructions };
        prices.fold(Self::default(), add)
    }
}

/// A small block, the bits of its count of instances, and the coordinate along which it is repeated.
type BodyKey = (Work, u64, Option<usize>);

pub struct Pricer<'a> {
    machine: &'a Machine,
    facts: &'a Facts<'a>,
    space: &'a Space<'a>,
    dependences: &'a Dependences<'a>,
    /// By level.
    trips: Vec<f64>,
    profiles: IndexVec<PlacedId, Profile<'a>>,
    footprints: RefCell<FxHashMap<Work, memory::Footprint>>,
    bodies: RefCell<FxHashMap<BodyKey, core::Body>>,
}

impl<'a> Pricer<'a> {
    pub fn new(machine: &'a Machine, facts: &'a Facts<'a>, theory: &'a Schedules<'a>) -> Self {
        let (space, dependences) = (&theory.space, theory.dependences);
        let profiles = space.placed.iter().map(|placed| Profile::new(machine, facts, space, placed)).collect();
        let (trips, footprints, bodies) = Default::default();
        let mut pricer = Self { machine, facts, space, dependences, trips, profiles, footprints, bodies };
        pricer.resize(&sizes::typical_trips(facts, space.nest));
        pricer
    }

    /// The trip count of each level for which prices are given.
    pub fn trips(&self) -> &[f64] {
        &self.trips
    }

    pub fn resize(&mut self, trips: &[f64]) {
        self.trips = trips.to_vec();
        self.profiles.iter_mut().for_each(|profile| profile.resize(trips));
        self.footprints.get_mut().clear();
    }

    /// Of the statement that has the most.
    pub fn instances(&self) -> f64 {
        self.profiles.iter().map(|profile| profile.trips.iter().product()).fold(0.0, f64::max)
    }

    /// `own` is the id under which the node was added. `None` for a number or an atom.
    pub fn price(&self, graph: &Graph<'_>, own: egg::Id) -> Option<Price> {
        let (machine, work) = (self.machine, |class: egg::Id| graph.data(class).work());
        let (cycles, instructions) = match Node::added_as(graph, own)? {
            // Among equals, the program's own coordinates win.
            Node::Statement => {
                let is_moved = self.space.statements(work(own)?).any(|placed| !placed.is_original);
                (0.0, self.size(work(own)?) + f64::from(is_moved))
            }
            // A large nest starts with cold caches.
            Node::Nest(code) if self.space.is_small(work(code)?) => (self.straight(work(code)?), 0.0),
            Node::Nest(code) => (self.part(None, work(code)?), 0.0),
            Node::Seq(first, second) => (self.part(work(own), work(first)?) + self.part(work(own), work(second)?), 0.0),
            Node::Steady(body) => (0.0, 2.0 * self.size(work(body)?) + 2.0 * machine.loop_instructions),
            Node::Held(_) => (0.0, 1.0),
            Node::Loop { coordinate, body, unrolled, .. } => {
                let (work, body) = (work(own)?, work(body)?);
                let cycles = self.core_cycles(work, coordinate, body, unrolled) + self.memory_cycles(work, body);
                (cycles, if unrolled { self.copies_size(work, body) } else { machine.loop_instructions })
            }
        };
        Some(Price { cycles, instructions })
    }

    /// The price of a run-time test and of keeping the original beside the new code.
    pub fn versioning(&self, work: Work) -> Price {
        Price { cycles: self.machine.test_cycles, instructions: self.size(work) }
    }

    /// The cycles that are due for running `part` once for each block of `whole`, or else once.
    fn part(&self, whole: Option<Work>, part: Work) -> f64 {
        let is_due = self.space.is_small(part) && !whole.is_some_and(|whole| self.space.is_small(whole));
        self.blocks(part, false) * (self.misses(whole, part, part) + if is_due { self.straight(part) } else { 0.0 })
    }

    /// Of the loop that runs `work` by repeating `body`.
    fn core_cycles(&self, work: Work, coordinate: usize, body: Work, unrolled: bool) -> f64 {
        let machine = self.machine;
        let (entries, iterations) = (self.blocks(work, true), self.blocks(body, false));
        let trips = iterations / self.blocks(work, false);
        let is_innermost = self.space.is_small(body) && !self.space.is_small(work);
        let (entry, iteration) = match (is_innermost, unrolled) {
            (true, false) => {
                let (entry, iteration) = self.innermost(body, coordinate, trips);
                let left_over = self.profiles(body).map(|profile| profile.left_over(body)).fold(0.0, f64::max);
                (entry, iteration * (1.0 + (LEFT_OVER_FACTOR - 1.0) * left_over))
            }
            (true, true) => (0.0, self.straight(body)),
            (false, false) => (machine.loop_entry, 1.0),
            (false, true) => (0.0, 0.0),
        };
        let edges = if is_innermost && body.steady { self.edges(work, coordinate, body) } else { 0.0 };
        entries * entry + iterations * iteration + edges
    }

    /// The cycles of the iterations that are peeled off a loop. They run one instance at a time, each behind a test.
    fn edges(&self, work: Work, coordinate: usize, body: Work) -> f64 {
        let peeled = self.profiles(body).map(|profile| profile.peeled(body, coordinate)).fold(0.0, f64::max);
        let rows = self.blocks(work.with_block(coordinate, WHOLE), false);
        rows * peeled * self.straight(Work::new(body.group, body.block)) * LEFT_OVER_FACTOR
    }

    fn memory_cycles(&self, work: Work, body: Work) -> f64 {
        self.blocks(work, false) * self.misses(Some(work), body, work)
    }

    /// As if the body were fully unrolled too, so that a loop around a long loop stays a loop.
    fn copies_size(&self, work: Work, body: Work) -> f64 {
        let copied = |profile: &Profile<'_>| profile.size * core::volume(profile.extents(body), Mask::MAX);
        let trips = self.blocks(body, false) / self.blocks(work, false);
        (trips - 1.0).max(0.0) * self.profiles(body).map(copied).sum::<f64>()
    }

    fn profiles(&self, work: Work) -> impl Iterator<Item = &Profile<'a>> {
        self.space.members(work).iter().map(|&id| &self.profiles[id])
    }

    fn size(&self, work: Work) -> f64 {
        self.profiles(work).map(|profile| profile.size).sum()
    }

    fn blocks(&self, work: Work, rounded: bool) -> f64 {
        self.profiles(work).map(|profile| profile.blocks(work, rounded)).fold(1.0, f64::max)
    }
}

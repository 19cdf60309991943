//! The price of a node: core cycles, memory cycles and code size, for all of its executions.
//!
//! A price depends only on the node and on its operands' classes, so prices add up under any extractor.
//! The instances of a small block are paid for by the first node around it that is not small, since only
//! that knows whether they run in vectors. Likewise a cache's misses are paid for where blocks stop fitting it.

mod core;
mod machine;
mod memory;
mod profile;

use std::cell::RefCell;

use index_vec::IndexVec;
pub use machine::Machine;
use profile::Profile;
use rustc_hash::FxHashMap;

use super::dependences::Dependences;
use super::nest::Facts;
use super::terms::{Graph, Node, Schedules};
use super::work::{Mask, PlacedId, Space, Work};

/// A partial block runs about this many times slower for each instance than a full one.
const LEFT_OVER_FACTOR: f64 = 3.0;

/// Sums of prices stay finite under any cost file.
const MAX_PRICE: f64 = 1e300;

pub struct Pricer<'a, 'i> {
    machine: &'a Machine,
    facts: &'a Facts<'a>,
    space: &'a Space<'a>,
    dependences: &'a Dependences<'a, 'i>,
    profiles: IndexVec<PlacedId, Profile<'a>>,
    footprints: RefCell<FxHashMap<Work, memory::Footprint>>,
}

impl<'a, 'i> Pricer<'a, 'i> {
    pub fn new(machine: &'a Machine, facts: &'a Facts<'a>, theory: &'a Schedules<'a, 'i>) -> Self {
        let (space, dependences) = (&theory.space, theory.dependences);
        let profiles = space.placed.iter().map(|placed| Profile::new(machine, facts, space, placed)).collect();
        Self { machine, facts, space, dependences, profiles, footprints: RefCell::default() }
    }

    /// `own` is the id under which the node was added.
    pub fn price(&self, graph: &Graph<'_, '_>, own: egg::Id, node: Node) -> Option<f64> {
        let (machine, work) = (self.machine, |class: egg::Id| graph.data(class).work());
        let (cycles, instructions) = match node {
            Node::Statement => (0.0, self.size(work(own)?)),
            // A large nest starts with cold caches.
            Node::Nest(code) if self.space.is_small(work(code)?) => (self.straight(work(code)?), 0.0),
            Node::Nest(code) => (self.part(None, work(code)?), 0.0),
            Node::Seq(first, second) => (self.part(work(own), work(first)?) + self.part(work(own), work(second)?), 0.0),
            Node::Steady(body) => (0.0, 2.0 * self.size(work(body)?) + 2.0 * machine.loop_instructions),
            Node::Held(_) => (0.0, 1.0),
            Node::Loop { coordinate, body, unrolled, .. } => self.walk(work(own)?, coordinate, work(body)?, unrolled),
        };
        Some((machine.cycle * cycles + machine.instruction * instructions).min(MAX_PRICE))
    }

    /// The price of a run-time test and of keeping the original beside the new code.
    pub fn versioning(&self, work: Work) -> f64 {
        self.machine.cycle * self.machine.test_cycles + self.machine.instruction * self.size(work)
    }

    /// The cycles that are due for running `part` once for each block of `whole`, or else once.
    fn part(&self, whole: Option<Work>, part: Work) -> f64 {
        let is_due = self.space.is_small(part) && !whole.is_some_and(|whole| self.space.is_small(whole));
        self.blocks(part, false) * (self.misses(whole, part, part) + if is_due { self.straight(part) } else { 0.0 })
    }

    /// The cycles and instructions of a loop.
    fn walk(&self, work: Work, coordinate: usize, body: Work, unrolled: bool) -> (f64, f64) {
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
        // As if the body were fully unrolled too, so that a loop around a long loop stays a loop.
        let copied = |profile: &Profile<'_>| profile.size * core::volume(profile.extents(body), Mask::MAX);
        let copies = || (trips - 1.0).max(0.0) * self.profiles(body).map(copied).sum::<f64>();
        let memory = self.blocks(work, false) * self.misses(Some(work), body, work);
        (memory + entries * entry + iterations * iteration, if unrolled { copies() } else { machine.loop_instructions })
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

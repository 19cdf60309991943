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
mod teams;
mod vectors;

use std::cell::RefCell;
use std::iter::Sum;

use index_vec::IndexVec;
pub use machine::Machine;
use profile::Profile;
use rustc_hash::FxHashMap;

use crate::analysis::cache::FunctionAnalyses;
use crate::families::loops::schedule::{
    Dependences, Graph, Hardware, LoopKind, PlacedId, ScheduleNode, Schedules, Specialty, StatementTable, Tile, WHOLE,
};

/// A partial block runs about this many times slower for each instance than a full one.
const LEFT_OVER_FACTOR: f64 = 3.0;

/// Of the shorter of two times that overlap.
const UNHIDDEN_SHARE: f64 = 0.25;
/// The rows whose pages the first TLB knows, and what a register tile loses for each if it has more.
const TLB_ENTRIES: f64 = 64.0;
const TLB_CYCLES: f64 = 3.0;
/// The size of the code that fills a panel.
const PACK_LOOPS: f64 = 5.0;

/// To test a row's pointer.
const ROW_CYCLES: f64 = 8.0;
/// The overlap tests that the price of a run-time test covers, and the size of each further one.
const FREE_PAIRS: usize = 8;
const PAIR_INSTRUCTIONS: f64 = 6.0;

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
type BodyKey = (Tile, u64, Option<usize>);

pub struct Pricer<'a> {
    machine: &'a Machine,
    analyses: &'a FunctionAnalyses<'a>,
    table: &'a StatementTable<'a>,
    dependences: &'a Dependences<'a>,
    hardware: Hardware,
    has_register_tiles: bool,
    /// By level.
    trips: Vec<f64>,
    profiles: IndexVec<PlacedId, Profile<'a>>,
    footprints: RefCell<FxHashMap<Tile, memory::Footprint>>,
    bodies: RefCell<FxHashMap<BodyKey, core::Body>>,
}

impl<'a> Pricer<'a> {
    pub fn new(machine: &'a Machine, analyses: &'a FunctionAnalyses<'a>, theory: &'a Schedules<'a>) -> Self {
        let (table, dependences) = (&theory.table, theory.dependences);
        let profiles = table.placed.iter().map(|placed| Profile::new(machine, analyses, table, placed)).collect();
        let (trips, footprints, bodies) = (Vec::new(), RefCell::default(), RefCell::default());
        let mut pricer = Self {
            machine,
            analyses,
            table,
            dependences,
            hardware: theory.hardware,
            has_register_tiles: matches!(theory.specialty, Some(Specialty::Reduction { .. })),
            trips,
            profiles,
            footprints,
            bodies,
        };
        pricer.resize(&sizes::typical_trips(analyses, table.nest, theory.specialty));
        pricer
    }

    /// The trip count of each level for which prices are given.
    pub fn trips(&self) -> &[f64] {
        &self.trips
    }

    pub fn resize(&mut self, trips: &[f64]) {
        self.trips = trips.to_vec();
        for profile in &mut self.profiles {
            profile.resize(trips);
        }
        self.footprints.get_mut().clear();
    }

    /// Of the statement that has the most.
    pub fn instances(&self) -> f64 {
        self.profiles.iter().map(|profile| profile.trips.iter().product()).fold(0.0, f64::max)
    }

    /// `own` is the id under which the node was added. `None` for a number or an atom.
    pub fn price(&self, graph: &Graph<'_>, own: egg::Id) -> Option<Price> {
        let (machine, tile) = (self.machine, |class: egg::Id| graph.data(class).tile());
        let (cycles, instructions) = match ScheduleNode::added_as(graph, own)? {
            // Among equals, the program's own coordinates win.
            ScheduleNode::Statement => {
                let is_moved = self.table.statements(tile(own)?).any(|placed| !placed.is_original);
                (0.0, self.size(tile(own)?) + f64::from(is_moved))
            }
            // A large nest starts with cold caches.
            ScheduleNode::Nest(code) if self.table.is_small(tile(code)?) => (self.straight(tile(code)?), 0.0),
            ScheduleNode::Nest(code) => (self.part(None, tile(code)?), 0.0),
            ScheduleNode::Seq(first, second) => {
                let (whole, parts) = (tile(own)?, [tile(first)?, tile(second)?]);
                (parts.map(|part| self.part(Some(whole), part) + self.idle_cycles(whole, part)).iter().sum(), 0.0)
            }
            ScheduleNode::Steady(body) => (0.0, 2.0 * self.size(tile(body)?) + 2.0 * machine.loop_instructions),
            ScheduleNode::Held(_) | ScheduleNode::Packed(..) => (0.0, 1.0),
            ScheduleNode::Pack(read, code) => {
                let (tile, code) = (tile(own)?, tile(code)?);
                let cycles = self.blocks(tile, false) * self.fill_cycles(tile, read) + self.memory_cycles(tile, code);
                (cycles, PACK_LOOPS * machine.loop_instructions)
            }
            ScheduleNode::Loop { coordinate, body, kind, .. } => {
                let (tile, body) = (tile(own)?, tile(body)?);
                let size = match kind {
                    LoopKind::Vector => 1.0,
                    LoopKind::Copies => self.copies_size(tile, body),
                    _ => machine.loop_instructions,
                };
                (self.loop_cycles(tile, coordinate, body, kind) + self.team_cycles(tile, body, kind), size)
            }
        };
        Some(Price { cycles, instructions })
    }

    /// The price of a run-time test and of keeping the original beside the new code.
    pub fn versioning(&self, tile: Tile) -> Price {
        let pairs: usize = self.table.nest.arrays.iter().map(|array| array.may_alias.len()).sum();
        Price {
            cycles: self.test_cycles(),
            instructions: self.size(tile) + pairs.saturating_sub(FREE_PAIRS) as f64 * PAIR_INSTRUCTIONS,
        }
    }

    /// The test reads each entry of the tables, once for its pointer and once for each length.
    pub fn test_cycles(&self) -> f64 {
        let (nest, mut rows) = (self.table.nest, FxHashMap::default());
        for stream in self.profiles.iter().flat_map(|profile| &profile.streams).filter(|stream| stream.tables > 0) {
            let count: f64 = stream.dimensions[..stream.tables].iter().map(|table| table.length).product();
            rows.entry(stream.access.storage).and_modify(|most| *most = count.max(*most)).or_insert(count);
        }
        let probed: f64 = nest.hoisted.probes.values().map(|probe| self.trips[probe.uniform.level]).sum();
        let pairs: usize = nest.arrays.iter().map(|array| array.may_alias.len()).sum();
        self.machine.test_cycles
            + pairs.saturating_sub(FREE_PAIRS) as f64
            + ROW_CYCLES * rows.values().sum::<f64>()
            + probed
    }

    /// The cycles that are due for running `part` once for each block of `whole`, or else once.
    fn part(&self, whole: Option<Tile>, part: Tile) -> f64 {
        let is_due = self.table.is_small(part) && !whole.is_some_and(|whole| self.table.is_small(whole));
        self.blocks(part, false) * (self.misses(whole, part, part) + if is_due { self.straight(part) } else { 0.0 })
    }

    /// Of the loop that runs `tile` by repeating `body`, on one thread.
    fn loop_cycles(&self, tile: Tile, coordinate: usize, body: Tile, kind: LoopKind) -> f64 {
        let (core, memory) =
            (self.core_cycles(tile, coordinate, body, kind.is_straight()), self.memory_cycles(tile, body));
        // A register tile computes while its panels stream in.
        if !self.has_register_tiles || body.lanes == 0 || body.has_lanes(coordinate) || kind.is_straight() {
            return core + memory + self.unprefetched(tile, coordinate, body) + self.waits_for_cells(coordinate, body);
        }
        let pages = self.footprint(tile).runs;
        let lookups = if pages > TLB_ENTRIES { self.blocks(tile, false) * pages * TLB_CYCLES } else { 0.0 };
        core.max(memory) + UNHIDDEN_SHARE * core.min(memory) + lookups
    }

    fn core_cycles(&self, tile: Tile, coordinate: usize, body: Tile, unrolled: bool) -> f64 {
        let machine = self.machine;
        let (entries, iterations) = (self.blocks(tile, true), self.blocks(body, false));
        let trips = iterations / self.blocks(tile, false);
        let is_innermost = self.table.is_small(body) && !self.table.is_small(tile);
        let (entry, iteration) = match (is_innermost, unrolled) {
            (true, false) => {
                let (entry, iteration) = self.innermost(body, coordinate, trips);
                (entry, iteration * self.left_over_factor(body, coordinate))
            }
            (true, true) => (0.0, self.straight(body)),
            (false, false) => (machine.loop_entry, 1.0),
            (false, true) => (0.0, 0.0),
        };
        let edges = if is_innermost && body.steady { self.edges(tile, coordinate, body) } else { 0.0 };
        entries * entry + iterations * iteration + edges
    }

    /// How much longer a loop takes for the blocks that are partial.
    fn left_over_factor(&self, body: Tile, coordinate: usize) -> f64 {
        // A statement on an edge never fills a register tile, and is paid for with the peeled iterations.
        let counts =
            |own: &&Profile<'_>| body.lanes == 0 || !body.steady || self.regular(body).any(|it| std::ptr::eq(it, *own));
        let share = |cut| self.profiles(body).filter(counts).map(|own| own.left_over(body, cut)).fold(0.0, f64::max);
        let lanes = match self.regular(body).find_map(|profile| self.spread(profile, body)) {
            Some(_) if self.can_mask(body) && body.has_lanes(coordinate) => 0.0,
            Some(spread) if !self.can_mask(body) => spread.width / spread.registers,
            _ => 1.0,
        };
        // A row of a register tile on its own waits for its sums, and so takes as long as all the rows together.
        let rows = (0..body.block.len()).filter(|&at| body.lanes != 0 && !body.has_lanes(at)).map(|at| body.block[at]);
        let factor = LEFT_OVER_FACTOR.max(rows.max().unwrap_or(1) as f64);
        let excess = (factor - 1.0) * share(!body.lanes) + (LEFT_OVER_FACTOR - 1.0) * lanes * share(body.lanes);
        1.0 + excess.min((factor - 1.0) * lanes.max(1.0))
    }

    /// The cycles of the iterations that are peeled off a loop. They run one instance at a time, each behind a test.
    fn edges(&self, tile: Tile, coordinate: usize, body: Tile) -> f64 {
        let is_masked = self.table.masked(&self.hardware, body, coordinate).is_some();
        let peeled = self.profiles(body).map(|profile| profile.peeled(body, coordinate, is_masked)).fold(0.0, f64::max);
        let rows = self.blocks(tile.with_block(coordinate, WHOLE), false);
        let each = match body.lanes {
            0 => self.straight(Tile::new(body.group, body.block)) * LEFT_OVER_FACTOR,
            _ => self.ragged_vectors(body),
        };
        rows * peeled * each
    }

    fn memory_cycles(&self, tile: Tile, body: Tile) -> f64 {
        self.blocks(tile, false) * self.misses(Some(tile), body, tile)
    }

    /// As if the body were fully unrolled too, so that a loop around a long loop stays a loop.
    fn copies_size(&self, tile: Tile, body: Tile) -> f64 {
        let copied = |profile: &Profile<'_>| profile.size * core::volume(profile.extents(body), !body.lanes);
        let trips = self.blocks(body, false) / self.blocks(tile, false);
        (trips - 1.0).max(0.0) * self.profiles(body).map(copied).sum::<f64>()
    }

    fn profiles(&self, tile: Tile) -> impl Iterator<Item = &Profile<'a>> {
        self.table.members(tile).iter().map(|&id| &self.profiles[id])
    }

    fn regular(&self, tile: Tile) -> impl Iterator<Item = &Profile<'a>> {
        let regular = self.table.regular(tile);
        self.profiles(tile).filter(move |profile| regular.clone().any(|placed| std::ptr::eq(placed, profile.placed)))
    }

    fn size(&self, tile: Tile) -> f64 {
        self.profiles(tile).map(|profile| profile.size).sum()
    }

    fn blocks(&self, tile: Tile, rounded: bool) -> f64 {
        self.profiles(tile).map(|profile| profile.blocks(tile, rounded)).fold(1.0, f64::max)
    }
}

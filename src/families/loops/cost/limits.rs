//! What a schedule is measured against: the original as LLVM will compile it, and the best that any order could do.

use egg::Id;

use super::core::volume;
use super::{Price, Pricer};
use crate::families::loops::model::MAX_DEPTH;
use crate::families::loops::schedule::{Graph, ScheduleNode, Tile};

/// The side of the register tile with which an ideal schedule is credited.
const IDEAL_TILE: i64 = 4;

impl Pricer<'_> {
    /// The price of a node of the original. LLVM unrolls short loops, packs their copies into vectors, and keeps
    /// array elements in registers where it can tell that no arrays overlap.
    pub fn after_llvm(&self, graph: &Graph<'_>, own: Id) -> Option<Price> {
        let (price, tile) = (self.price(graph, own)?, |class: Id| graph.data(class).tile());
        let ScheduleNode::Loop { coordinate, body, .. } = ScheduleNode::added_as(graph, own)? else {
            return Some(price);
        };
        let (tile, body, nest) = (tile(own)?, tile(body)?, self.table.nest);
        let held = nest.ordered.is_none() && nest.arrays.iter().all(|array| array.may_alias.is_empty());
        let core = if self.table.is_small(tile) {
            0.0
        } else if self.table.is_small(body) {
            let (_, plain) = self.innermost(body, coordinate, 1.0);
            let packed = self.blocks(body, false) * plain / self.packing(body);
            // Beside a call, which no vector can hold, a test of the counters costs next to nothing.
            let interior = Tile { steady: true, ..body };
            let steady =
                self.profiles(body).any(|profile| profile.arithmetic(interior).scalar_only >> coordinate & 1 == 1);
            let mut least = packed + self.entering(tile);
            for steady in [false].into_iter().chain(steady.then_some(true)) {
                least = least.min(self.core_cycles(tile, coordinate, Tile { held, steady, ..body }, false));
            }
            least
        } else {
            return Some(price);
        };
        Some(Price {
            cycles: price.cycles.min(core + self.memory_cycles(tile, body) + self.idle_cycles(tile, body)),
            ..price
        })
    }

    /// Whether a node of the original is a loop like `y[i * step] += t * a[i]`. LLVM gives that a vector version for a
    /// step of one, which is the usual step, and the new loops would have none.
    pub fn is_versioned_on_stride(&self, graph: &Graph<'_>, own: Id) -> bool {
        let Some(ScheduleNode::Loop { coordinate, body, .. }) = ScheduleNode::added_as(graph, own) else {
            return false;
        };
        let Some(body) = graph.data(body).tile().filter(|&body| self.table.is_small(body)) else { return false };
        let streams = self.profiles(body).flat_map(|profile| profile.main_streams());
        let mut strided = streams.filter(|stream| !stream.is_contiguous(coordinate)).peekable();
        strided.peek().is_some()
            && strided.all(|stream| stream.is_strided_vector())
            && self.recurrence(body, coordinate).is_none()
    }

    fn entering(&self, tile: Tile) -> f64 {
        self.blocks(tile, true) * self.machine.loop_entry
    }

    /// How many of the instances in a small block fit one vector.
    fn packing(&self, body: Tile) -> f64 {
        let along = |coordinate: usize| {
            let extent = self.profiles(body).map(|profile| profile.extents(body)[coordinate]).fold(1.0, f64::max);
            let is_free = extent > 1.0 && self.recurrence(body, coordinate).is_none();
            if is_free { extent.min(self.lanes(body, coordinate)) } else { 1.0 }
        };
        (0..MAX_DEPTH).map(along).fold(1.0, f64::max)
    }

    /// The cycles of a schedule that no dependence hinders: each statement runs in vectors and in a register tile,
    /// along the coordinates that suit it best, and each line is fetched once. `statements` are single instances.
    pub fn ideal(&self, whole: Tile, statements: impl Iterator<Item = Tile>) -> f64 {
        let core = |single: Tile| {
            let depth = self.table.statements(single).map(|placed| placed.map.axes.len()).sum();
            let tiles = (0..depth).flat_map(|a| (0..=a).flat_map(move |b| (0..depth).map(move |along| (a, b, along))));
            let each = tiles.filter(|&(a, b, along)| depth == 1 || a != along && b != along && (a != b || depth == 2));
            let cycles = each.map(|(a, b, along)| {
                let tile = single.with_block(a, IDEAL_TILE).with_block(b, IDEAL_TILE).with_block(along, 1);
                let copies: f64 = self.profiles(tile).map(|profile| volume(profile.extents(tile), !0)).sum();
                let trips: f64 = self.profiles(tile).map(|profile| profile.trips[along]).sum();
                let tile = Tile { steady: self.table.has_border(tile), ..tile };
                self.unhindered(Tile { held: true, ..tile }, along) / copies / self.lanes(tile, along).min(trips)
            });
            self.blocks(single, false) * cycles.reduce(f64::min).unwrap_or(0.0)
        };
        statements.map(core).sum::<f64>() + self.compulsory_misses(whole)
    }
}

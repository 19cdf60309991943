//! What it costs to leave threads idle, and to put them to work.
//!
//! Prices must add up and cannot be negative, so a loop over threads gets no discount. Instead the others pay. On each
//! path down a term there is one node whose block has a *grain* of work or more, and whose operand has less. Unless that
//! node shares out its iterations, it pays for the time that all the other threads stand idle.

use super::Pricer;
use super::core::volume;
use super::profile::Profile;
use crate::families::loops::schedule::{LoopKind, Mask, Tile};

/// About so many operations take a cycle in a register tile, and elsewhere. Where a team should start depends on this
/// only loosely, so it is the same for all processors.
const TILED_RATE: f64 = 16.0;
const PLAIN_RATE: f64 = 4.0;
/// For each instance of a statement that waits for memory.
const STREAMED_CYCLES: f64 = 6.0;
/// To take an iteration, or to hear from the row before.
const SIGNAL_CYCLES: f64 = 100.0;
/// What a wavefront loses by reading what another core has just written.
const HANDOVER_SHARE: f64 = 0.3;
/// Starting a team takes this share of a grain. It is started for three times as much work, or more.
const FORK_SHARE: f64 = 0.01;

impl Pricer<'_> {
    /// Of a node that runs `part` for each block of `whole`, on one thread.
    pub(super) fn idle_cycles(&self, whole: Tile, part: Tile) -> f64 {
        let grain = self.machine.thread_grain;
        let crosses = self.machine.has_threads && self.work(whole) >= grain && self.work(part) < grain;
        if crosses { (self.machine.threads - 1.0).max(0.0) * self.busy_cycles(part) } else { 0.0 }
    }

    /// The same for a loop of any kind.
    pub(super) fn team_cycles(&self, tile: Tile, body: Tile, kind: LoopKind) -> f64 {
        let (threads, iterations) = (self.machine.threads, self.blocks(body, false));
        let trips = iterations / self.blocks(tile, false);
        // Threads wait at the end of a loop, and all the time if it has fewer iterations than there are threads.
        let waiting = self.busy_cycles(body) * ((threads - 1.0) / 2.0 / trips).max(threads / trips - 1.0).max(0.0);
        let forks = self.blocks(tile, true) * self.machine.thread_grain * FORK_SHARE * threads;
        match kind {
            LoopKind::Threads => waiting + forks + iterations * SIGNAL_CYCLES,
            LoopKind::Wavefront => waiting + iterations * SIGNAL_CYCLES + HANDOVER_SHARE * self.busy_cycles(body),
            _ => self.idle_cycles(tile, body),
        }
    }

    /// The instances of its deepest statement for which a block of `tile` is worth a team.
    pub fn least_for_team(&self, tile: Tile) -> i64 {
        let instances = self.profiles(tile).map(|own| volume(own.extents(tile), Mask::MAX)).fold(1.0, f64::max);
        (3.0 * FORK_SHARE * self.machine.thread_grain * instances / self.work(tile)) as i64
    }

    /// In one block.
    fn work(&self, tile: Tile) -> f64 {
        let rate = if self.has_register_tiles { TILED_RATE } else { PLAIN_RATE };
        let each = |own| if self.is_streamed(own) { STREAMED_CYCLES } else { self.operations(own) / rate };
        self.profiles(tile).map(|own| volume(own.extents(tile), Mask::MAX) * each(own)).sum()
    }

    /// What one thread would take at best for all the blocks of `tile`.
    fn busy_cycles(&self, tile: Tile) -> f64 {
        let vector_bytes = if self.has_register_tiles { self.machine.widest_bytes } else { self.machine.vector_bytes };
        let cycles = |profile: &Profile<'_>| {
            let bytes = self.table.nest.statements[profile.placed.map.statement].shortcuts(true).lane_bytes;
            let lanes = bytes.map_or(1.0, |bytes| (vector_bytes / bytes.widest as f64).max(1.0));
            let each = if self.is_streamed(profile) { STREAMED_CYCLES } else { self.operations(profile) / lanes / 2.0 };
            volume(profile.trips, Mask::MAX) * each
        };
        self.profiles(tile).map(cycles).sum()
    }

    /// Beside a reduction, a statement that starts or finishes each sum waits for memory.
    fn is_streamed(&self, profile: &Profile<'_>) -> bool {
        let depth = |own: &Profile<'_>| own.placed.map.axes.len();
        self.has_register_tiles && self.profiles.iter().any(|other| depth(other) > depth(profile))
    }

    fn operations(&self, profile: &Profile<'_>) -> f64 {
        let accesses = if self.has_register_tiles { 0 } else { profile.main_streams().count() };
        (profile.weight() + accesses as f64).max(1.0)
    }
}

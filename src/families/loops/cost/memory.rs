//! The cache lines that a block touches, and the cycles that it takes to fetch them.

use std::collections::BTreeMap;

use super::Pricer;
use super::core::volume;
use super::profile::{Dimension, Extents, Stream};
use crate::families::loops::model::{MAX_DEPTH, Storage};
use crate::families::loops::schedule::{Mask, Motion, Tile, WHOLE};

/// Prefetchers follow 32 streams at best, and other arrays need some.
const PREFETCHED_ROWS: f64 = 24.0;
const SHORT_RUN_LINES: f64 = 2.0;

#[derive(Clone, Copy, Default)]
pub struct Footprint {
    pub lines: f64,
    /// The stretches of consecutive lines. Prefetching starts afresh for each.
    pub runs: f64,
    /// What the runs take of a cache. Rows that lie far apart compete for a few sets, and each needs an entry in
    /// the TLB.
    run_bytes: f64,
}

impl Pricer<'_> {
    /// The cycles to bring one block of `moved` into each cache that `part` fits and `whole` does not.
    pub(super) fn misses(&self, whole: Option<Tile>, part: Tile, moved: Tile) -> f64 {
        let machine = self.machine;
        let room = |Footprint { lines, run_bytes, .. }| (lines * machine.line_bytes).max(run_bytes);
        // A part of a register tile cannot tell which of its reads will come from a panel.
        let is_in_registers = |tile: Tile| tile.lanes != 0 && self.table.is_small(tile);
        let fits = |tile: Tile, bytes: f64| is_in_registers(tile) || room(self.footprint(tile)) <= bytes;
        let crossed = |&level: &usize| {
            let bytes = machine.caches()[level].0;
            fits(part, bytes) && !whole.is_some_and(|whole| fits(whole, bytes))
        };
        (0..machine.caches().len()).filter(crossed).map(|level| self.fill(level, self.footprint(moved))).sum()
    }

    /// What a loop loses by moving along more rows at once than a prefetcher follows. Only an array that is read once
    /// is sure to come from afar.
    pub(super) fn unprefetched(&self, tile: Tile, coordinate: usize, body: Tile) -> f64 {
        let (machine, mut lines) = (self.machine, 0.0);
        let [(near, _), (far, l2_miss), (_, l3_miss)] = machine.caches();
        for profile in self.profiles(body) {
            let all: Mask = (1 << profile.placed.map.axes.len()) - 1;
            let is_swept = |stream: &&Stream<'_>| {
                stream.mask() & all == all
                    && stream.motions[coordinate] == Motion::Contiguous
                    && matches!(stream.access.storage, Storage::Array(_))
                    && !stream.is_packed(body)
            };
            for stream in profile.main_streams().filter(is_swept) {
                let [step, whole] = [profile.extents(body), profile.extents(tile)];
                let step = self.covered(stream, step, &[(stream, step)]);
                let is_scattered = step.runs > PREFETCHED_ROWS && step.lines <= SHORT_RUN_LINES * step.runs;
                let bytes = volume(profile.trips, all) * stream.bytes();
                if is_scattered && step.run_bytes <= near && bytes > far {
                    lines += self.covered(stream, whole, &[(stream, whole)]).lines;
                }
            }
        }
        if lines == 0.0 { 0.0 } else { self.blocks(tile, false) * lines * (l2_miss + l3_miss) }
    }

    /// What a loop loses by taking a register tile to new rows each time. No prefetcher follows that, and the sums cannot
    /// start until their cells are there.
    pub(super) fn waits_for_cells(&self, coordinate: usize, body: Tile) -> f64 {
        if !self.has_register_tiles || self.table.is_small(body) {
            return 0.0;
        }
        let (machine, mut rows) = (self.machine, 0.0);
        for profile in self.profiles(body) {
            let extents = profile.extents(body);
            for cells in profile.main_streams().filter(|stream| stream.access.writes()) {
                let registers = volume(extents, cells.mask()) * cells.bytes() / machine.widest_bytes;
                if cells.motions[coordinate] == Motion::Strided && (2.0..=machine.registers).contains(&registers) {
                    rows = f64::max(rows, extents[coordinate]);
                }
            }
        }
        self.blocks(body, false) * rows * machine.run_lines * machine.caches()[2].1
    }

    /// The cycles to bring one block into all the caches.
    pub(super) fn compulsory_misses(&self, tile: Tile) -> f64 {
        (0..self.machine.caches().len()).map(|level| self.fill(level, self.footprint(tile))).sum()
    }

    pub(super) fn fill(&self, level: usize, Footprint { lines, runs, .. }: Footprint) -> f64 {
        // A core hides most of a wait for the second cache, with or without prefetching.
        let run_lines = if level == 0 { self.machine.run_lines.min(1.0) } else { self.machine.run_lines };
        self.machine.caches()[level].1 * (lines + runs * run_lines)
    }

    pub(super) fn footprint(&self, tile: Tile) -> Footprint {
        *self
            .footprints
            .borrow_mut()
            .entry(Tile { packed: tile.packed, ..Tile::new(tile.group, tile.block) })
            .or_insert_with(|| {
                // References that move together, as in a stencil, share their lines.
                let (mut bundles, mut panels) = (BTreeMap::<_, Vec<_>>::new(), Footprint::default());
                for profile in self.profiles(tile) {
                    let extents = profile.extents(tile);
                    for stream in profile.main_streams().filter(|stream| self.takes_room(stream, extents)) {
                        if stream.is_packed(tile) {
                            panels.lines += volume(extents, stream.mask()) * stream.bytes() / self.machine.line_bytes;
                            panels.runs += 1.0;
                            continue;
                        }
                        let sweeps = |dimension: &Dimension| {
                            (0..MAX_DEPTH).any(|at| dimension.slopes[at] != 0 && tile.block[at] == WHOLE)
                        };
                        let course = |dimension: &Dimension| {
                            (!sweeps(dimension)).then_some((dimension.slopes, dimension.offset.1))
                        };
                        let key = (stream.access.storage, stream.dimensions.iter().map(course).collect::<Vec<_>>());
                        bundles.entry(key).or_default().push((stream, extents));
                    }
                }
                let parts = bundles.values().map(|bundle| {
                    let each = bundle.iter().map(|&(stream, extents)| self.swept(stream, extents, bundle));
                    each.max_by(|a, b| a.lines.total_cmp(&b.lines)).unwrap_or_default()
                });
                parts.fold(panels, |a, b| Footprint {
                    lines: a.lines + b.lines,
                    runs: a.runs + b.runs,
                    run_bytes: a.run_bytes + b.run_bytes,
                })
            })
    }

    /// A slot's buffer is reused for each tile, so a larger block does not stream through it.
    fn takes_room(&self, stream: &Stream<'_>, extents: Extents) -> bool {
        matches!(stream.access.storage, Storage::Array(_))
            || stream.mask() != 0 && volume(extents, stream.mask()) * stream.unit <= self.hardware.buffer_bytes as f64
    }

    /// A skewed block drifts through several dimensions at once, and so covers a slanted band rather than a box.
    fn swept(&self, stream: &Stream<'_>, extents: Extents, bundle: &[(&Stream<'_>, Extents)]) -> Footprint {
        let (whole, mut step) = (self.covered(stream, extents, bundle), extents);
        let drifting = stream.dimensions.iter().filter(|dimension| dimension.slopes[0] != 0);
        step[0] = 1.0;
        let side = |dimension: &Dimension| -> f64 {
            (1..MAX_DEPTH).filter(|&at| dimension.slopes[at] != 0).map(|at| extents[at]).sum()
        };
        if drifting.clone().count() < 2 || drifting.clone().any(|dimension| side(dimension) == 0.0) {
            return whole;
        }
        let kept: f64 = drifting.map(|own| (1.0 - own.slopes[0].abs() as f64 / side(own)).max(0.0)).product();
        let band = self.covered(stream, step, bundle).lines * (1.0 + (extents[0] - 1.0) * (1.0 - kept));
        let share = (band / whole.lines).min(1.0);
        Footprint { lines: whole.lines * share, runs: whole.runs * share, run_bytes: whole.run_bytes * share }
    }

    /// The footprint of one stream, widened by the offsets of those that move with it.
    pub(super) fn covered(
        &self,
        stream: &Stream<'_>,
        extents: Extents,
        bundle: &[(&Stream<'_>, Extents)],
    ) -> Footprint {
        let line = self.machine.line_bytes;
        // For each dimension, the distance from the first index to the last, and the number of indices.
        let mut sides: Vec<(f64, f64)> = Vec::new();
        for (index, dimension) in stream.dimensions.iter().enumerate() {
            let mut offsets: Vec<_> = bundle.iter().map(|(other, _)| other.dimensions[index].offset.0).collect();
            offsets.sort_unstable();
            offsets.dedup();
            let moving = || dimension.slopes.iter().zip(extents).filter(|&(&slope, _)| slope != 0);
            let sweep: f64 = moving().map(|(slope, extent)| slope.abs() as f64 * (extent - 1.0)).sum();
            let range = (1.0 + sweep).min(dimension.length) + (offsets[offsets.len() - 1] - offsets[0]) as f64;
            sides.push((range, range.min(offsets.len() as f64 * moving().map(|(_, extent)| extent).product::<f64>())));
        }
        let (range, count) = sides.pop().unwrap_or((1.0, 1.0));
        let rows: f64 = sides.iter().map(|&(_, count)| count).product();
        let row_lines = (1.0 + (range - 1.0) * stream.unit / line).min(count * (stream.bytes() / line).ceil());
        // A diagonal has fewer elements than its box.
        let lines = (rows * row_lines).min(volume(extents, stream.mask()) * bundle.len() as f64);
        let (runs, walked) = (rows.min(lines), sides.iter().rposition(|&(_, count)| count > 1.0));
        Footprint {
            lines,
            runs,
            run_bytes: runs * walked.map_or(0.0, |at| stream.row_room(at, self.machine.run_bytes)),
        }
    }
}

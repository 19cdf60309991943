//! What the vectors that we emit, and the panels that feed them, change about a price.

use super::Pricer;
use super::core::volume;
use super::profile::{Profile, Stream};
use crate::families::loops::model::{MAX_DEPTH, Storage};
use crate::families::loops::schedule::{Motion, Tile};

/// To copy one element on its own, and to start on a row of them.
const COPY_CYCLES: f64 = 1.5;
const ROW_CYCLES: f64 = 4.0;
/// A line of a panel that outgrows the second cache is fetched, written back and fetched again, with nothing to hide that.
const SPILL_TRIPS: f64 = 6.0;

/// The vectors of one statement in a small block.
#[derive(Clone, Copy)]
pub struct Spread {
    pub coordinate: usize,
    pub width: f64,
    /// For a value of its widest type.
    pub registers: f64,
}

impl Pricer<'_> {
    /// `None` for a statement that runs one instance at a time.
    pub(super) fn spread(&self, profile: &Profile<'_>, body: Tile) -> Option<Spread> {
        let bytes = self.table.lane_bytes(profile.placed, body).filter(|_| body.lanes != 0)?;
        let is_walked = |at: usize| profile.placed.map.axes.get(at).is_some_and(|axis| axis.level.is_some());
        let strides = |at| profile.main_streams().filter(|own| self.motion(own, body, at) == Motion::Strided).count();
        let coordinate =
            (0..MAX_DEPTH).filter(|&at| body.has_lanes(at) && is_walked(at)).min_by_key(|&at| strides(at))?;
        let width = body.block[coordinate];
        let registers = self.hardware.registers_for(width, bytes.widest) as f64;
        Some(Spread { coordinate, width: width as f64, registers })
    }

    /// The loads or stores that one access of a vector takes, and the registers for what it gets.
    pub(super) fn transfers(&self, stream: &Stream<'_>, body: Tile, spread: Spread) -> (f64, f64) {
        let registers = (spread.width * stream.bytes() / self.machine.widest_bytes.max(1.0)).ceil();
        let is_aligned = stream.is_packed(body) || matches!(stream.access.storage, Storage::Slot(_));
        // A vector that lies across two lines takes two turns.
        let straddling = if is_aligned { 0.0 } else { self.machine.widest_bytes / self.machine.line_bytes };
        match self.motion(stream, body, spread.coordinate) {
            Motion::Still => (1.0, 1.0),
            Motion::Contiguous => (registers * (1.0 + straddling.min(1.0)), registers),
            Motion::Strided => (2.0 * spread.width, registers),
        }
    }

    pub(super) fn motion(&self, stream: &Stream<'_>, body: Tile, coordinate: usize) -> Motion {
        match stream.motions[coordinate] {
            Motion::Strided if stream.is_packed(body) => Motion::Contiguous,
            own => own,
        }
    }

    /// Whether the regular statements can run some lanes of their vectors and not others.
    pub(super) fn can_mask(&self, body: Tile) -> bool {
        self.regular(body).all(|profile| {
            let is_dense = |spread: Spread| {
                profile.main_streams().all(|stream| self.motion(stream, body, spread.coordinate) != Motion::Strided)
            };
            self.table.can_mask(&self.hardware, profile.placed, body)
                && self.spread(profile, body).is_some_and(is_dense)
        })
    }

    /// The cycles for one iteration that runs only part of a block of vectors, with no cell in a register.
    pub(super) fn ragged_vectors(&self, body: Tile) -> f64 {
        // There the array is read itself, if the panel could be out of date.
        let is_written = |read: &usize| matches!(self.table.reads[*read].access.storage, Storage::Array(array) if self.table.nest.arrays[array].is_written());
        let packed =
            (0..self.table.reads.len()).filter(is_written).fold(body.packed, |packed, read| packed & !(1 << read));
        let bare = Tile { lanes: body.lanes, packed, ..Tile::new(body.group, body.block) };
        if self.can_mask(bare) {
            return 1.5 * self.straight(bare);
        }
        // On average, half of the instances are there.
        let cycles =
            |own: &Profile<'_>| volume(own.extents(body), !0) * (own.weight() + own.streams.len() as f64) / 4.0;
        self.regular(body).map(cycles).sum()
    }

    /// The cycles to fill the panel for one block of `tile`.
    pub(super) fn fill_cycles(&self, tile: Tile, read: usize) -> f64 {
        let is_own = |stream: &&Stream<'_>| stream.read == Some(read);
        let found = self.profiles(tile).find_map(|profile| Some((profile, profile.streams.iter().find(is_own)?)));
        let Some((profile, stream)) = found else { return 0.0 };
        let (extents, source) =
            (profile.extents(tile), self.covered(stream, profile.extents(tile), &[(stream, profile.extents(tile))]));
        let elements = volume(extents, stream.mask());
        let lines = elements * stream.bytes() / self.machine.line_bytes;
        let is_row = |at: usize| stream.motions[at] == Motion::Contiguous && profile.accumulates_across(at);
        let copying = if (0..MAX_DEPTH).any(is_row) { ROW_CYCLES * lines } else { COPY_CYCLES * elements };
        // The source comes through the second cache, and the panel goes back there.
        let [(_, near), (room, far), _] = self.machine.caches();
        let spilled = if lines * self.machine.line_bytes > room { SPILL_TRIPS * far } else { 0.0 };
        copying + self.fill(0, source) + self.fill(1, source) + (near + spilled) * lines
    }
}

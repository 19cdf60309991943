//! The kinds of nest that have a short search of their own, and the sizes of their strips.
//!
//! Each size of strip multiplies the graph of a deep nest. A reduction or a stencil needs few, which follow from the
//! caches. So it is first searched with only those, and with every rule only if that falls short.

use super::dependences::Dependences;
use super::hardware::Hardware;
use super::placement::Map;
use super::shapes::{ANY_HEIGHT, panel_side};
use super::skewing::time_skewed;
use super::tile::{StatementTable, Tile};
use crate::families::loops::model::{Nest, Storage};

const BUFFER_PANELS: i64 = 4;
/// The rows of a tile that are to stay in the first cache, and those that its sweeps touch with them.
const ROWS: i64 = 4;
const TOUCHED_ROWS: u64 = 8;
/// A shorter row does not repay the start of a vector loop.
const ROW_LENGTHS: [u64; 2] = [256, 1024];
const STEPS: [u64; 2] = [8, 32];

#[derive(Clone, Copy, PartialEq)]
pub enum Specialty {
    /// It has a register tile, and a square panel with this side fills the cache.
    Reduction { panel_side: i64 },
    /// It can be tiled in time.
    Stencil,
}

impl Specialty {
    pub fn of(nest: &Nest, dependences: &Dependences<'_>, hardware: &Hardware) -> Option<Self> {
        let accesses = nest.scheduled().flat_map(|statement| &nest.statements[statement].accesses);
        let mut stores = accesses.filter(|access| access.writes() && matches!(access.storage, Storage::Array(_)));
        let is_repeated = stores.all(|store| store.subscripts.iter().all(|own| own.counters().all(|level| level > 0)));
        let maps =
            Vec::from_iter(nest.scheduled().map(|statement| Map { expanded: true, ..Map::original(nest, statement) }));
        if nest.ordered.is_none() && is_repeated && time_skewed(nest, dependences, &maps).is_some() {
            return Some(Self::Stencil);
        }
        panel_side(nest, hardware).map(|panel_side| Self::Reduction { panel_side })
    }
}

/// The strip along a coordinate that gives the scalars of `body` a buffer of some panels. `None` if they need none.
pub fn buffer_side(table: &StatementTable<'_>, body: Tile, coordinate: usize, panel_side: i64) -> Option<i64> {
    let scalars =
        table.private_slots(body).filter(|&(_, home)| coordinate < home).map(|(slot, _)| &table.nest.scalars[&slot]);
    let elements = scalars.map(|scalar| scalar.bytes / scalar.unit.max(1)).max()?.max(1) as i64;
    Some((BUFFER_PANELS * panel_side / elements / ANY_HEIGHT).max(1) * ANY_HEIGHT)
}

/// The strips along a coordinate that keep a skewed stencil in the first cache and in the second.
pub fn stencil_strips(table: &StatementTable<'_>, hardware: &Hardware, body: Tile, coordinate: usize) -> Vec<i64> {
    let Some(sweep) = table.deepest(body).next().filter(|placed| placed.map.is_skewed()) else { return Vec::new() };
    let (nest, depth) = (table.nest, sweep.map.axes.len());
    let bytes = nest.statements[sweep.map.statement].shortcuts(true).lane_bytes.map_or(8, |bytes| bytes.widest);
    let [near, far] = hardware.cache_bytes.map(|cache| cache / (bytes * nest.arrays.len().max(1) as u64));
    let fitting = |room: u64, [least, most]: [u64; 2]| 1 << room.clamp(least, most).ilog2();
    let length = fitting(near / TOUCHED_ROWS, ROW_LENGTHS);
    // The steps of a tile drift across twice as many rows, in each coordinate but the last.
    let steps = match depth {
        3 => fitting(far / ROW_LENGTHS[1] / 2, STEPS),
        _ => fitting((far / ROW_LENGTHS[0]).isqrt() / 2, STEPS),
    };
    match coordinate {
        0 => vec![steps],
        _ if coordinate + 1 == depth => vec![length],
        1 => vec![ROWS],
        _ => vec![ROWS, 2 * steps],
    }
}

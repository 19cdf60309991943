//! The shapes that a processor's registers and caches suggest.
//!
//! A *register tile* keeps the cells of a reduction in vector registers. For `c[i][j] += a[i][k] * b[k][j]`, with 32
//! registers of 8 elements, six rows of 32 cells take 24. Each step of `k` then loads 4 vectors of `b` and 6 elements of
//! `a` for 24 operations. Nothing here knows a product, though: it counts how each access moves along each coordinate.

use super::hardware::Hardware;
use super::placement::{Map, Placed};
use super::reads::Motion;
use super::tile::{MAX_LANES, StatementTable, Tile, WHOLE};
use crate::families::loops::model::{Access, Nest, Storage};

/// The heights that are tried, and a multiple of them all.
const HEIGHTS: [i64; 6] = [1, 2, 3, 4, 6, 8];
pub const ANY_HEIGHT: i64 = 24;
/// A row takes at most so many registers.
const ROW_REGISTERS: u64 = 4;
/// For the values on their way from a load to a cell.
const SPARE_REGISTERS: u64 = 2;
/// With fewer cells, each update waits for the one before.
const BUSY_REGISTERS: u64 = 8;
/// The shapes that are offered, if they are within this factor of the best.
const MAX_SHAPES: usize = 2;
const TOLERANCE: f64 = 1.3;
const MAX_PANEL_SIDE: i64 = 768;

/// A tile has copies along `rows` of vectors along `columns`, and stays in place along `reduction`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Axes {
    pub rows: usize,
    pub columns: usize,
    pub reduction: usize,
}

/// A statement that accumulates, and the coordinate along which its cells lie side by side.
struct Accumulation<'a> {
    placed: &'a Placed,
    lanes: usize,
    widest: u64,
}

/// The blocks, `body` with more rows and columns, that make the best use of the registers.
pub fn register_tiles(table: &StatementTable<'_>, hardware: &Hardware, body: Tile, axes: Axes) -> Vec<Tile> {
    let accumulations = table.deepest(body).map(|placed| Accumulation::of(table.nest, placed, axes));
    let Some(mut accumulations) = accumulations.collect::<Option<Vec<_>>>() else { return Vec::new() };
    if accumulations[0].lanes != axes.columns || accumulations.iter().any(|own| own.streams_a_slot(table, body, axes)) {
        return Vec::new();
    }
    // Only one of several rivals has cells in any one tile.
    if table.has_rivals(body, axes.reduction) {
        accumulations.truncate(1);
    }
    // A statement that is the transpose of another has its lanes where the other has its rows.
    let must_be_square = accumulations.iter().any(|own| own.lanes == axes.rows);
    let trips = |at| table.trips(body.with_block(at, WHOLE), at).unwrap_or(i64::MAX);
    let widest = accumulations.iter().map(|own| own.widest).fold(1, u64::max);

    let mut found = Vec::new();
    for width in (1..=MAX_LANES.ilog2()).map(|power| 1 << power).filter(|&width| width <= trips(axes.columns)) {
        let heights =
            HEIGHTS.into_iter().filter(|&rows| rows <= trips(axes.rows) && (!must_be_square || rows == width));
        let tiles = heights.map(|height| body.with_block(axes.rows, height).with_block(axes.columns, width));
        let rated = tiles.filter_map(|tile| Some((effort(table, hardware, tile, &accumulations, axes)?, tile)));
        if hardware.registers_for(width, widest) <= ROW_REGISTERS {
            found.extend(rated.min_by(|a, b| a.0.total_cmp(&b.0)));
        }
    }
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    let best = found.first().map_or(0.0, |best| best.0);
    found.into_iter().take(MAX_SHAPES).filter(|own| own.0 <= best * TOLERANCE).map(|(_, tile)| tile).collect()
}

/// The updates and loads for each instance, in one step of the reduction. `None` if the registers are too few.
fn effort(
    table: &StatementTable<'_>,
    hardware: &Hardware,
    tile: Tile,
    accumulations: &[Accumulation<'_>],
    axes: Axes,
) -> Option<f64> {
    let (mut cells, mut shared, mut loads, mut instances) = (0, 0, 0, 0);
    for &Accumulation { placed, lanes, widest } in accumulations {
        let side = |at: usize| table.side(tile, placed, at).unwrap_or(1) as u64;
        let others = || (0..placed.map.axes.len()).filter(|&at| at != lanes);
        instances += others().map(side).product::<u64>() * side(lanes);
        for access in table.nest.statements[placed.map.statement].live_accesses(true) {
            let moves = |at| placed.motion(table.nest, access, at) != Motion::Still;
            let registers = if moves(lanes) { hardware.registers_for(tile.block[lanes], widest) } else { 1 };
            let copies: u64 = others().filter(|&at| moves(at)).map(side).product();
            if access.writes() || !moves(axes.reduction) && moves(lanes) {
                cells += registers * copies;
            } else if moves(axes.reduction) {
                loads += registers * copies;
                shared += if moves(lanes) && copies == 1 { registers } else { 0 };
            }
        }
    }
    let fits = cells + shared + SPARE_REGISTERS <= hardware.vector_registers;
    fits.then(|| (cells.max(BUSY_REGISTERS).max(loads) as f64 + loads as f64 / 2.0) / instances as f64)
}

/// The coordinate, of a tile's two, along which a statement is to have its lanes.
pub fn lanes_of(nest: &Nest, placed: &Placed, axes: Axes) -> usize {
    Accumulation::of(nest, placed, axes).map_or(axes.columns, |own| own.lanes)
}

impl<'a> Accumulation<'a> {
    fn of(nest: &Nest, placed: &'a Placed, Axes { rows, columns, reduction }: Axes) -> Option<Self> {
        let statement = &nest.statements[placed.map.statement];
        let widest = statement.shortcuts(true).lane_bytes.filter(|_| statement.guards.is_empty())?.widest;
        let motion = |access: &Access, at| placed.motion(nest, access, at);
        let suits = |&lanes: &usize| {
            let is_reused = |access| (0..placed.map.axes.len()).any(|at| motion(access, at) == Motion::Still);
            statement.live_accesses(true).all(|access| match motion(access, lanes) {
                Motion::Contiguous if access.writes() => {
                    access.reads()
                        && motion(access, reduction) == Motion::Still
                        && ends_along(nest, placed, access, lanes)
                }
                _ if access.writes() => false,
                // It takes a packed copy, which pays only if it is read several times.
                Motion::Strided => is_reused(access),
                Motion::Contiguous | Motion::Still => true,
            })
        };
        Some(Self { placed, lanes: [columns, rows].into_iter().find(suits)?, widest })
    }

    /// Whether it reads new vectors in each step from a buffer that other code has filled. That would be a panel, but
    /// not in the order in which it is read.
    fn streams_a_slot(&self, table: &StatementTable<'_>, body: Tile, axes: Axes) -> bool {
        let moves = |access, at| self.placed.motion(table.nest, access, at) != Motion::Still;
        table.nest.statements[self.placed.map.statement].live_accesses(true).any(|access| {
            matches!(access.storage, Storage::Slot(slot) if table.private_slots(body).all(|(own, _)| own != slot))
                && moves(access, self.lanes)
                && moves(access, axes.reduction)
        })
    }
}

/// The buffer of a scalar could lie either way. It should lie as the array does in which its values end.
fn ends_along(nest: &Nest, placed: &Placed, access: &Access, coordinate: usize) -> bool {
    let (Storage::Slot(slot), Some(level)) = (access.storage, placed.map.axes[coordinate].level) else { return true };
    let users = nest.scalars[&slot].statements.iter().flat_map(|&user| &nest.statements[user].accesses);
    let stores = users.filter(|other| other.writes() && matches!(other.storage, Storage::Array(_)));
    let last = Vec::from_iter(stores.filter_map(|store| store.subscripts.last()?.counters().max()));
    last.is_empty() || last.contains(&level)
}

/// The side of a square panel that fills the cache, and that every register tile divides. `None` if the nest's deepest
/// statements have no such tile.
pub fn panel_side(nest: &Nest, hardware: &Hardware) -> Option<i64> {
    let depth = nest.scheduled().map(|statement| nest.loops_of(statement).len()).max()?;
    if depth < 3 || hardware.vector_bytes == 0 || nest.ordered.is_some() {
        return None;
    }
    let deepest = nest.scheduled().filter(|&statement| nest.loops_of(statement).len() == depth);
    let placed =
        deepest.filter_map(|statement| Placed::new(nest, Map { expanded: true, ..Map::original(nest, statement) }));
    let widest = |placed: Placed| {
        let pairs = (0..depth).flat_map(|columns| (0..depth).map(move |reduction| (columns, reduction)));
        let mut axes = pairs.map(|(columns, reduction)| Axes { rows: columns, columns, reduction });
        axes.find_map(|axes| Accumulation::of(nest, &placed, axes).map(|own| own.widest))
    };
    let bytes = placed.filter_map(widest).max()?;
    let lanes = (ROW_REGISTERS * hardware.vector_bytes / bytes).clamp(1, MAX_LANES as u64) as i64;
    let unit = num_integer::lcm(ANY_HEIGHT, lanes);
    // The rows of the other operands pass through the cache too.
    let side = ((hardware.cache_bytes[1] / 12 * 11 / bytes).isqrt() as i64).min(MAX_PANEL_SIDE);
    Some((side / unit).max(1) * unit)
}

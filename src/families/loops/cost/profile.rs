//! What the cost model needs to know of one placed statement.

use rustc_hash::FxHashMap;

use super::machine::Machine;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::model::{Access, Input, MAX_DEPTH, Nest, Storage, Zone};
use crate::families::loops::schedule::{Mask, Motion, Placed, StatementTable, Tile, WHOLE};
use crate::ir::{BlockId, Inst, InstId, Op, Opcode, Type, Value};

const PAGE_BYTES: f64 = 4096.0;

/// A number for each coordinate.
pub type Extents = [f64; MAX_DEPTH];

pub struct Profile<'a> {
    pub placed: &'a Placed,
    /// Typical trip counts. A coordinate that stands for no loop has one.
    pub trips: Extents,
    pub streams: Vec<Stream<'a>>,
    everywhere: Arithmetic,
    interior: Option<Arithmetic>,
    pub size: f64,
    /// The bytes of its widest value.
    widest: f64,
}

#[derive(Default)]
pub struct Arithmetic {
    /// The coordinates that each operation depends on, and how many simple ones it is worth.
    pub operations: Vec<(Mask, f64)>,
    /// The coordinates that the operations depend on which vector units lack.
    pub scalar_only: Mask,
}

/// An access, in coordinates. An expanded slot is an array over the coordinates of its home.
pub struct Stream<'a> {
    pub access: &'a Access,
    pub dimensions: Vec<Dimension>,
    /// The bytes from one index to the next in the last dimension.
    pub unit: f64,
    /// The coordinates along which its address is not affine.
    pub jumps: Mask,
    /// The dimensions that are tables of rows.
    pub tables: usize,
    pub motions: [Motion; MAX_DEPTH],
    /// Its number, if it can be packed.
    pub read: Option<usize>,
    /// It only leads to a row, which new code looks up by itself.
    pub is_lookup: bool,
}

pub struct Dimension {
    pub slopes: [i64; MAX_DEPTH],
    /// Its constant, and the typical value of its parameters.
    pub offset: (i64, i64),
    /// How many values it typically takes in the whole nest.
    pub length: f64,
    /// The number of indices that it is declared with, if that is a constant.
    size: Option<f64>,
    /// How far each level moves it.
    steps: Vec<(usize, f64)>,
}

impl<'a> Profile<'a> {
    pub fn new(
        machine: &Machine,
        analyses: &FunctionAnalyses<'_>,
        table: &'a StatementTable<'a>,
        placed: &'a Placed,
    ) -> Self {
        let (nest, function) = (table.nest, analyses.function);
        let statement = &nest.statements[placed.map.statement];
        let streams: Vec<_> = statement.accesses.iter().map(|access| Stream::new(table, placed, access)).collect();
        let mut inputs: FxHashMap<InstId, Mask> = FxHashMap::default();
        for stream in streams.iter().filter(|stream| stream.access.zone != Zone::Border) {
            let is_fixed = matches!(stream.access.storage, Storage::Array(_)) && !stream.access.writes();
            inputs.extend(stream.access.read.iter().map(|&id| (id, if is_fixed { stream.mask() } else { Mask::MAX })));
        }
        for &(id, _) in statement.inputs.iter().filter(|(_, input)| *input == Input::Induction) {
            inputs.insert(id, placed.in_coordinates(&nest.inductions[&id].value).map_or(Mask::MAX, |form| mask(&form)));
        }

        let (mut size, mut widest) = (0, 1);
        let mut arithmetic = |in_interior| {
            let (mut masks, mut arithmetic) = (inputs.clone(), Arithmetic::default());
            size = statement.shortcuts(in_interior).addresses.len();
            // A phi with one way in is no operation.
            let blocks = statement.live_blocks(in_interior);
            let is_live = |from: &&BlockId| blocks.iter().any(|(block, _)| block == *from);
            let is_idle = |inst: &Inst| inst.op == Op::Phi && inst.blocks.iter().filter(is_live).count() < 2;
            for &id in statement.shortcuts(in_interior).instructions.iter().filter(|&&id| !is_idle(&function[id])) {
                let inst = &function[id];
                size += 1 + inst.arguments().len();
                widest =
                    widest.max(analyses.module.size_of(inst.ty).filter(|_| inst.ty.lane_bits().is_some()).unwrap_or(1));
                let of = |operand: &Value| operand.as_inst().and_then(|id| masks.get(&id)).copied().unwrap_or(0);
                let own = if inst.opcode().is_some() {
                    inst.operands.iter().map(of).fold(0, |a, b| a | b)
                } else {
                    Mask::MAX
                };
                if masks.contains_key(&id) || matches!(inst.op, Op::Store(_)) && nest.ordered.is_none() {
                    continue;
                }
                masks.insert(id, own);
                arithmetic.operations.push((own, weight(machine, analyses, inst)));
                if matches!(inst.op, Op::Call(_)) || is_integer_division(inst) || inst.ty.is_vector() {
                    arithmetic.scalar_only |= own;
                }
            }
            arithmetic
        };
        let interior = (!placed.interior.is_empty()).then(|| arithmetic(true));
        let everywhere = arithmetic(false);
        let regular = streams.iter().filter(|stream| stream.access.scatter.is_none());
        let widest = regular.map(Stream::bytes).fold(widest as f64, f64::max);
        Self { placed, trips: [1.0; MAX_DEPTH], streams, everywhere, interior, size: size as f64, widest }
    }

    /// A steady loop runs in the interior.
    pub fn arithmetic(&self, body: Tile) -> &Arithmetic {
        self.interior.as_ref().filter(|_| body.steady).unwrap_or(&self.everywhere)
    }

    /// The simple operations that the arithmetic of most instances is worth.
    pub fn weight(&self) -> f64 {
        self.interior.as_ref().unwrap_or(&self.everywhere).operations.iter().map(|&(_, weight)| weight).sum()
    }

    /// Whether what it writes lies side by side along a coordinate, as the cells of a register tile do.
    pub fn accumulates_across(&self, coordinate: usize) -> bool {
        self.streams.iter().any(|stream| stream.access.writes() && stream.motions[coordinate] == Motion::Contiguous)
    }

    /// The streams of most instances.
    pub fn main_streams(&self) -> impl Iterator<Item = &Stream<'a>> + Clone {
        self.streams.iter().filter(|stream| stream.access.zone != Zone::Border)
    }

    /// Takes a trip count for each level.
    pub fn resize(&mut self, trips: &[f64]) {
        for (own, axis) in self.trips.iter_mut().zip(&self.placed.map.axes) {
            *own = axis.level.map_or(1.0, |level| trips[level]);
        }
        for dimension in self.streams.iter_mut().flat_map(|stream| &mut stream.dimensions) {
            dimension.length =
                1.0 + dimension.steps.iter().map(|&(level, step)| step * (trips[level] - 1.0)).sum::<f64>();
        }
    }

    /// The bytes of a vector that one instance takes. Targets have instructions that sum narrow elements as they are.
    pub fn lane_bytes(&self, coordinate: usize) -> f64 {
        let moves = |stream: &&Stream<'_>| stream.mask() >> coordinate & 1 == 1;
        let is_sum = self.streams.iter().any(|stream| stream.access.commutes && !moves(&stream));
        if is_sum { self.streams.iter().filter(moves).map(Stream::bytes).fold(1.0, f64::max) } else { self.widest }
    }

    /// The values that each coordinate takes in one block.
    pub fn extents(&self, tile: Tile) -> Extents {
        let cut =
            |extent: f64, at: usize| if tile.block[at] == WHOLE { extent } else { extent.min(tile.block[at] as f64) };
        let mut extents: Extents = std::array::from_fn(|at| cut(self.trips[at], at));
        // On an edge, a strip of one coordinate is a strip of the other too.
        for (at, axis) in self.placed.map.axes.iter().enumerate().filter(|(_, axis)| axis.level.is_none()) {
            if let Some(tied) = axis.value.counters().filter_map(|level| self.placed.map.coordinate(level)).max() {
                extents[tied] = cut(extents[tied], at);
            }
        }
        extents
    }

    /// The number of blocks. With `rounded`, a partial block counts as one.
    pub fn blocks(&self, tile: Tile, rounded: bool) -> f64 {
        let counts = self.trips.into_iter().zip(self.extents(tile)).map(|(trips, extent)| trips / extent);
        counts.map(|count| if rounded { count.ceil() } else { count }).product()
    }

    /// The iterations along a coordinate in which an edge of its domain cuts through a small block.
    pub fn peeled(&self, body: Tile, coordinate: usize, is_masked: bool) -> f64 {
        let mut extents = self.extents(body);
        if is_masked {
            extents[coordinate] = 1.0;
        }
        let slope = |bound: &Polynomial, at: usize| bound.slope(at).as_constant().unwrap_or(0).abs() as f64;
        let width = |bound: &Polynomial| bound.counters().map(|at| slope(bound, at) * (extents[at] - 1.0)).sum::<f64>();
        let step = body.block[coordinate] as f64;
        let is_end = |bound: &&Polynomial| bound.counters().any(|at| at == coordinate);
        let ends = self.placed.bounds.iter().filter(is_end).map(|bound| width(bound) / slope(bound, coordinate));
        ends.chain(
            self.placed.interior.iter().filter(is_end).map(|bound| step + width(bound) / slope(bound, coordinate)),
        )
        .sum::<f64>()
            / step
    }

    /// The share of its instances that lie in partial blocks of a small tile, along the coordinates of `cut`.
    pub fn left_over(&self, tile: Tile, cut: Mask) -> f64 {
        let share = |at: usize| (self.trips[at].round() % tile.block[at] as f64).max(0.5) / self.trips[at];
        (0..MAX_DEPTH).filter(|&at| tile.block[at] > 1 && cut >> at & 1 == 1).map(share).sum::<f64>().min(1.0)
    }
}

impl<'a> Stream<'a> {
    fn new(table: &StatementTable<'_>, placed: &Placed, access: &'a Access) -> Self {
        let nest = table.nest;
        let (subscripts, unit) = match access.storage {
            Storage::Array(array) => {
                let unit = nest.arrays[array].layout.strides.last().map_or(1.0, |stride| nest.estimates.of(stride));
                (access.subscripts.clone(), unit)
            }
            Storage::Slot(slot) => {
                let scalar = &table.nest.scalars[&slot];
                let home = nest.loops.path(scalar.home.filter(|_| placed.map.expanded));
                let home = home.iter().copied().map(Polynomial::counter);
                (home.chain(access.subscripts.iter().cloned()).collect(), scalar.unit as f64)
            }
        };
        let size = |index: usize| match access.storage {
            Storage::Array(array) => {
                Some(nest.arrays[array].layout.sizes[index.checked_sub(1)?].as_ref()?.as_constant()? as f64)
            }
            Storage::Slot(slot) => {
                let scalar = &nest.scalars[&slot];
                (index + 1 == subscripts.len() && !access.sites.is_empty()).then(|| (scalar.bytes / scalar.unit) as f64)
            }
        };
        let dimension = |(index, subscript): (usize, &Polynomial)| {
            let form = placed.in_coordinates(subscript).unwrap_or_default();
            let at_origin = |parameter| {
                form.evaluate(|variable| if let Variable::Parameter(_) = variable { parameter } else { 0.0 })
            };
            let step = |level| (level, nest.estimates.of(&subscript.slope(level)).abs());
            Dimension {
                slopes: std::array::from_fn(|at| form.slope(at).as_constant().unwrap_or(0)),
                offset: (at_origin(0.0) as i64, (at_origin(nest.estimates.assumed_extent) - at_origin(0.0)) as i64),
                length: 1.0,
                size: size(index),
                steps: subscript.counters().map(step).collect(),
            }
        };
        let levels = access.scatter.iter().flat_map(|scatter| &scatter.levels);
        let counters = levels.filter_map(|&level| placed.in_coordinates(&Polynomial::counter(level)));
        Self {
            access,
            dimensions: subscripts.iter().enumerate().map(dimension).collect(),
            unit,
            motions: std::array::from_fn(|at| {
                if at < placed.map.axes.len() { placed.motion(nest, access, at) } else { Motion::Still }
            }),
            read: table.reads.iter().position(|read| std::ptr::eq(read.access, access)),
            is_lookup: !nest.statements[placed.map.statement].live_accesses(true).any(|own| std::ptr::eq(own, access)),
            jumps: counters.fold(0, |all, counter| all | mask(&counter)),
            tables: if let Storage::Array(array) = access.storage { nest.arrays[array].tables.len() } else { 0 },
        }
    }

    pub fn bytes(&self) -> f64 {
        self.unit * self.access.span as f64
    }

    pub fn is_packed(&self, tile: Tile) -> bool {
        self.read.is_some_and(|read| tile.packed >> read & 1 == 1)
    }

    /// What a row takes of a cache, with `most` for the worst case, when a dimension is walked.
    pub fn row_room(&self, dimension: usize, most: f64) -> f64 {
        let inner = &self.dimensions[dimension + 1..];
        let pitch = self.unit * inner.iter().map(|inner| inner.size.unwrap_or(inner.length)).product::<f64>();
        if inner.iter().any(|inner| inner.size.is_none()) {
            return most.min(pitch);
        }
        // Rows share sets only as far as a power of two divides their pitch, and several may share a page.
        let shared_sets = f64::from((pitch as u64).trailing_zeros()).exp2();
        most.min(shared_sets.max(most * pitch / PAGE_BYTES))
    }

    /// The coordinates that its address depends on.
    pub fn mask(&self) -> Mask {
        let moves = |&at: &usize| self.dimensions.iter().any(|dimension| dimension.slopes[at] != 0);
        (0..MAX_DEPTH).filter(moves).fold(self.jumps, |mask, at| mask | 1 << at)
    }

    /// Whether another stream of the same array is always the same distance away.
    pub fn moves_with(&self, other: &Self) -> bool {
        self.dimensions.iter().zip(&other.dimensions).all(|(a, b)| (a.slopes, a.offset.1) == (b.slopes, b.offset.1))
    }

    /// Whether it has just one subscript that moves, by a stride that is not known.
    pub fn is_strided_vector(&self) -> bool {
        let is_unknown_stride = |last: &Dimension| last.size.is_none() && last.slopes == [0; MAX_DEPTH];
        self.tables == 0 && self.jumps == 0 && matches!(&self.dimensions[..], [_, last] if is_unknown_stride(last))
    }

    /// Whether it stays in place along a coordinate, or goes from each element to its neighbour.
    pub fn is_contiguous(&self, coordinate: usize) -> bool {
        self.jumps >> coordinate & 1 == 0
            && self.dimensions.iter().rev().enumerate().all(|(from_last, dimension)| {
                dimension.slopes[coordinate] == 0
                    || from_last == 0 && dimension.slopes[coordinate].abs() == self.access.span
            })
    }
}

/// The cycles from a statement's reading `from` to its writing `to`, if the one leads to the other.
pub fn latency(
    machine: &Machine,
    analyses: &FunctionAnalyses<'_>,
    nest: &Nest,
    statement: usize,
    [from, to]: [&Access; 2],
) -> Option<f64> {
    let mut ready: FxHashMap<Value, f64> = from.read.iter().map(|&id| (id.into(), 0.0)).collect();
    let statement = &nest.statements[statement];
    let own = statement.blocks.iter().flat_map(|&block| &analyses.function[block].insts).copied();
    for id in statement.recomputed().chain(own.filter(|id| statement.needed.contains(id))) {
        let inst = &analyses.function[id];
        let own = match (weight(machine, analyses, inst), inst.ty) {
            (weight, _) if weight > 1.0 => 2.0 * weight,
            _ if inst.op == Op::Phi => 0.0,
            (_, Type::Float(_)) => machine.float_latency,
            _ => 1.0,
        };
        let start = inst.operands.iter().filter_map(|operand| ready.get(operand).copied()).reduce(f64::max);
        ready.extend(start.map(|start| (id.into(), start + own)));
    }
    to.written.iter().filter_map(|value| ready.get(value).copied()).reduce(f64::max)
}

fn mask(form: &Polynomial) -> Mask {
    form.counters().fold(0, |mask, at| mask | 1 << at)
}

/// A division by a constant becomes a multiplication.
fn is_integer_division(inst: &Inst) -> bool {
    inst.opcode().is_some_and(Opcode::is_division) && inst.operands[1].as_literal().is_none()
}

fn weight(machine: &Machine, analyses: &FunctionAnalyses<'_>, inst: &Inst) -> f64 {
    match inst.op {
        // LLVM makes the call only for a negative number.
        Op::Call(_) if matches!(analyses.module.callee_name(inst), Some("sqrt" | "sqrtf")) => machine.divide_operations,
        Op::Call(_) | Op::Pure(Opcode::FRem) => machine.call_operations,
        Op::Pure(Opcode::FDiv | Opcode::Sqrt) => machine.divide_operations,
        // Some processors need several instructions, or a call, for these.
        Op::Pure(opcode) if opcode.rounds_to_integer() => machine.divide_operations,
        Op::Pure(opcode) if opcode.is_float_extreme() => 3.0,
        _ if is_integer_division(inst) => machine.divide_operations,
        // It folds into the sum or the product that uses it.
        Op::Pure(Opcode::FNeg) => 0.0,
        // There are twice as many units for simple integer operations.
        Op::Pure(opcode) if inst.ty.int_bits().is_some() && opcode != Opcode::Mul && !opcode.is_division() => 0.5,
        _ => 1.0,
    }
}

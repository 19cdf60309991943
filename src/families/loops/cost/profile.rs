//! What the cost model needs to know of one placed statement.

use rustc_hash::FxHashMap;

use super::machine::Machine;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::model::{Access, Input, MAX_DEPTH, Nest, Storage};
use crate::families::loops::schedule::{Mask, Placed, StatementTable, Tile, WHOLE};
use crate::ir::{Inst, InstId, Op, Opcode, Type, Value};

const PAGE_BYTES: f64 = 4096.0;

/// A number for each coordinate.
pub type Extents = [f64; MAX_DEPTH];

pub struct Profile<'a> {
    pub placed: &'a Placed,
    /// Typical trip counts. A coordinate that stands for no loop has one.
    pub trips: Extents,
    pub streams: Vec<Stream<'a>>,
    /// The arithmetic: the coordinates that each operation depends on, and how many simple ones it is worth.
    pub operations: Vec<(Mask, f64)>,
    pub size: f64,
    /// The bytes of its widest value.
    widest: f64,
    /// It has an operation that vector units lack, with the coordinates that such operations depend on.
    pub scalar_only: Mask,
}

/// An access, in coordinates. An expanded slot is an array over the coordinates of its home.
pub struct Stream<'a> {
    pub access: &'a Access,
    pub dimensions: Vec<Dimension>,
    /// The bytes from one index to the next in the last dimension.
    pub unit: f64,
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
        let (nest, function, index) = (table.nest, analyses.function, placed.map.statement);
        let statement = &nest.statements[index];
        let streams: Vec<_> =
            table.nest.statements[index].accesses.iter().map(|access| Stream::new(table, placed, access)).collect();

        let mut masks: FxHashMap<InstId, Mask> = FxHashMap::default();
        for stream in &streams {
            let is_fixed = matches!(stream.access.storage, Storage::Array(_)) && !stream.access.writes();
            masks.extend(stream.access.read.iter().map(|&id| (id, if is_fixed { stream.mask() } else { Mask::MAX })));
        }
        for &(id, _) in statement.inputs.iter().filter(|(_, input)| *input == Input::Induction) {
            masks.insert(id, placed.in_coordinates(&nest.inductions[&id].value).map_or(Mask::MAX, |form| mask(&form)));
        }
        let (mut operations, mut scalar_only, mut widest, mut size) = (Vec::new(), 0, 1, statement.addresses.len());
        for id in instructions(analyses, nest, index) {
            let inst = &function[id];
            size += 1 + inst.arguments().len();
            widest =
                widest.max(analyses.module.size_of(inst.ty).filter(|_| inst.ty.lane_bits().is_some()).unwrap_or(1));
            let of = |operand: &Value| operand.as_inst().and_then(|id| masks.get(&id)).copied().unwrap_or(0);
            let own =
                if inst.opcode().is_some() { inst.operands.iter().map(of).fold(0, |a, b| a | b) } else { Mask::MAX };
            if masks.contains_key(&id) || matches!(inst.op, Op::Store(_)) && nest.ordered.is_none() {
                continue;
            }
            masks.insert(id, own);
            operations.push((own, weight(machine, analyses, inst)));
            if matches!(inst.op, Op::Call(_)) || is_integer_division(inst) || inst.ty.is_vector() {
                scalar_only |= own;
            }
        }
        let widest = streams.iter().map(Stream::bytes).fold(widest as f64, f64::max);
        Self { placed, trips: [1.0; MAX_DEPTH], streams, operations, size: size as f64, widest, scalar_only }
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
    pub fn peeled(&self, body: Tile, coordinate: usize) -> f64 {
        let extents = self.extents(body);
        let slope = |bound: &Polynomial, at: usize| bound.slope(at).as_constant().unwrap_or(0).abs() as f64;
        let width = |bound: &Polynomial| bound.counters().map(|at| slope(bound, at) * (extents[at] - 1.0)).sum::<f64>();
        let ends = self.placed.bounds.iter().filter(|bound| bound.counters().any(|at| at == coordinate));
        ends.map(|bound| width(bound) / slope(bound, coordinate)).sum()
    }

    /// The share of its instances that lie in partial blocks of a small tile.
    pub fn left_over(&self, tile: Tile) -> f64 {
        let share =
            |(trips, size): (f64, i64)| if size > 1 { (trips.round() % size as f64).max(0.5) / trips } else { 0.0 };
        self.trips.into_iter().zip(tile.block).map(share).sum::<f64>().min(1.0)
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
                (home.iter().copied().map(Polynomial::counter).collect(), scalar.bytes as f64)
            }
        };
        let size = |index: usize| match access.storage {
            Storage::Array(array) => Some(nest.arrays[array].layout.sizes[index.checked_sub(1)?].as_constant()? as f64),
            Storage::Slot(_) => None,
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
        Self { access, dimensions: subscripts.iter().enumerate().map(dimension).collect(), unit }
    }

    pub fn bytes(&self) -> f64 {
        self.unit * self.access.span as f64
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
        (0..MAX_DEPTH).filter(moves).fold(0, |mask, at| mask | 1 << at)
    }

    /// Whether another stream of the same array is always the same distance away.
    pub fn moves_with(&self, other: &Self) -> bool {
        self.dimensions.iter().zip(&other.dimensions).all(|(a, b)| (a.slopes, a.offset.1) == (b.slopes, b.offset.1))
    }

    /// Whether it stays in place along a coordinate, or goes from each element to its neighbour.
    pub fn is_contiguous(&self, coordinate: usize) -> bool {
        self.dimensions.iter().rev().enumerate().all(|(from_last, dimension)| {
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
    for id in instructions(analyses, nest, statement) {
        let inst = &analyses.function[id];
        let own = match (weight(machine, analyses, inst), inst.ty) {
            (weight, _) if weight > 1.0 => 2.0 * weight,
            (_, Type::Float(_)) => machine.float_latency,
            _ => 1.0,
        };
        let start = inst.operands.iter().filter_map(|operand| ready.get(operand).copied()).reduce(f64::max);
        ready.extend(start.map(|start| (id.into(), start + own)));
    }
    to.written.iter().filter_map(|value| ready.get(value).copied()).reduce(f64::max)
}

/// What a copy of a statement computes, operands first.
fn instructions(analyses: &FunctionAnalyses<'_>, nest: &Nest, statement: usize) -> Vec<InstId> {
    let statement = &nest.statements[statement];
    let own = statement.blocks.iter().flat_map(|&block| &analyses.function[block].insts).copied();
    statement.recomputed().chain(own.filter(|id| statement.needed.contains(id))).collect()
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
        _ if is_integer_division(inst) => machine.divide_operations,
        // There are twice as many units for simple integer operations.
        Op::Pure(opcode) if inst.ty.int_bits().is_some() && opcode != Opcode::Mul && !opcode.is_division() => 0.5,
        _ => 1.0,
    }
}

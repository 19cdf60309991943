//! The trip counts for which a nest is priced.

use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::model::{Array, Nest};
use crate::families::loops::schedule::Specialty;
use crate::ir::{Op, Value};

/// A smaller multiple of a parameter is more likely an offset, as in `a[2 * n + j]`.
const LEAST_IMPLIED_SIZE: i64 = 16;
/// Rows of the assumed extent just fit the first cache, and a stencil's tiles should not count on that.
const GRID_FACTOR: f64 = 2.0;
/// A tile that drifts for longer than the grid is wide would leave it.
const TIME_FACTOR: f64 = 0.2;
/// With the assumed extent in each of three dimensions, an array would take gigabytes.
const CUBE_SIDE: f64 = 200.0;
/// A batch is often too small to fill a register tile.
const BATCH_SIZE: f64 = 8.0;

/// By level. An unknown count is the assumed extent, unless a declared dimension leaves room for less.
pub fn typical_trips(analyses: &FunctionAnalyses<'_>, nest: &Nest, specialty: Option<Specialty>) -> Vec<f64> {
    let mut trips = nest.estimates.trips.clone();
    if specialty == Some(Specialty::Stencil) {
        for (trips, own) in trips.iter_mut().zip(nest.loops.iter()).filter(|(_, own)| own.constant_trips.is_none()) {
            *trips *= if own.outer().is_some() { GRID_FACTOR } else { TIME_FACTOR };
        }
    }
    if let Some(Specialty::Reduction { .. }) = specialty {
        batches(nest).for_each(|level| trips[level] = trips[level].min(BATCH_SIZE));
    }
    for array in &nest.arrays {
        let sizes = array.layout.sizes.iter().map(|size| size.as_ref()?.as_constant());
        let sizes: Vec<_> = [rows(analyses, array)].into_iter().chain(sizes).collect();
        for reference in &array.layout.references {
            let mut caps = Vec::new();
            for (subscript, size) in reference.subscripts.iter().zip(&sizes) {
                let size = implied_size(subscript).or(*size);
                for level in subscript.counters().filter(|&level| nest.loops[level].constant_trips.is_none()) {
                    let slope = subscript.slope(level).as_constant();
                    caps.push((level, size.zip(slope).map(|(size, slope)| (size / slope.abs()).max(1) as f64)));
                }
            }
            let is_cube =
                array.is_written() && reference.subscripts.iter().filter(|own| own.has_counters()).count() > 2;
            // A pointer to planes of 35 by 35 most likely leads to a cube.
            let known = caps.iter().filter_map(|&(_, cap)| cap);
            let is_slice = reference.subscripts.iter().any(|subscript| implied_size(subscript).is_some());
            let side = known.clone().reduce(f64::max).filter(|_| is_slice || known.count() > 1);
            let side = side.or(Some(CUBE_SIDE).filter(|_| is_cube));
            for (level, cap) in caps {
                trips[level] = trips[level].min(cap.or(side).unwrap_or(f64::MAX));
            }
        }
    }
    trips
}

/// The loops like `b` in `out[b][t][o] += in[b][t][i] * w[o][i]`, whose counter only ever picks a group of rows.
fn batches(nest: &Nest) -> impl Iterator<Item = usize> {
    let is_batch = |level: usize, inner: usize| {
        let mut references = nest.arrays.iter().flat_map(|array| &array.layout.references);
        references.all(|reference| {
            let place = |level| reference.subscripts.iter().position(|own| own.counters().any(|at| at == level));
            match (place(level), place(inner)) {
                (Some(group), Some(row)) => group < row && row + 1 < reference.subscripts.len(),
                (group, row) => group == row,
            }
        })
    };
    let pairs = nest.loops.iter().enumerate().filter_map(|(inner, own)| Some((own.outer()?, inner)));
    pairs
        .filter(move |&(level, inner)| nest.loops[level].constant_trips.is_none() && is_batch(level, inner))
        .map(|pair| pair.0)
}

/// In `a[k][j]` of 37 columns, a nest without the loop over `k` sees the subscript `37k + j`.
fn implied_size(subscript: &Polynomial) -> Option<i64> {
    let rows = subscript.terms().filter(|(monomial, _)| matches!(monomial, [Variable::Parameter(_)]));
    rows.map(|(_, factor)| factor.abs()).filter(|&size| size >= LEAST_IMPLIED_SIZE).min()
}

/// The size of an array's first dimension, if its base is an object of known size.
fn rows(analyses: &FunctionAnalyses<'_>, array: &Array) -> Option<i64> {
    let bytes = match array.base {
        Value::Global(id) => analyses.module.size_of(analyses.module.globals[id].value_type)?,
        Value::Inst(id) => match analyses.function[id].op {
            Op::Alloca { size, .. } => {
                size?.checked_mul(analyses.function[id].operands[0].as_int()?.try_into().ok()?)?
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(i64::try_from(bytes).ok()? / array.layout.strides[0].as_constant()?).filter(|&rows| rows > 1)
}

//! The conflicts of each access, before and after, as data.

use serde::Serialize;

use super::array::{Array, Divisible};
use super::choose::{Choice, Home, Verdict};
use super::cost::trace::IDLE;
use super::cost::{Estimate, Model, requests};
use super::kernel::Kernel;
use super::mapping::Mapping;
use super::notes::why_unchanged;
use super::remap::Remapping;
use crate::llvm::plain_name;

/// The shared memory of one kernel.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct KernelProfile {
    /// Its symbol.
    pub symbol: String,
    /// Its name in the source.
    pub name: String,
    /// The shape of the block that the figures are for.
    pub shape: [u32; 3],
    /// Whether that shape was inferred from the indexing.
    pub shape_is_guessed: bool,
    /// The other shapes that are as likely.
    pub other_shapes: Vec<[u32; 3]>,
    /// If an address depends on an argument or on a value that the whole block loads, what was taken for each.
    pub guessed_argument: Option<u64>,
    /// The number of banks, of 4 bytes each.
    pub banks: u32,
    /// Its arrays.
    pub arrays: Vec<ArrayProfile>,
    /// The barriers that order nothing, and would go.
    pub needless_barriers: usize,
}

/// One array of one kernel.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ArrayProfile {
    /// Its name in the source.
    pub name: String,
    /// Its bytes before and after, unless the launch gives them.
    pub bytes: Option<[u32; 2]>,
    /// The layout that it would get, in words.
    pub layout: String,
    /// Why it keeps its conflicts, if it does.
    pub reason: Option<String>,
    /// Its accesses.
    pub accesses: Vec<AccessProfile>,
}

/// One instruction that accesses an array.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AccessProfile {
    /// The source file, if the module has debug info.
    pub file: Option<String>,
    /// The source line, if the module has debug info.
    pub line: Option<u32>,
    /// `load`, `store`, `atomic`, `copy from` or `copy to`.
    pub kind: &'static str,
    /// The bytes that each lane accesses.
    pub bytes: u32,
    /// Whether the address depends on data, for which random values stand in.
    pub depends_on_data: bool,
    /// As the array is declared. `None` if the trace did not reach the access.
    pub before: Option<Conflicts>,
    /// In the new layout. `None` also for an array in registers.
    pub after: Option<Conflicts>,
}

/// How the banks serve one access, once it is merged with its neighbours.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Conflicts {
    /// The cycles of its worst phase. 1 means no conflict.
    pub degree: u32,
    /// Its share of the bank cycles of one block, with long loops cut short.
    pub cycles: f64,
    /// The bytes that each lane asks for in one instruction.
    pub width: u32,
    /// The lanes of the worst phase, each with the offset that it asks for.
    pub lanes: Vec<(usize, u32)>,
}

pub fn of_kernel(kernel: &Kernel<'_>, arrays: &[Array], model: &Model<'_>, choice: &Choice) -> KernelProfile {
    let (symbol, shape) = (kernel.function().name.clone(), model.traces[0].guess.shape);
    let mut other_shapes =
        Vec::from_iter(model.traces.iter().map(|trace| trace.guess.shape).filter(|&other| other != shape));
    other_shapes.sort_unstable();
    other_shapes.dedup();
    let of_array = |(index, (array, verdict))| of_array(kernel, model, index, array, verdict);
    KernelProfile {
        name: plain_name(&symbol),
        symbol,
        shape,
        shape_is_guessed: kernel.launch.shape().is_none(),
        other_shapes,
        guessed_argument: model.has_parameters.then_some(model.traces[0].guess.argument),
        banks: model.banks.count,
        arrays: arrays.iter().zip(&choice.verdicts).enumerate().map(of_array).collect(),
        needless_barriers: choice.skipped.len(),
    }
}

fn of_array(kernel: &Kernel<'_>, model: &Model<'_>, index: usize, array: &Array, verdict: &Verdict) -> ArrayProfile {
    let before = conflicts(model, index, array, &Mapping::identity(array.size), &verdict.before[0]);
    let (layout, size, after) = match &verdict.home {
        Home::Banks(mapping) => {
            (mapping.to_string(), mapping.size, conflicts(model, index, array, mapping, &verdict.after[0]))
        }
        Home::Registers(_) => ("kept in registers".to_owned(), 0, vec![None; before.len()]),
    };
    let sites = array.sites.iter().zip(&model.traces[0].visits[index]).zip(before.into_iter().zip(after));
    let accesses = sites.map(|((site, visits), (before, after))| {
        let at = kernel.body[site.access.inst].users_location();
        let kind = match (site.divisible, site.access.reads, site.access.writes) {
            (Divisible::Copy, true, _) => "copy from",
            (Divisible::Copy, false, _) => "copy to",
            (_, true, true) => "atomic",
            (_, true, false) => "load",
            (_, false, _) => "store",
        };
        let (file, line) = at.map(|at| (at.file.to_string(), at.line)).unzip();
        AccessProfile { file, line, kind, bytes: site.bytes, depends_on_data: visits.depends_on_data, before, after }
    });
    let keeps_conflicts = verdict.home.is_declared() && verdict.before[0].has_conflicts();
    ArrayProfile {
        name: array.name.clone(),
        bytes: (!array.is_dynamic()).then_some([array.size, size]),
        layout,
        reason: keeps_conflicts.then(|| why_unchanged(array).to_owned()),
        accesses: accesses.collect(),
    }
}

/// By site.
fn conflicts(
    model: &Model<'_>,
    index: usize,
    array: &Array,
    mapping: &Mapping,
    estimate: &Estimate,
) -> Vec<Option<Conflicts>> {
    let mut worst: Vec<Option<Conflicts>> = vec![None; array.sites.len()];
    for request in requests::batches(&mut Remapping::new(array, mapping)).iter().flat_map(|batch| &batch.requests) {
        for pattern in model.traces[0].visits[index][request.site].patterns.keys() {
            for (phase, degree) in model.serve(index, mapping, request, pattern) {
                let active =
                    phase.iter().filter_map(|&lane| Some((lane, *pattern.get(lane).filter(|&&at| at != IDLE)?)));
                let lanes =
                    Vec::from_iter(active.map(|(lane, offset)| (lane, mapping.apply(offset + request.skipped))));
                for &(site, _) in &request.shares {
                    if worst[site]
                        .as_ref()
                        .is_none_or(|known| (known.degree, known.lanes.len()) < (degree, lanes.len()))
                    {
                        let (cycles, lanes) = (estimate.cycles[site], lanes.clone());
                        worst[site] = Some(Conflicts { degree, cycles, width: request.bytes, lanes });
                    }
                }
            }
        }
    }
    worst
}

//! How large the arrays of a kernel may become: not so large that fewer groups run together.

use std::collections::{BTreeMap, BTreeSet};

use super::trace::Trace;
use crate::engine::plan::{Kind, Pricing};
use crate::families::layout::array::Array;
use crate::families::layout::kernel::Kernel;
use crate::families::layout::obstacles::is_unseen;
use crate::gpu::SHARED_SPACE;
use crate::gpu::launch::max_group_size;
use crate::gpu::occupancy::{ComputeUnit, Occupancy};
use crate::gpu::pack::{Need, Sharing, llvm_layout, pack};
use crate::gpu::variable::Variable;
use crate::ir::{Type, Value};

/// An array that no longer is as declared.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resize {
    pub bytes: u64,
    pub variable: Variable,
    align: u64,
    /// Where a pointer becomes an integer, `lds` cannot tell when the array is live.
    hides_lifetime: bool,
}

pub struct Room<'k> {
    kernel: &'k Kernel<'k>,
    /// The bytes and the alignment of each static variable.
    declared: BTreeMap<Variable, (u64, u64)>,
    /// For each likely launch, and then for the largest that is allowed.
    occupancies: Vec<Occupancy>,
    /// 0 if the kernel may have more shared memory than can be seen.
    limit: u64,
}

impl Resize {
    pub fn new(array: &Array, bytes: u32) -> Self {
        let hides_lifetime = bytes > 0 && array.has_pointer_leaf();
        Self { bytes: bytes.into(), variable: array.variable, align: array.align.into(), hides_lifetime }
    }
}

impl<'k> Room<'k> {
    pub fn new(kernel: &'k Kernel<'k>, unit: &ComputeUnit, traces: &[Trace]) -> Self {
        let Kernel { module, body, view, flow, .. } = kernel;
        let hidden = view.hidden_globals.iter().filter_map(|&id| Variable::of(module, Value::Global(id)));
        let variables = BTreeSet::from_iter(flow.accesses.keys().copied().chain(hidden));
        let extent = |&variable: &Variable| {
            let Variable::Static(id) = variable else { return None };
            Some((variable, (module.size_of(module[id].value_type)?, module[id].align)))
        };
        let declared = BTreeMap::from_iter(variables.iter().filter_map(extent));
        let is_all_seen = declared.len() == variables.len()
            && !body.params.contains(&Type::Ptr(SHARED_SPACE))
            && !body.instructions().any(|(_, inst)| is_unseen(module, inst));
        let sizes = traces.iter().map(|trace| trace.guess.shape.iter().product());
        let sizes = sizes.chain([max_group_size(kernel.function())]);
        Self {
            kernel,
            declared,
            occupancies: sizes.map(|size| unit.occupancy_of_groups(kernel.function(), size)).collect(),
            limit: if is_all_seen { unit.frame_limit as u64 } else { 0 },
        }
    }

    /// The share of the most waves that the frame leaves no room for.
    pub fn lost_occupancy(&self, resize: Option<Resize>) -> f64 {
        let occupancy = self.occupancies[0];
        1.0 - occupancy.waves(self.frame(&resize.into_iter().collect(), false)) as f64 / occupancy.most_waves as f64
    }

    fn frame(&self, resizes: &BTreeSet<Resize>, overlays: bool) -> u64 {
        let resized = |variable| resizes.iter().find(|resize| resize.variable == variable);
        let mut needs = Vec::from_iter(self.declared.iter().map(|(&variable, &declared)| {
            let (bytes, align) = resized(variable).map_or(declared, |resize| (resize.bytes, resize.align));
            Need::new(variable, bytes, align)
        }));
        needs.retain(|need| need.size() > 0);
        if !self.kernel.is_on_amdgpu() {
            // ptxas chooses the order, so after a change any gap may open.
            let align = needs.iter().map(|need| need.align).max().filter(|_| !resizes.is_empty());
            return needs.iter().map(|need| need.size().next_multiple_of(align.unwrap_or(1))).sum();
        }
        let Some(usage) = overlays.then(|| self.kernel.usage()).flatten() else {
            return llvm_layout(needs.into_iter()).size;
        };
        let open = needs.iter().filter(|need| resized(need.cell).is_none_or(|resize| !resize.hides_lifetime));
        let sharing: BTreeMap<_, Sharing> =
            usage.sharing(open.map(|need| (need.cell, need.size()))).into_iter().collect();
        for need in &mut needs {
            need.sharing = sharing.get(&need.cell).copied().unwrap_or_default();
        }
        pack(&BTreeMap::from([((), needs)]), &[], &mut 0).get(&()).map_or(0, |frame| frame.size)
    }
}

impl Pricing for Room<'_> {
    type Decision = Resize;

    fn kind(&self, _: &Resize) -> Kind {
        Kind::Scarce
    }

    /// The frame must do both as LLVM lays it out and as `lds` does.
    fn price(&self, resizes: &BTreeSet<Resize>) -> Option<f64> {
        let fits = |overlays: bool| {
            let [before, after] = [&BTreeSet::new(), resizes].map(|resizes| self.frame(resizes, overlays));
            let keeps_groups =
                |room: &Occupancy| room.groups(after) >= room.groups(before) && room.waves(after) >= room.waves(before);
            after <= before || after <= self.limit && self.occupancies.iter().all(keeps_groups)
        };
        (resizes.is_empty() || fits(false) && (self.declared.len() < 2 || fits(true))).then_some(0.0)
    }

    fn steps(&self) -> usize {
        0
    }
}

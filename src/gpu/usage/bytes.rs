//! Which bytes of its variable each access may touch, from the work-item ids, arithmetic, guards and loops.

use std::ops::Range;

use super::accesses::{Access, Accesses};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::values::offsets::Offsets;
use crate::gpu::OFFSET_BITS;
use crate::gpu::launch::Launch;
use crate::gpu::variable::Variable;
use crate::ir::Module;

/// The bytes that an access to `variable` stays within, if that is known.
pub fn size(module: &Module, variable: Variable) -> Option<u64> {
    let Variable::Static(id) = variable else { return None };
    // A vector or an odd integer has padding that an access may reach, and that the size leaves out.
    let ty = module[id].value_type;
    module.size_of(ty).filter(|size| size.is_power_of_two() || !(ty.is_vector() || ty.int_bits().is_some()))
}

pub fn hull<'a>(accesses: impl Iterator<Item = &'a Access>) -> Option<Range<u64>> {
    accesses.map(|access| access.bytes.clone()).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}

/// Sets [`Access::bytes`] for each variable that has a [`size`]. To go outside the variable is undefined.
pub fn narrow(analyses: &FunctionAnalyses<'_>, launch: &Launch, accesses: &mut Accesses) {
    let wanted = accesses.values().flatten().flat_map(|access| access.length.into_iter().chain([access.address]));
    let mut offsets = Offsets::new(analyses.known_of(wanted, launch.seeds()), analyses.uses(), OFFSET_BITS);
    for (&variable, accesses) in accesses {
        let Some(size) = size(analyses.module, variable) else { continue };
        let clamp = |offset: i128| offset.clamp(0, size.into()) as u64;
        for access in accesses {
            let point = analyses.points().before(access.block, access.place);
            let (first, last) = offsets.at(access.address, point).signed;
            let length = access.length.and_then(|length| offsets.known().at(length, point).bounds);
            let longest = length.map_or(size.into(), |length| length.unsigned.1.min(size.into()));
            let bytes = clamp(first)..clamp(last + longest as i128);
            access.bytes = if bytes.is_empty() { 0..size } else { bytes };
        }
    }
}

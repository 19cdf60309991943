//! Telling a nest's loads and stores from C's `errno`, a lone `int` that the library owns and math calls set.

use super::addresses::Address;
use super::shape::Segment;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::memory::alias::{is_function_local, underlying_object};
use crate::analysis::memory::tbaa::{self, Lineage};
use crate::analysis::recurrence::{Assumption, Premises, Region};
use crate::ir::{BlockId, GlobalKind, Inst, Op, Value};

const ERRNO_BYTES: i64 = 4;

/// Whether a load or store of `bytes` has a type and an object that `errno`, or a part of it, may be accessed with.
pub fn may_access(analyses: &FunctionAnalyses<'_>, inst: &Inst, bytes: i64) -> bool {
    let is_other = |address| match underlying_object(analyses.module, analyses.function, address) {
        Value::Global(id) => {
            analyses.module[id].kind == GlobalKind::Variable && !analyses.module[id].name.contains("errno")
        }
        Value::Arg(index) if is_shared_local(analyses, index as usize) => true,
        object => is_function_local(analyses.function, object),
    };
    // An enum may be an `int`, so only the types that surely are none count.
    let is_other_type = |name| matches!(name, "float" | "short" | "bool" | "_Bool" | "any pointer");
    bytes <= ERRNO_BYTES
        && !tbaa::is_field(inst)
        && !Lineage::of(inst).is_some_and(|lineage| lineage.names().any(is_other_type))
        && inst.address().is_some_and(|address| !is_other(address))
}

/// What makes an access in `block` span more than an `int` in each run of its innermost loop, so that its object is
/// not `errno`. For `x[i * n]` of `char`, that is `n >= 1` and five iterations.
pub fn spans_more(region: &Region<'_>, segment: &Segment, block: BlockId, address: &Address) -> Option<Premises> {
    let (counter, form) = (segment.scope?, address.form.as_ref()?);
    let innermost = &region.loops()[counter];
    let is_steady = innermost.is_simple()
        && innermost.is_rectangular()
        && region.analyses.dominators().dominates(block, innermost.latch)
        && form.lookups.iter().all(|lookup| lookup.offset.counters().all(|other| other != counter));
    let slope = form.value.slope(counter);
    if !is_steady || slope.has_counters() {
        return None;
    }
    let stride = if slope.as_constant().is_some_and(i64::is_negative) { slope.scaled(-1)? } else { slope };
    // The accesses must not overlap, and the test must still hold after an `int`'s worth of them.
    let fall = innermost.descent.checked_mul(ERRNO_BYTES / address.bytes)?;
    let mut premises = Premises::default();
    for surplus in [stride.offset(-address.bytes)?, innermost.room()?.offset(-fall)?] {
        if surplus.as_constant().is_some_and(i64::is_negative) {
            return None;
        }
        premises.assume(Assumption::not_negative(surplus, segment.scope));
    }
    Some(premises)
}

/// Whether an argument of an OpenMP region is a variable on the stack of the function that forks it.
fn is_shared_local(analyses: &FunctionAnalyses<'_>, index: usize) -> bool {
    let FunctionAnalyses { module, function, .. } = *analyses;
    let Some(id) = module.function_named(&function.name).filter(|_| function.name.contains(".omp_outlined")) else {
        return false;
    };
    let insts = module.definitions().flat_map(|(_, caller)| caller.instructions().map(move |(_, inst)| (caller, inst)));
    insts.filter(|(_, inst)| inst.operands.contains(&Value::Function(id))).all(|(caller, call)| {
        // The runtime takes a location, a count and the region, and passes two thread numbers in their place.
        let shift = usize::from(module.callee_name(call) == Some("__kmpc_fork_call"));
        let passed = call.arguments().get(index + shift).filter(|_| shift == 1 || call.direct_callee() == Some(id));
        passed.and_then(|&value| caller.definition(value)).is_some_and(|slot| matches!(slot.op, Op::Alloca { .. }))
    })
}

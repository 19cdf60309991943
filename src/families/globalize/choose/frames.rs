//! How much the stack may gain. A launch reserves it for every thread, from a bound that the back end works out.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::families::globalize::analysis::kernels::Kernels;
use crate::families::globalize::analysis::variable::{Fate, VariableId, Variables};
use crate::ir::{FuncId, Module, Op};

/// Which of the variables that are `offered` the stack exceed `limit` when the smallest go first. Each saves one
/// allocation, whatever its size.
///
/// All frames below an entry point count together, not only those of one chain, since inlining may merge them.
pub fn crowded_out(
    module: &Module,
    variables: &Variables,
    kernels: &Kernels,
    mut offered: Vec<VariableId>,
    limit: u64,
) -> FxHashSet<VariableId> {
    let mut crowded_out = FxHashSet::default();
    if offered.is_empty() {
        return crowded_out;
    }
    let frames = frame_bytes(module, variables);
    let (mut used, mut entries_of) = (Vec::new(), FxHashMap::<FuncId, Vec<usize>>::default());
    for entry in kernels.entry_points() {
        let reached = kernels.calls.reachable([entry]);
        for &function in &reached {
            entries_of.entry(function).or_default().push(used.len());
        }
        used.push(reached.iter().filter_map(|function| frames.get(function)).copied().fold(0, u64::saturating_add));
    }
    offered.sort_by_key(|&id| variables[id].padded_bytes());
    for id in offered {
        let entries = entries_of.get(&variables[id].function).map_or(&[][..], Vec::as_slice);
        let bytes = variables[id].padded_bytes();
        if entries.iter().any(|&entry| used[entry].saturating_add(bytes) > limit) {
            crowded_out.insert(id);
            continue;
        }
        for &entry in entries {
            used[entry] = used[entry].saturating_add(bytes);
        }
    }
    crowded_out
}

/// What each function has on the stack already, or will get from LLVM.
fn frame_bytes(module: &Module, variables: &Variables) -> FxHashMap<FuncId, u64> {
    let allocas = module.definitions().flat_map(|(id, function)| {
        function.instructions().filter_map(move |(_, inst)| {
            let Op::Alloca { size, .. } = inst.op else { return None };
            Some((id, size?.saturating_mul(u64::try_from(inst.operands[0].as_int()?).ok()?)))
        })
    });
    let removed = variables.iter().filter(|variable| variable.llvm.fate == Fate::Removed);
    let mut frames = FxHashMap::<FuncId, u64>::default();
    for (function, bytes) in allocas.chain(removed.filter_map(|variable| Some((variable.function, variable.bytes?)))) {
        let frame = frames.entry(function).or_default();
        *frame = frame.saturating_add(bytes);
    }
    frames
}

//! Private copies of exported functions. All callers of a copy are known, and so is the context of its sites.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::calls::graph::{closure, functions_in};
use crate::families::globalize::analysis::kernels::Kernels;
use crate::families::globalize::analysis::runtime::DeviceRuntime;
use crate::ir::{FuncId, Function, InstId, Linkage, Module, Value};

/// Gives the module's kernels their own copy of each function in `wanted`, of the open functions on
/// the way there, and of the regions of all these.
pub fn make(module: &mut Module, kernels: &Kernels, wanted: &[FuncId]) {
    let Some(runtime) = DeviceRuntime::of(module) else { return };
    let can_copy = |id: FuncId| {
        let function = &module[id];
        kernels.is_open(id)
            && !kernels.reaching(id).is_empty()
            && !function.linkage.is_interposable()
            && function.can_be_cloned()
    };
    let callers = |id| kernels.calls.sites(id).iter().map(|site| site.caller).filter(|&caller| can_copy(caller));
    let on_the_way = closure(wanted.iter().copied().filter(|&id| can_copy(id)), callers);
    // Outlined code is local, and is rewritten together with the function that starts it.
    let is_outlined = |&callee: &FuncId| can_copy(callee) && module[callee].name.contains("omp_outlined");
    let copied = closure(on_the_way, |id| kernels.calls.callees(id).iter().copied().filter(is_outlined));
    let closed = module.definitions().map(|(id, _)| id).filter(|&id| !kernels.is_open(id));
    let calls: Vec<_> = closed.chain(copied.iter().copied()).map(|id| (id, entered(&module[id], &runtime))).collect();

    let mut copies = FxHashMap::default();
    for &id in &copied {
        let name = format!("{}.private", module[id].name);
        copies.insert(id, module.clone_function(id, name));
    }
    for (caller, operands) in calls {
        for (inst, position, callee) in operands {
            if let Some(&copy) = copies.get(&callee) {
                module[*copies.get(&caller).unwrap_or(&caller)][inst].operands[position] = Value::Function(copy);
            }
        }
    }
    erase_unused(module, &copied);
}

/// The operands of `function` that name what a call or a region enters. Other uses of an address keep it.
fn entered(function: &Function, runtime: &DeviceRuntime<'_>) -> Vec<(InstId, usize, FuncId)> {
    let mut found = Vec::new();
    for (id, inst) in function.instructions().filter(|(_, inst)| inst.as_call().is_some()) {
        let first = if runtime.region_of(inst).is_some() { 0 } else { inst.operands.len() - 1 };
        for (position, &operand) in inst.operands.iter().enumerate().skip(first) {
            if let Value::Function(callee) = operand {
                found.push((id, position, callee));
            }
        }
    }
    found
}

/// Erases those `originals` that nothing here uses any more and no other module can count on.
fn erase_unused(module: &mut Module, originals: &[FuncId]) {
    let discardable = |&id: &FuncId| module[id].linkage.is_local() || module[id].linkage == Linkage::LinkOnceOdr;
    let doubtful: FxHashSet<FuncId> = originals.iter().copied().filter(discardable).collect();
    let in_globals = functions_in(module, module.globals.iter().filter_map(|global| global.initializer));
    let kept = module.definitions().map(|(id, _)| id).filter(|id| !doubtful.contains(id));
    let used = closure(kept.chain(in_globals), |id| {
        let operands = module[id].instructions().flat_map(|(_, inst)| &inst.operands);
        functions_in(module, operands.chain(&module[id].mentioned).copied())
    });
    for id in doubtful.into_iter().filter(|id| used.binary_search(id).is_err()) {
        module[id].erased = true;
    }
}

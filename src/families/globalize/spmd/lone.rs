//! The regions that a main thread may run alone, because their `if` clause is false.
//!
//! In a kernel that LLVM has made SPMD, every thread would run the whole region. Asking for a team of one thread means
//! the same as the clause, and is right in that mode too.

use std::collections::BTreeSet;

use crate::analysis::memory::points_to::Place;
use crate::families::globalize::analysis::device::DeviceModule;
use crate::families::globalize::analysis::kernels::{calls_foreign_code, instructions};
use crate::families::globalize::analysis::runtime::{RuntimeCall, STATIC_LOOP, Threads};
use crate::ir::Inst;

/// They neither wait for the team, which in SPMD mode includes its idle threads, nor ask whether a region is active.
const SOLITARY: [&str; 5] = [
    "__kmpc_for_static_fini",
    "__kmpc_global_thread_num",
    "omp_get_thread_num",
    "omp_get_num_threads",
    "omp_get_team_num",
];

/// Those that only main threads start, and that a team of one thread can run.
pub fn lone_regions(device: &DeviceModule<'_>) -> Vec<Place> {
    let DeviceModule { module, runtime, flow, kernels, .. } = device;
    let is_solitary = |inst: &Inst| match (runtime.classify(inst), inst.direct_callee().map(|id| &module[id])) {
        (Some(RuntimeCall::Allocate { .. } | RuntimeCall::Free { .. }), _) => true,
        (_, Some(callee)) if callee.intrinsic().is_some() => !callee.attributes.function.has("convergent"),
        (_, Some(callee)) if callee.is_declaration() => {
            callee.name.starts_with(STATIC_LOOP) || SOLITARY.contains(&callee.name.as_str())
        }
        _ => !calls_foreign_code(module, inst),
    };
    let run_by = |is_main: bool| {
        let instances = flow.instances().iter().filter(|instance| (instance.context == Threads::Main) == is_main);
        BTreeSet::from_iter(instances.map(|instance| instance.function))
    };
    let mut places = Vec::new();
    for &function in run_by(true).difference(&run_by(false)) {
        for (id, inst) in module[function].instructions() {
            let region = runtime.region_of(inst).filter(|region| !region.forks && region.shares_slots(Threads::Main));
            let Some(region) = region else { continue };
            if instructions(module, &kernels.calls.reachable([region.body])).all(is_solitary) {
                places.push(Place { function, inst: id });
            }
        }
    }
    places
}

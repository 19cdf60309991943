//! The regions that a main thread may run alone, because their `if` clause is false.
//!
//! In a kernel that LLVM has made SPMD, every thread would run the whole region. Asking for a team of one thread means
//! the same as the clause, and is right in that mode too.

use std::collections::BTreeSet;

use super::kernels::{Kernels, calls_foreign_code};
use super::runtime::{DeviceRuntime, RuntimeCall, Threads};
use crate::analysis::memory::points_to::{Place, PointerFlow};
use crate::ir::{Builder, Flags, Inst, IntPredicate, Module, Opcode, Type, Value};

/// Positions among the arguments of the call that starts a region.
const CONDITION: usize = 2;
const THREADS: usize = 3;

/// They neither wait for the team, which in SPMD mode includes its idle threads, nor ask whether a region is active.
const SOLITARY: [&str; 5] = [
    "__kmpc_for_static_fini",
    "__kmpc_global_thread_num",
    "omp_get_thread_num",
    "omp_get_num_threads",
    "omp_get_team_num",
];

/// Those that only main threads start, and that a team of one thread can run.
pub fn regions(
    module: &Module,
    runtime: &DeviceRuntime<'_>,
    flow: &PointerFlow<Threads>,
    kernels: &Kernels,
) -> Vec<Place> {
    let is_solitary = |inst: &Inst| match (runtime.classify(inst), inst.direct_callee().map(|id| &module[id])) {
        (Some(RuntimeCall::Allocate { .. } | RuntimeCall::Free { .. }), _) => true,
        (_, Some(callee)) if callee.name.starts_with("llvm.") => !callee.attributes.function.has("convergent"),
        (_, Some(callee)) if callee.is_declaration() => {
            callee.name.starts_with("__kmpc_for_static_init") || SOLITARY.contains(&callee.name.as_str())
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
            let Some(Value::Function(body)) = region.map(|region| region.body) else { continue };
            if kernels.reachable([body]).iter().all(|&id| module[id].instructions().all(|(_, it)| is_solitary(it))) {
                places.push(Place { function, inst: id });
            }
        }
    }
    places
}

/// Turns `if (c) num_threads(n)` into `num_threads(c ? n : 1)`.
pub fn ask_for_one_thread(module: &mut Module, Place { function, inst }: Place) {
    let [condition, threads] = [CONDITION, THREADS].map(|position| module[function][inst].operands[position]);
    let [flag, count] = [condition, threads].map(|value| module.type_of(&module[function], value));
    let mut builder = Builder::before(&mut module[function], inst);
    let forks =
        builder.pure(Opcode::ICmp(IntPredicate::Ne), Flags::empty(), Type::I1, &[condition, Value::int(flag, 0)]);
    let threads = builder.pure(Opcode::Select, Flags::empty(), count, &[forks, threads, Value::int(count, 1)]);
    let operands = &mut module[function][inst].operands;
    (operands[CONDITION], operands[THREADS]) = (Value::int(flag, 1), threads);
}

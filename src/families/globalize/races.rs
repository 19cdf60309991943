//! The stores that would overtake other threads' reads in LLVM's SPMD mode.
//!
//! There every thread repeats the main thread's reads, while thread 0 alone runs a store, with a barrier
//! after it but none before. A late thread can so read what was stored in place of the old value. That is
//! harmless while only thread 0 keeps what it read, but a variable on the stack is kept by each thread.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::kernels::Kernels;
use super::runtime::{DeviceRuntime, Threads};
use crate::analysis::pointers::{Instance, Object, Place, PointerFlow};
use crate::ir::{BlockId, FuncId, Inst, Module, Op, Type, Value};

/// Memory that a team has in common: one variable that no outsider can name, or with `None` all the rest.
type Memory = Option<Place>;

/// The main thread's stores that need a barrier before them. `is_common` picks the locals that stay off the stack.
pub fn racing_stores(
    module: &Module,
    runtime: &DeviceRuntime<'_>,
    flow: &PointerFlow<Threads>,
    kernels: &Kernels,
    is_common: impl Fn(Place) -> bool,
) -> BTreeSet<Place> {
    let memories = |instance: &Instance<Threads>, pointer: Value| -> Vec<Memory> {
        let memory = |id| match flow.object(id) {
            Object::Local(place) => is_common(place).then(|| flow.exposure(id).is_none().then_some(place)),
            Object::Global(global) if module[global].constant => None,
            _ => Some(None),
        };
        flow.points_to(instance, pointer).filter_map(memory).collect()
    };
    let running = |threads| flow.instances().iter().filter(move |instance| instance.context == threads);
    // LLVM guards nothing in a function that a region calls.
    let in_region: FxHashSet<FuncId> = running(Threads::InRegion).map(|instance| instance.function).collect();
    let mut accesses: BTreeMap<Memory, (Vec<Place>, FxHashSet<Place>)> = BTreeMap::new();
    let mut functions = BTreeSet::new();
    for instance in running(Threads::Main) {
        let function = instance.function;
        if !kernels.reaching(function).iter().any(|&kernel| kernels.all[kernel].has_regions) {
            continue;
        }
        functions.insert(function);
        let written = |inst: &Inst| match inst.address() {
            Some(address) if !matches!(inst.op, Op::Load(_)) && !in_region.contains(&function) => {
                memories(instance, address)
            }
            _ => Vec::new(),
        };
        let kept = kept_by_each_thread(module, function, |inst| !written(inst).is_empty());
        for (id, inst) in module[function].instructions() {
            let place = Place { function, inst: id };
            let is_unseen_call = kernels.targets(place).is_empty() && runtime.classify(inst).is_none();
            // Every thread runs a `memcpy` or `memset`, so it can overtake a read as well.
            let fills = module.callee_name(inst).is_some_and(|name| name.starts_with("llvm.mem"));
            let (filled, read) = match inst.op {
                Op::Load(_) if kept.contains(&id.into()) => inst.operands.split_at(0),
                Op::Call(_) if is_unseen_call => inst.arguments().split_at(inst.arguments().len().min(fills.into())),
                _ => Default::default(),
            };
            let is_pointer = |&&value: &&Value| matches!(module.type_of(&module[function], value), Type::Ptr(_));
            for memory in read.iter().filter(is_pointer).flat_map(|&pointer| memories(instance, pointer)) {
                accesses.entry(memory).or_default().0.push(place);
            }
            let filled = filled.iter().filter(|_| !in_region.contains(&function));
            for memory in filled.flat_map(|&pointer| memories(instance, pointer)).chain(written(inst)) {
                accesses.entry(memory).or_default().1.insert(place);
            }
        }
    }
    let next = steps_between_barriers(module, runtime, kernels, &functions);
    let mut racing = BTreeSet::new();
    for (mut pending, writes) in accesses.into_values().filter(|(_, writes)| !writes.is_empty()) {
        let mut seen = FxHashSet::default();
        while let Some(place) = pending.pop() {
            for &after in next.get(&place).into_iter().flatten() {
                if writes.contains(&after) {
                    racing.insert(after);
                } else if seen.insert(after) {
                    pending.push(after);
                }
            }
        }
    }
    racing
}

/// The values of `function` that matter to more than the stores that thread 0 runs alone.
fn kept_by_each_thread(module: &Module, function: FuncId, is_guarded: impl Fn(&Inst) -> bool) -> FxHashSet<Value> {
    let function = &module[function];
    let acts = |inst: &&Inst| !matches!(inst.op, Op::Pure(_) | Op::Phi | Op::Load(_)) && !is_guarded(inst);
    let acting = function.instructions().map(|(_, inst)| inst).filter(acts);
    let (mut pending, mut kept) = (Vec::from_iter(acting.flat_map(|inst| &inst.operands)), FxHashSet::default());
    while let Some(&value) = pending.pop() {
        if let Some(inst) = function.definition(value).filter(|_| kept.insert(value)) {
            pending.extend(inst.operands.iter());
        }
    }
    kept
}

/// What may run right after each instruction of `functions`, over calls and returns but not past a team's region.
fn steps_between_barriers(
    module: &Module,
    runtime: &DeviceRuntime<'_>,
    kernels: &Kernels,
    functions: &BTreeSet<FuncId>,
) -> FxHashMap<Place, Vec<Place>> {
    let first = |function: FuncId, block: BlockId| Place { function, inst: module[function][block].insts[0] };
    let mut next: FxHashMap<Place, Vec<Place>> = FxHashMap::default();
    for &function in functions {
        for &block in &module[function].layout {
            let insts = &module[function][block].insts;
            for (index, &id) in insts.iter().enumerate() {
                let (place, inst) = (Place { function, inst: id }, &module[function][id]);
                if runtime.region_of(inst).is_some_and(|region| region.forks) {
                    continue;
                }
                let after = match insts.get(index + 1) {
                    Some(&inst) => vec![Place { function, inst }],
                    None => inst.blocks.iter().map(|&block| first(function, block)).collect(),
                };
                for &callee in kernels.targets(place).iter().filter(|callee| functions.contains(callee)) {
                    next.entry(place).or_default().push(first(callee, module[callee].entry()));
                    for (end, _) in module[callee].instructions().filter(|(_, inst)| inst.op == Op::Ret) {
                        next.entry(Place { function: callee, inst: end }).or_default().extend(&after);
                    }
                }
                next.entry(place).or_default().extend(after);
            }
        }
    }
    next
}

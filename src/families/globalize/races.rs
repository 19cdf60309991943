//! The writes that would overtake other threads' reads in LLVM's SPMD mode.
//!
//! There every thread repeats the main thread's reads, and no barrier holds a write back until they are done.
//! A late thread can so read the new value in place of the old. That is harmless while only thread 0 keeps
//! what it read, but a variable on the stack is kept by each thread.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::kernels::{Kernels, calls_foreign_code};
use super::runtime::{DeviceRuntime, Threads};
use crate::analysis::memory::points_to::{Instance, Object, Place, PointerFlow};
use crate::ir::{BlockId, FuncId, Inst, Module, Op, Type, Value};

/// Memory that a team may have in common: one variable that no outsider can name, or with `None` all the rest.
type Memory = Option<Place>;

/// A write of the main thread that can follow a read of the same memory, with no barrier between them.
pub struct Race {
    pub memory: Memory,
    pub write: Place,
}

#[derive(Default)]
struct Accesses {
    reads: Vec<Place>,
    writes: FxHashSet<Place>,
}

/// `is_site` picks the locals that may be one object for the team, and `may_be_private` those that need not be.
pub fn races(
    module: &Module,
    runtime: &DeviceRuntime<'_>,
    flow: &PointerFlow<Threads>,
    kernels: &Kernels,
    is_site: impl Fn(Place) -> bool,
    may_be_private: &FxHashSet<Place>,
) -> Vec<Race> {
    let memories = |instance: &Instance<Threads>, pointer: Value| -> Vec<Memory> {
        let memory = |id| match flow.object(id) {
            Object::Local(place) => is_site(place).then(|| flow.exposure(id).is_none().then_some(place)),
            Object::Global(global) if module[global].constant => None,
            _ => Some(None),
        };
        let is_pointer = matches!(module.type_of(&module[instance.function], pointer).lane(), Type::Ptr(_));
        flow.points_to(instance, pointer).filter(|_| is_pointer).filter_map(memory).collect()
    };
    let running = |threads| flow.instances().iter().filter(move |instance| instance.context == threads);
    // LLVM guards nothing in a function that a region calls.
    let in_region: FxHashSet<FuncId> = running(Threads::InRegion).map(|instance| instance.function).collect();
    let mut accesses: BTreeMap<Memory, Accesses> = BTreeMap::from([(None, Accesses::default())]);
    let (mut functions, mut lone_regions) = (BTreeSet::new(), Vec::new());
    for instance in running(Threads::Main) {
        let function = instance.function;
        if !kernels.reaching(function).iter().any(|&kernel| kernels.all[kernel].has_regions) {
            continue;
        }
        functions.insert(function);
        let is_common = |memory: Memory| memory.is_none_or(|site| !may_be_private.contains(&site));
        let kept = kept_by_each_thread(module, function, |inst| {
            let is_guarded = |address| memories(instance, address).into_iter().any(is_common);
            !in_region.contains(&function) && inst.address().is_some_and(is_guarded)
        });
        for (id, inst) in module[function].instructions() {
            let place = Place { function, inst: id };
            let through = |pointers: &[Value]| -> Vec<Memory> {
                pointers.iter().flat_map(|&pointer| memories(instance, pointer)).collect()
            };
            let (read, written) = match (&inst.op, module.call_memory(inst)) {
                (Op::Load(_), _) if kept.contains(&id.into()) => (through(&inst.operands), Vec::new()),
                (Op::Load(_), _) => continue,
                (_, None) => (Vec::new(), through(inst.address().as_slice())),
                (_, Some(_)) if let Some(region) = runtime.region_of(inst) => {
                    lone_regions.extend((!region.forks).then_some(place));
                    continue;
                }
                (_, Some(effects)) if effects.is_none() || runtime.classify(inst).is_some() => continue,
                _ if module.callee_name(inst).is_some_and(|name| name.starts_with("llvm.mem")) => {
                    let (to, from) = inst.arguments().split_at(1);
                    (through(from), through(to))
                }
                (_, Some(effects)) => {
                    let is_unseen = kernels.targets(place).is_empty();
                    let mut touched = through(if is_unseen { inst.arguments() } else { &[] });
                    touched.extend(calls_foreign_code(module, inst).then_some(None));
                    (touched.clone(), if effects.only_reads() { Vec::new() } else { touched })
                }
            };
            read.into_iter().for_each(|memory| accesses.entry(memory).or_default().reads.push(place));
            written.into_iter().for_each(|memory| _ = accesses.entry(memory).or_default().writes.insert(place));
        }
    }
    let next = steps_between_barriers(module, runtime, kernels, &functions);
    let mut races = Vec::new();
    for (memory, Accesses { reads: mut pending, mut writes }) in accesses {
        // Every thread runs the whole of a region whose `if` clause is false, and it may touch anything.
        pending.extend(&lone_regions);
        writes.extend(&lone_regions);
        let mut seen = FxHashSet::default();
        while let Some(place) = pending.pop().filter(|_| !writes.is_empty()) {
            for &after in next.get(&place).into_iter().flatten().filter(|&&after| seen.insert(after)) {
                races.extend(writes.contains(&after).then_some(Race { memory, write: after }));
                pending.push(after);
            }
        }
    }
    races
}

/// The locals that every thread surely needs, since what it reads there decides a branch or goes to a region.
/// `is_common` picks those in shared memory.
pub fn needed_by_each_thread(
    module: &Module,
    runtime: &DeviceRuntime<'_>,
    flow: &PointerFlow<Threads>,
    is_common: impl Fn(Place) -> bool,
) -> FxHashSet<Place> {
    let mut needed = FxHashSet::default();
    loop {
        let before = needed.len();
        for instance in flow.instances().iter().filter(|instance| instance.context == Threads::Main) {
            let local = |id| if let Object::Local(place) = flow.object(id) { Some(place) } else { None };
            let locals = |pointer| flow.points_to(instance, pointer).filter_map(local).filter(|&it| !is_common(it));
            let kept = kept_by_each_thread(module, instance.function, |inst| match inst.address() {
                Some(address) => !locals(address).any(|local| needed.contains(&local)),
                None => inst.blocks.is_empty(),
            });
            for (id, inst) in module[instance.function].instructions() {
                let loaded = inst.address().filter(|_| kept.contains(&id.into()));
                needed
                    .extend(loaded.or(runtime.region_of(inst).map(|region| region.slots)).into_iter().flat_map(locals));
            }
        }
        if needed.len() == before {
            return needed;
        }
    }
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

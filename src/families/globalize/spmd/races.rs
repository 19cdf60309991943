//! The writes that would overtake other threads' reads in LLVM's SPMD mode.
//!
//! There every thread repeats the main thread's reads, and no barrier holds a write back until they are done.
//! A late thread can so read the new value in place of the old. That is harmless while only thread 0 keeps
//! what it read, but a variable on the stack is kept by each thread.
//!
//! ```text
//! old = a[0];        every thread reads
//! a[0] = 1;          thread 0 writes, perhaps before thread 1 has read
//! region(&old);      on the stack, thread 1's `old` may now be 1
//! ```

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::needed::kept_by_each_thread;
use crate::analysis::memory::points_to::{Instance, Object, Place};
use crate::families::globalize::analysis::device::DeviceModule;
use crate::families::globalize::analysis::kernels::calls_foreign_code;
use crate::families::globalize::analysis::runtime::Threads;
use crate::ir::{BlockId, FuncId, Op, Type, Value};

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

/// `common` are the locals that may be one object for the team, and `may_be_private` those that need not be.
pub fn races(device: &DeviceModule<'_>, common: &FxHashSet<Place>, may_be_private: &FxHashSet<Place>) -> Vec<Race> {
    let DeviceModule { module, runtime, flow, kernels, .. } = device;
    let memories = |instance: &Instance<Threads>, pointer: Value| -> Vec<Memory> {
        let memory = |id| match flow.object(id) {
            Object::Local(place) => common.contains(&place).then(|| flow.exposure(id).is_none().then_some(place)),
            Object::Global(global) if module[global].constant => None,
            _ => Some(None),
        };
        let is_pointer = matches!(module.type_of(&module[instance.function], pointer).lane(), Type::Ptr(_));
        flow.points_to(instance, pointer).filter(|_| is_pointer).filter_map(memory).collect()
    };
    // LLVM guards nothing in a function that a region calls.
    let in_region = device.functions_run_by(Threads::InRegion);
    let mut accesses: BTreeMap<Memory, Accesses> = BTreeMap::from([(None, Accesses::default())]);
    let (mut functions, mut lone_regions) = (BTreeSet::new(), Vec::new());
    for instance in device.instances_run_by(Threads::Main).filter(|it| kernels.have_regions(it.function)) {
        let function = instance.function;
        functions.insert(function);
        let is_common = |memory: Memory| memory.is_none_or(|site| !may_be_private.contains(&site));
        let kept = kept_by_each_thread(&module[function], |inst| {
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
                    if !region.forks {
                        lone_regions.push(place);
                    }
                    continue;
                }
                (_, Some(effects)) if effects.is_none() || runtime.classify(inst).is_some() => continue,
                _ if let Some(transfer) = module.transfer(inst) => {
                    (through(transfer.source.as_slice()), through(&[transfer.destination]))
                }
                (_, Some(effects)) => {
                    let is_unseen = kernels.calls.targets(function, id).next().is_none();
                    let mut touched = through(if is_unseen { inst.arguments() } else { &[] });
                    if calls_foreign_code(module, inst) {
                        touched.push(None);
                    }
                    (touched.clone(), if effects.only_reads() { Vec::new() } else { touched })
                }
            };
            for memory in read {
                accesses.entry(memory).or_default().reads.push(place);
            }
            for memory in written {
                accesses.entry(memory).or_default().writes.insert(place);
            }
        }
    }
    let next = steps_between_barriers(device, &functions);
    let mut races = Vec::new();
    for (memory, Accesses { reads: mut pending, mut writes }) in accesses {
        // Every thread runs the whole of a region whose `if` clause is false, and it may touch anything.
        pending.extend(&lone_regions);
        writes.extend(&lone_regions);
        let mut seen = FxHashSet::default();
        while let Some(place) = pending.pop().filter(|_| !writes.is_empty()) {
            for &after in next.get(&place).into_iter().flatten().filter(|&&after| seen.insert(after)) {
                if writes.contains(&after) {
                    races.push(Race { memory, write: after });
                }
                pending.push(after);
            }
        }
    }
    races
}

/// What may run right after each instruction of `functions`, over calls and returns but not past a team's region.
fn steps_between_barriers(device: &DeviceModule<'_>, functions: &BTreeSet<FuncId>) -> FxHashMap<Place, Vec<Place>> {
    let DeviceModule { module, runtime, kernels, .. } = device;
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
                for callee in kernels.calls.targets(function, id).filter(|callee| functions.contains(callee)) {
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

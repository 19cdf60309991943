//! The allocas that other threads read, although clang has left them on the stack.
//!
//! Moving a variable off the stack costs time and shared memory, so it takes evidence: its address,
//! as a pointer, is captured by a region with workers or stored where the team can read it. An
//! address that merely goes out of sight, say to an external function, earns a note.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::device::DeviceModule;
use super::escape::{Escapes, Hop};
use super::relocation::Relocation;
use super::runtime::{DeviceRuntime, FLAT, Threads};
use crate::analysis::memory::points_to::{Exposure, Object, ObjectId, Place};
use crate::analysis::walk::reachable;
use crate::ir::{Function, Inst, Module, Op, Opcode, Type, Value};

/// How the names start of the callees that are done with their arguments when they return, and show them to no other
/// thread.
const DISCREET: [&str; 5] = ["__kmpc_", "omp_", "__llvm_omp_vprintf", "vprintf", "printf"];

/// The allocas that another thread may really dereference and that can be [relocated](Relocation).
pub fn escaping(device: &DeviceModule<'_>, escapes: &Escapes) -> BTreeSet<Place> {
    let shared = shared_objects(device).filter(|&object| escapes.path(object).is_some());
    let mut places: BTreeSet<_> = shared.filter_map(|id| alloca(device.module, device.flow.object(id))).collect();
    if !places.is_empty() {
        let pinned = cast_to_named_space(device);
        let can_move = |place: &Place| Relocation::plan(&device.analyses[place.function], place.inst).is_some();
        places.retain(|place| !pinned.contains(place) && can_move(place));
    }
    places
}

/// The allocas other than `moved` whose address may reach another thread, each with a path.
pub fn doubtful(device: &DeviceModule<'_>, escapes: &Escapes, moved: &BTreeSet<Place>) -> BTreeMap<Place, Vec<Hop>> {
    let module = device.module;
    let is_harmless = |hop: &Hop| {
        let Hop::Exposed(place) = *hop else { return false };
        let (call, is_discreet) = (&module[place], |name: &str| DISCREET.iter().any(|start| name.starts_with(start)));
        module.callee_name(call).is_some_and(is_discreet)
            || module.intrinsic(call).is_some() && module.transfer(call).is_none()
    };
    let with_path = |(id, object)| {
        let place = alloca(module, object).filter(|place| !moved.contains(place))?;
        Some((place, escapes.path(id).filter(|path| !path.iter().any(is_harmless))?))
    };
    device.flow.objects().filter_map(with_path).collect()
}

fn alloca(module: &Module, object: Object) -> Option<Place> {
    object.as_local().filter(|&place| matches!(module[place].op, Op::Alloca { .. }))
}

/// The objects that the team is seen to share, with all that they point to.
fn shared_objects(device: &DeviceModule<'_>) -> impl Iterator<Item = ObjectId> {
    let DeviceModule { module, runtime, flow, .. } = device;
    let pointees = move |holder| {
        let is_pointer = move |place: Place| writes_pointer(module, &module[place.function], &module[place]);
        flow.contents(holder).filter(move |(_, place)| place.is_some_and(is_pointer)).map(|(object, _)| object)
    };
    let globals = flow.objects().filter(|(_, object)| matches!(object, Object::Global(_)));
    let mut shared: Vec<ObjectId> = globals.map(|(id, _)| id).collect();
    // What an unknown caller passes may as well be its own stack, so only kernels give evidence.
    for instance in flow.instances().iter().filter(|instance| instance.context != Threads::Unknown) {
        let function = &module[instance.function];
        let is_outside = |address| {
            flow.points_to(instance, address).any(|id| flow.object(id) == Object::Outside)
                && !is_fresh(runtime, function, address)
        };
        for (id, inst) in function.instructions() {
            if let Some(region) = runtime.region_of(inst) {
                if region.shares_slots(instance.context) {
                    shared.extend(flow.points_to(instance, region.slots).flat_map(pointees));
                }
            } else if writes_pointer(module, function, inst) {
                match (inst.address_index(), inst.arguments()) {
                    (Some(address), _) if is_outside(inst.operands[address]) => {
                        let value = if address == 1 { 0 } else { inst.operands.len() - 1 };
                        shared.extend(flow.points_to(instance, inst.operands[value]));
                    }
                    (None, &[to, from, ..]) if is_outside(to) => {
                        let here = Some(Exposure::At(instance.place(id)));
                        let held = flow.points_to(instance, from).flat_map(pointees);
                        shared.extend(held.filter(|&object| flow.exposure(object) == here));
                    }
                    _ => {}
                }
            }
        }
    }
    reachable(shared, pointees).into_iter()
}

/// Whether `address` leads into what a library has just handed to this thread, as `malloc` does. The record of a
/// task is such memory too, and on a GPU the thread that makes a task runs it.
fn is_fresh(runtime: &DeviceRuntime<'_>, function: &Function, address: Value) -> bool {
    let is_step = |inst: &&Inst| matches!(inst.op, Op::Pure(Opcode::Gep | Opcode::AddrSpaceCast) | Op::Load(_));
    let base = |&inst: &&Inst| function.definition(Some(inst).filter(is_step)?.operands[0]);
    // Unreachable code may define an address by itself.
    let root = std::iter::successors(function.definition(address), base).take(function.insts.len()).last();
    let callee = root.filter(|call| runtime.classify(call).is_none()).and_then(Inst::direct_callee);
    callee.map(|id| &runtime.module[id]).is_some_and(|callee| callee.is_declaration() && callee.intrinsic().is_none())
}

/// Whether `inst` may put a pointer into memory, and not just a number that was computed from one.
fn writes_pointer(module: &Module, function: &Function, inst: &Inst) -> bool {
    let value = match inst.op {
        Op::Store(_) => inst.operands[0],
        Op::AtomicRmw(..) | Op::CmpXchg(_) => inst.operands[inst.operands.len() - 1],
        _ => return module.transfer(inst).is_some_and(|transfer| transfer.source.is_some()),
    };
    match function.definition(value).and_then(Inst::opcode) {
        // Clang fills slots with numbers this way, and makes integers of pointers for atomic stores.
        Some(Opcode::IntToPtr) => false,
        Some(Opcode::PtrToInt) => inst.op.access().is_some_and(|access| !access.is_plain()),
        _ => matches!(module.type_of(function, value).lane(), Type::Ptr(_) | Type::Other(_)),
    }
}

/// The allocas that some code takes to be on the stack.
fn cast_to_named_space(device: &DeviceModule<'_>) -> FxHashSet<Place> {
    let mut pinned = FxHashSet::default();
    for instance in device.flow.instances() {
        for (_, inst) in device.module[instance.function].instructions() {
            if inst.opcode() == Some(Opcode::AddrSpaceCast) && inst.ty.lane() != FLAT {
                pinned.extend(device.locals_at(instance, inst.operands[0]));
            }
        }
    }
    pinned
}

//! The allocas that other threads read, although clang has left them on the stack.
//!
//! Moving a variable off the stack costs time and shared memory, so it takes evidence: its address,
//! as a pointer, is captured by a region with workers or stored where the team can read it. An
//! address that merely goes out of sight, say to an external function, earns a note.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::allocas_lower::Frame;
use super::escape::{Escapes, Step};
use super::runtime::{DeviceRuntime, RuntimeCall, Threads};
use crate::analysis::memory::points_to::{Exposure, Object, ObjectId, Place, PointerFlow};
use crate::ir::{Function, Inst, Module, Op, Opcode, Type, Value};

pub use super::allocas_lower::globalize;

/// Callees that are done with their arguments when they return, and show them to no other thread.
const DISCREET: [&str; 6] = ["__kmpc_", "omp_", "__llvm_omp_vprintf", "vprintf", "printf", "llvm."];

/// The allocas that another thread may really dereference and that [`globalize`] can move, in module order.
pub fn escaping(
    module: &Module,
    runtime: &DeviceRuntime<'_>,
    flow: &PointerFlow<Threads>,
    escapes: &Escapes,
) -> Vec<Place> {
    let shared = shared_objects(module, runtime, flow).into_iter().filter(|&object| escapes.path(object).is_some());
    let mut places: Vec<Place> = shared.filter_map(|object| alloca(module, flow.object(object))).collect();
    if places.is_empty() {
        return places;
    }
    places.sort_unstable();
    places.dedup();
    let pinned = cast_to_named_space(module, flow);
    let movable = |group: &[Place]| {
        let frame = Frame::new(module, group[0].function);
        Vec::from_iter(group.iter().copied().filter(|place| !pinned.contains(place) && frame.can_move(place.inst)))
    };
    places.chunk_by(|a, b| a.function == b.function).flat_map(movable).collect()
}

/// The allocas other than `moved` whose address may reach another thread, each with a path.
pub fn doubtful(
    module: &Module,
    flow: &PointerFlow<Threads>,
    escapes: &Escapes,
    moved: &[Place],
) -> BTreeMap<Place, Vec<Step>> {
    let is_harmless = |step: &Step| {
        let Step::Exposed(place) = step else { return false };
        let callee = module.callee_name(&module[place.function][place.inst]);
        callee.is_some_and(|name| !name.starts_with("llvm.mem") && DISCREET.iter().any(|start| name.starts_with(start)))
    };
    let with_path = |(id, object)| {
        let place = alloca(module, object).filter(|place| !moved.contains(place))?;
        Some((place, escapes.path(id).filter(|path| !path.iter().any(is_harmless))?))
    };
    flow.objects().filter_map(with_path).collect()
}

fn alloca(module: &Module, object: Object) -> Option<Place> {
    let Object::Local(place) = object else { return None };
    matches!(module[place.function][place.inst].op, Op::Alloca { .. }).then_some(place)
}

/// The objects that the team is seen to share, with all that they point to.
fn shared_objects(module: &Module, runtime: &DeviceRuntime<'_>, flow: &PointerFlow<Threads>) -> FxHashSet<ObjectId> {
    let pointees = |holder| {
        let is_pointer =
            |place: Place| writes_pointer(module, &module[place.function], &module[place.function][place.inst]);
        flow.contents(holder).filter(move |(_, place)| place.is_some_and(is_pointer)).map(|(object, _)| object)
    };
    let globals = flow.objects().filter(|(_, object)| matches!(object, Object::Global(_)));
    let mut pending: Vec<ObjectId> = globals.map(|(id, _)| id).collect();
    // What an unknown caller passes may as well be its own stack, so only kernels give evidence.
    for instance in flow.instances().iter().filter(|instance| instance.context != Threads::Unknown) {
        let function = &module[instance.function];
        let is_outside = |address| {
            flow.points_to(instance, address).any(|id| flow.object(id) == Object::Outside)
                && !is_fresh(module, runtime, function, address)
        };
        for (id, inst) in function.instructions() {
            if let Some(RuntimeCall::Parallel(region)) = runtime.classify(inst) {
                if region.shares_slots(instance.context) {
                    pending.extend(flow.points_to(instance, region.slots).flat_map(pointees));
                }
            } else if writes_pointer(module, function, inst) {
                match (inst.address_index(), inst.arguments()) {
                    (Some(address), _) if is_outside(inst.operands[address]) => {
                        let value = if address == 1 { 0 } else { inst.operands.len() - 1 };
                        pending.extend(flow.points_to(instance, inst.operands[value]));
                    }
                    (None, &[to, from, ..]) if is_outside(to) => {
                        let here = Some(Exposure::At(Place { function: instance.function, inst: id }));
                        let held = flow.points_to(instance, from).flat_map(pointees);
                        pending.extend(held.filter(|&object| flow.exposure(object) == here));
                    }
                    _ => {}
                }
            }
        }
    }
    let mut shared = FxHashSet::default();
    while let Some(object) = pending.pop() {
        if shared.insert(object) {
            pending.extend(pointees(object));
        }
    }
    shared
}

/// Whether `address` leads into what a library has just handed to this thread, as `malloc` does. The record of a
/// task is such memory too, and on a GPU the thread that makes a task runs it.
fn is_fresh(module: &Module, runtime: &DeviceRuntime<'_>, function: &Function, address: Value) -> bool {
    let is_step = |inst: &&Inst| matches!(inst.op, Op::Pure(Opcode::Gep | Opcode::AddrSpaceCast) | Op::Load(_));
    let base = |&inst: &&Inst| function.definition(Some(inst).filter(is_step)?.operands[0]);
    // Unreachable code may define an address by itself.
    let root = std::iter::successors(function.definition(address), base).take(function.insts.len()).last();
    let callee = root.filter(|call| runtime.classify(call).is_none()).and_then(Inst::direct_callee);
    callee.is_some_and(|id| module[id].is_declaration() && !module[id].name.starts_with("llvm."))
}

/// Whether `inst` may put a pointer into memory, and not just a number that was computed from one.
fn writes_pointer(module: &Module, function: &Function, inst: &Inst) -> bool {
    let value = match inst.op {
        Op::Store(_) => inst.operands[0],
        Op::AtomicRmw(..) | Op::CmpXchg(_) => inst.operands[inst.operands.len() - 1],
        _ => {
            let copies = |name: &str| name.starts_with("llvm.memcpy.") || name.starts_with("llvm.memmove.");
            return module.callee_name(inst).is_some_and(copies);
        }
    };
    match function.definition(value).and_then(Inst::opcode) {
        // Clang fills slots with numbers this way, and makes integers of pointers for atomic stores.
        Some(Opcode::IntToPtr) => false,
        Some(Opcode::PtrToInt) => inst.op.access().is_some_and(|access| !access.is_plain()),
        _ => matches!(module.type_of(function, value).lane(), Type::Ptr(_) | Type::Other(_)),
    }
}

/// The allocas that some code takes to be on the stack.
fn cast_to_named_space(module: &Module, flow: &PointerFlow<Threads>) -> FxHashSet<Place> {
    let mut pinned = FxHashSet::default();
    for instance in flow.instances() {
        for (_, inst) in module[instance.function].instructions() {
            if inst.opcode() == Some(Opcode::AddrSpaceCast) && inst.ty.lane() != Type::Ptr(0) {
                let objects = flow.points_to(instance, inst.operands[0]);
                pinned.extend(objects.filter_map(|object| alloca(module, flow.object(object))));
            }
        }
    }
    pinned
}

//! Handing a region the value of a variable that it only reads, in place of its address.
//!
//! The caller puts the value into the slot. The region starts in a new function, which gives each
//! thread a copy and calls the outlined function with the address of that. So the outlined function
//! stays as it is, with its debug info and for its other callers, and LLVM inlines the copy away.
//! A closure or another small aggregate spills over into further slots at the end.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::by_value_uses::{BODY, Capture, FIRST_SLOT, SLOT_COUNT, SLOTS, Search, WRAPPER};
use super::runtime::{ALIGN, DeviceRuntime, RuntimeCall, Threads};
use crate::analysis::memory::points_to::{Object, Place, PointerFlow};
use crate::analysis::uses::Uses;
use crate::ir::{
    Access, AttributeValue, Builder, Flags, FuncId, Function, Inst, Linkage, Module, Op, Opcode, Type, Value,
};

const FLAT: Type = Type::Ptr(0);

/// The most slots that the runtime passes to a region.
const MAX_SLOTS: u64 = 32;
/// The most slots for one variable. Every thread holds a copy in registers.
const MAX_VARIABLE_SLOTS: u64 = 16;

/// The variables that leave their thread only as read-only captures that fit into slots.
#[derive(Default)]
pub struct Candidates {
    variables: FxHashMap<Place, Candidate>,
}

struct Candidate {
    bytes: u64,
    captures: Vec<Capture>,
}

impl Candidates {
    pub fn new(module: &Module, runtime: &DeviceRuntime<'_>, flow: &PointerFlow<Threads>) -> Self {
        if may_guard_stores(module, runtime) {
            return Self::default();
        }
        let mut places: Vec<Place> = Vec::new();
        places.extend(flow.objects().filter_map(|(_, object)| match object {
            Object::Local(place) => Some(place),
            _ => None,
        }));
        places.sort_unstable();
        places.dedup();
        let mut search = Search::new(module, runtime);
        let (slot_bytes, mut added) = (slot_bytes(module), FxHashMap::<Place, u64>::default());
        let candidate = |site: Place| {
            let RuntimeCall::Allocate { size } = runtime.classify(&module[site.function][site.inst])? else {
                return None;
            };
            let bytes = u64::try_from(size.as_int()?)
                .ok()
                .filter(|bytes| (1..=slot_bytes * MAX_VARIABLE_SLOTS).contains(bytes))?;
            let captures = search.captures(site).filter(|captures| !captures.is_empty())?;
            let extra = bytes.div_ceil(slot_bytes) - 1;
            let mut has_room = true;
            for Capture { region, .. } in captures.iter().filter(|_| extra > 0) {
                let added = added.entry(*region).or_default();
                *added += extra;
                has_room &=
                    module[region.function][region.inst].operands[SLOT_COUNT].as_int()? as u64 + *added <= MAX_SLOTS;
            }
            has_room.then_some((site, Candidate { bytes, captures }))
        };
        Self { variables: places.into_iter().filter_map(candidate).collect() }
    }

    pub fn qualifies(&self, site: Place) -> bool {
        self.variables.contains_key(&site)
    }

    /// Afterwards those of `sites` that qualify stay in their thread. They are still allocated as before.
    pub fn lower(&self, module: &mut Module, sites: &[Place]) {
        let mut regions: BTreeMap<Place, Vec<(&Capture, u64)>> = BTreeMap::new();
        for candidate in sites.iter().filter_map(|site| self.variables.get(site)) {
            for capture in &candidate.captures {
                capture.callees.iter().for_each(|&callee| module[callee].linkage = Linkage::Internal);
                regions.entry(capture.region).or_default().push((capture, candidate.bytes));
            }
        }
        for (region, captured) in regions {
            let call = &module[region.function][region.inst];
            let (Value::Function(body), wrapper) = (call.operands[BODY], call.operands[WRAPPER]) else { continue };
            let old_count = module[body].params.len() - FIRST_SLOT;
            let (copies, count) = assign_slots(&captured, old_count, slot_bytes(module));
            let entry = module.add_function(copying_entry(module, body, &copies, count));
            if let Value::Function(old) = wrapper {
                let fetch = module.declare("__kmpc_get_shared_variables", &[FLAT], Type::Void);
                let wrapper = module.add_function(new_wrapper(module, old, entry, fetch));
                module[region.function][region.inst].operands[WRAPPER] = Value::Function(wrapper);
            }
            module[region.function][region.inst].operands[BODY] = Value::Function(entry);
            fill_slots(module, region, &copies, old_count, count);
        }
    }
}

/// A variable on its way through the slots of one region.
struct Transfer<'c> {
    capture: &'c Capture,
    bytes: u64,
    pieces: Vec<Piece>,
}

struct Piece {
    slot: usize,
    offset: u64,
    /// An integer, or for a full slot a pointer, since it may be one.
    ty: Type,
    align: u64,
}

/// Also returns the new number of slots.
fn assign_slots<'c>(captured: &[(&'c Capture, u64)], mut count: usize, slot_bytes: u64) -> (Vec<Transfer<'c>>, usize) {
    let transfer = |&(capture, bytes): &(&'c Capture, u64)| {
        let piece = |offset| {
            count += usize::from(offset > 0);
            let rest: u64 = bytes - offset;
            let ty = if rest >= slot_bytes { FLAT } else { Type::Int(rest as u32 * 8) };
            Piece { slot: if offset == 0 { capture.slot } else { count - 1 }, offset, ty, align: slot_bytes }
        };
        Transfer { capture, bytes, pieces: (0..bytes).step_by(slot_bytes as usize).map(piece).collect() }
    };
    (captured.iter().map(transfer).collect(), count)
}

/// Whether a kernel may be generic code that LLVM has made SPMD. One thread then stores for the
/// whole team, while each fills its own slots.
fn may_guard_stores(module: &Module, runtime: &DeviceRuntime<'_>) -> bool {
    let Some(start) = module.function_named("__kmpc_target_init") else { return false };
    let instructions = module.definitions().flat_map(|(_, function)| function.instructions());
    let mut starts = instructions.filter(|(_, inst)| inst.direct_callee() == Some(start));
    starts.any(|(_, inst)| {
        !matches!(runtime.classify(inst), Some(RuntimeCall::KernelStart(Threads::Main | Threads::All)))
    })
}

fn slot_bytes(module: &Module) -> u64 {
    u64::from(module.layout.pointer(0).bits / 8)
}

fn offset(builder: &mut Builder<'_>, base: Value, bytes: u64) -> Value {
    let operands = [base, Value::int(Type::I64, bytes.into()), Value::int(Type::I64, 1)];
    if bytes == 0 { base } else { builder.pure(Opcode::Gep, Flags::empty(), FLAT, &operands) }
}

fn store(builder: &mut Builder<'_>, value: Value, address: Value, align: u64) {
    builder.insert(Inst::new(Op::Store(Access::plain(align)), Type::Void, [value, address]));
}

/// Reads the variables just before the region, since one of its clauses may change them.
fn fill_slots(module: &mut Module, region: Place, copies: &[Transfer<'_>], old_count: usize, count: usize) {
    let (slot_bytes, space, function) = (slot_bytes(module), module.layout.alloca_space, &mut module[region.function]);
    function.retain(|id| copies.iter().all(|copy| copy.capture.store != id));
    let (old_slots, entry) = (function[region.inst].operands[SLOTS], function.entry());
    let slots = if count == old_count {
        old_slots
    } else {
        Builder::at(function, entry, 0).flat_alloca(count as u64 * slot_bytes, ALIGN, space)
    };
    let operands = &mut function[region.inst].operands;
    let count_type = operands[SLOT_COUNT].as_literal().map_or(Type::I64, |literal| literal.ty);
    (operands[SLOTS], operands[SLOT_COUNT]) = (slots, Value::int(count_type, count as i128));

    let (block, index) = Uses::new(function).position(region.inst).expect("the region is still started");
    let mut builder = Builder::at(function, block, index);
    let fill = |builder: &mut Builder<'_>, slot: usize, value| {
        let address = offset(builder, slots, slot as u64 * slot_bytes);
        store(builder, value, address, slot_bytes);
    };
    let moves = |&slot: &usize| slots != old_slots && copies.iter().all(|copy| copy.capture.slot != slot);
    for slot in (0..old_count).filter(moves) {
        let address = offset(&mut builder, old_slots, slot as u64 * slot_bytes);
        let value = builder.load(FLAT, address, Access::plain(slot_bytes));
        fill(&mut builder, slot, value);
    }
    for (copy, piece) in copies.iter().flat_map(|copy| copy.pieces.iter().map(move |piece| (copy, piece))) {
        let address = offset(&mut builder, copy.capture.address, piece.offset);
        let value = builder.load(piece.ty, address, Access::plain(piece.align));
        // The variable may have no value yet, and the runtime passes slots as `noundef`.
        let mut value = builder.pure(Opcode::Freeze, Flags::empty(), piece.ty, &[value]);
        if piece.ty != FLAT {
            value = builder.pure(Opcode::IntToPtr, Flags::empty(), FLAT, &[value]);
        }
        fill(&mut builder, piece.slot, value);
    }
}

/// An internal procedure without a body, named after `model` and for the same target.
fn procedure_like(model: &Function, params: &[Type]) -> Function {
    let mut function = Function::declaration(&format!("{}.by_value", model.name), params, Type::Void);
    (function.linkage, function.convention) = (Linkage::Internal, model.convention);
    for (name, value) in &model.attributes.function.0 {
        let describes_target = matches!(value, AttributeValue::Text(_));
        if describes_target || ["alwaysinline", "convergent", "norecurse", "nounwind"].contains(&&**name) {
            function.attributes_mut().function.set(name, value.clone());
        }
    }
    function
}

/// A function that takes `count` slots, and calls `body` with the addresses of its own copies.
fn copying_entry(module: &Module, body: FuncId, copies: &[Transfer<'_>], count: usize) -> Function {
    let mut params = module[body].params.clone();
    let mut arguments: Vec<Value> = (0..).map(Value::Arg).take(params.len()).collect();
    params.resize(FIRST_SLOT + count, FLAT);
    let mut entry = procedure_like(&module[body], &params);
    let block = entry.add_block("entry");
    let mut builder = Builder::at(&mut entry, block, 0);
    for copy in copies {
        let own = builder.flat_alloca(copy.bytes, ALIGN, module.layout.alloca_space);
        for piece in &copy.pieces {
            let mut value = Value::Arg((FIRST_SLOT + piece.slot) as u32);
            if piece.ty != FLAT {
                value = builder.pure(Opcode::PtrToInt, Flags::empty(), piece.ty, &[value]);
            }
            let address = offset(&mut builder, own, piece.offset);
            store(&mut builder, value, address, piece.align);
        }
        arguments[FIRST_SLOT + copy.capture.slot] = own;
    }
    builder.call(body, Type::Void, &arguments);
    builder.insert(Inst::new(Op::Ret, Type::Void, []));
    entry
}

/// What the workers of a generic kernel run in place of `old`: it gets the slots from `fetch`, and calls `entry`.
fn new_wrapper(module: &Module, old: FuncId, entry: FuncId, fetch: FuncId) -> Function {
    let (slot_bytes, space) = (slot_bytes(module), module.layout.alloca_space);
    let mut wrapper = procedure_like(&module[old], &[Type::Int(16), Type::I32]);
    let block = wrapper.add_block("entry");
    let mut builder = Builder::at(&mut wrapper, block, 0);
    let [thread, bound, cell] = [4, 4, slot_bytes].map(|bytes| builder.flat_alloca(bytes, ALIGN, space));
    store(&mut builder, Value::Arg(1), thread, ALIGN);
    store(&mut builder, Value::int(Type::I32, 0), bound, ALIGN);
    builder.call(fetch, Type::Void, &[cell]);
    let (slots, mut arguments) = (builder.load(FLAT, cell, Access::plain(ALIGN)), vec![thread, bound]);
    for (slot, &ty) in (0..).zip(&module[entry].params[FIRST_SLOT..]) {
        let address = offset(&mut builder, slots, slot * slot_bytes);
        arguments.push(builder.load(ty, address, Access::plain(slot_bytes)));
    }
    builder.call(entry, Type::Void, &arguments);
    builder.insert(Inst::new(Op::Ret, Type::Void, []));
    wrapper
}

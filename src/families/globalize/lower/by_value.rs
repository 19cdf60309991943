//! Handing a region the value of a variable that it only reads, in place of its address.
//!
//! The caller puts the value into the slot. The region starts in a new function, which gives each
//! thread a copy and calls the outlined function with the address of that. So the outlined function
//! stays as it is, with its debug info and for its other callers, and LLVM inlines the copy away.
//! A closure or another small aggregate spills over into further slots at the end.

use std::collections::BTreeMap;

use super::emit::offset;
use crate::analysis::memory::points_to::Place;
use crate::families::globalize::analysis::captures::Capture;
use crate::families::globalize::analysis::runtime::{
    ALIGN, BODY, FETCH_SLOTS, FIRST_SLOT, FLAT, SLOT_COUNT, SLOTS, WRAPPER, slot_bytes,
};
use crate::families::globalize::analysis::variable::Variable;
use crate::ir::{Access, AttributeValue, Builder, Flags, FuncId, Function, Linkage, Module, Opcode, Type, Value};

/// Afterwards `variables` stay in their thread. They are still allocated as before.
pub fn pass_by_value<'v>(module: &mut Module, variables: impl IntoIterator<Item = &'v Variable>) {
    let mut regions: BTreeMap<Place, Vec<(&Capture, u64)>> = BTreeMap::new();
    for variable in variables {
        let (captures, bytes) = variable.read_only_captures.as_ref().zip(variable.bytes).expect("the home is legal");
        for capture in captures {
            for &callee in &capture.callees {
                module[callee].linkage = Linkage::Internal;
            }
            regions.entry(capture.region).or_default().push((capture, bytes));
        }
    }
    for (region, captured) in regions {
        let call = &module[region];
        let (Value::Function(body), wrapper) = (call.operands[BODY], call.operands[WRAPPER]) else { continue };
        let old_count = module[body].params.len() - FIRST_SLOT;
        let (copies, count) = assign_slots(&captured, old_count, slot_bytes(module));
        let entry = module.add_function(copying_entry(module, body, &copies, count));
        if let Value::Function(old) = wrapper {
            let fetch = module.declare(FETCH_SLOTS, &[FLAT], Type::Void);
            let wrapper = module.add_function(new_wrapper(module, old, entry, fetch));
            module[region].operands[WRAPPER] = Value::Function(wrapper);
        }
        module[region].operands[BODY] = Value::Function(entry);
        fill_slots(module, region, &copies, old_count, count);
    }
}

/// A variable on its way through the slots of one region.
struct CopiedCapture<'c> {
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
fn assign_slots<'c>(
    captured: &[(&'c Capture, u64)],
    mut count: usize,
    slot_bytes: u64,
) -> (Vec<CopiedCapture<'c>>, usize) {
    let copy = |&(capture, bytes): &(&'c Capture, u64)| {
        let piece = |offset| {
            count += usize::from(offset > 0);
            let rest: u64 = bytes - offset;
            let ty = if rest >= slot_bytes { FLAT } else { Type::Int(rest as u32 * 8) };
            Piece { slot: if offset == 0 { capture.slot } else { count - 1 }, offset, ty, align: slot_bytes }
        };
        CopiedCapture { capture, bytes, pieces: (0..bytes).step_by(slot_bytes as usize).map(piece).collect() }
    };
    (captured.iter().map(copy).collect(), count)
}

/// Reads the variables just before the region, since one of its clauses may change them.
fn fill_slots(module: &mut Module, region: Place, copies: &[CopiedCapture<'_>], old_count: usize, count: usize) {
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

    let mut builder = Builder::before(function, region.inst);
    let fill = |builder: &mut Builder<'_>, slot: usize, value| {
        let address = offset(builder, slots, Type::I64, slot as u64 * slot_bytes);
        builder.store(value, address, Access::plain(slot_bytes));
    };
    let moves = |&slot: &usize| slots != old_slots && copies.iter().all(|copy| copy.capture.slot != slot);
    for slot in (0..old_count).filter(moves) {
        let address = offset(&mut builder, old_slots, Type::I64, slot as u64 * slot_bytes);
        let value = builder.load(FLAT, address, Access::plain(slot_bytes));
        fill(&mut builder, slot, value);
    }
    for (copy, piece) in copies.iter().flat_map(|copy| copy.pieces.iter().map(move |piece| (copy, piece))) {
        let address = offset(&mut builder, copy.capture.address, Type::I64, piece.offset);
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
fn copying_entry(module: &Module, body: FuncId, copies: &[CopiedCapture<'_>], count: usize) -> Function {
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
            let address = offset(&mut builder, own, Type::I64, piece.offset);
            builder.store(value, address, Access::plain(piece.align));
        }
        arguments[FIRST_SLOT + copy.capture.slot] = own;
    }
    builder.call(body, Type::Void, &arguments);
    builder.ret(None);
    entry
}

/// What the workers of a generic kernel run in place of `old`: it gets the slots from `fetch`, and calls `entry`.
fn new_wrapper(module: &Module, old: FuncId, entry: FuncId, fetch: FuncId) -> Function {
    let (slot_bytes, space) = (slot_bytes(module), module.layout.alloca_space);
    let mut wrapper = procedure_like(&module[old], &[Type::Int(16), Type::I32]);
    let block = wrapper.add_block("entry");
    let mut builder = Builder::at(&mut wrapper, block, 0);
    let [thread, bound, cell] = [4, 4, slot_bytes].map(|bytes| builder.flat_alloca(bytes, ALIGN, space));
    builder.store(Value::Arg(1), thread, Access::plain(ALIGN));
    builder.store(Value::int(Type::I32, 0), bound, Access::plain(ALIGN));
    builder.call(fetch, Type::Void, &[cell]);
    let (slots, mut arguments) = (builder.load(FLAT, cell, Access::plain(ALIGN)), vec![thread, bound]);
    for (slot, &ty) in (0..).zip(&module[entry].params[FIRST_SLOT..]) {
        let address = offset(&mut builder, slots, Type::I64, slot * slot_bytes);
        arguments.push(builder.load(ty, address, Access::plain(slot_bytes)));
    }
    builder.call(entry, Type::Void, &arguments);
    builder.ret(None);
    wrapper
}

//! Handing a region the value of a variable that it only reads, in place of its address.
//!
//! The caller puts the value into the slot. The region starts in a new function, which gives each
//! thread a copy and calls the outlined function with the address of that. So the outlined function
//! stays as it is, with its debug info and for its other callers, and LLVM inlines the copy away.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::by_value_uses::{BODY, Capture, FIRST_SLOT, Search, WRAPPER};
use super::runtime::{ALIGN, DeviceRuntime, RuntimeCall, Threads};
use crate::analysis::calls::symbols_in;
use crate::analysis::pointers::{Object, Place, PointerFlow};
use crate::analysis::uses::Uses;
use crate::ir::{
    Access, AttributeValue, Builder, Flags, FuncId, Function, Inst, Linkage, Module, Op, Opcode, Type, Value,
};

const FLAT: Type = Type::Ptr(0);

/// The variables that leave their thread only as read-only captures that fit a slot.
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
        let candidate = |site: Place| {
            let RuntimeCall::Allocate { size } = runtime.classify(&module[site.function][site.inst])? else {
                return None;
            };
            let bytes = u64::try_from(size.as_int()?).ok().filter(|bytes| (1..=slot_bytes(module)).contains(bytes))?;
            let captures = search.captures(site).filter(|captures| !captures.is_empty())?;
            Some((site, Candidate { bytes, captures }))
        };
        Self { variables: places.into_iter().filter_map(candidate).collect() }
    }

    pub fn qualifies(&self, site: Place) -> bool {
        self.variables.contains_key(&site)
    }

    /// Afterwards those of `sites` that qualify stay in their thread. They are still allocated as before.
    pub fn lower(&self, module: &mut Module, sites: &[Place]) {
        let mut regions: BTreeMap<Place, Vec<(Value, u64, &Capture)>> = BTreeMap::new();
        for (site, candidate) in sites.iter().filter_map(|site| Some((site, self.variables.get(site)?))) {
            for capture in &candidate.captures {
                let region = Place { function: site.function, inst: capture.region };
                regions.entry(region).or_default().push((site.inst.into(), candidate.bytes, capture));
            }
        }
        if regions.is_empty() {
            return;
        }
        let (mentions, slot_bytes) = (count_mentions(module), slot_bytes(module));
        for (region, captured) in regions {
            let call = &module[region.function][region.inst];
            let (Value::Function(body), wrapper) = (call.operands[BODY], call.operands[WRAPPER]) else { continue };
            let copies: Vec<_> =
                captured.iter().map(|&(_, bytes, capture)| (capture.slot + FIRST_SLOT, bytes)).collect();
            let entry = module.add_function(copying_entry(module, body, &copies));
            let wrapper = match wrapper {
                Value::Function(id) => {
                    let own = if mentions[&wrapper] == 1 { id } else { module.add_function(module[id].clone()) };
                    redirect(&mut module[own], body, entry);
                    Value::Function(own)
                }
                none => none,
            };

            let function = &mut module[region.function];
            function[region.inst].operands[BODY] = Value::Function(entry);
            function[region.inst].operands[WRAPPER] = wrapper;
            function.retain(|id| captured.iter().all(|(_, _, capture)| capture.store != id));
            let (block, index) = Uses::new(function).position(region.inst).expect("the region is still started");
            let mut builder = Builder::at(function, block, index);
            // Only now is the value final: a clause of the region may have changed it.
            for (variable, bytes, capture) in captured {
                let value = pack(&mut builder, variable, bytes, slot_bytes);
                let store = &builder.function[capture.store];
                let refill = Inst::new(store.op.clone(), Type::Void, [value, store.operands[1]]);
                builder.insert(refill);
            }
        }
    }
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

fn integer(bytes: u64) -> Type {
    Type::Int(bytes as u32 * 8)
}

/// How many operands and initializers name each function or global.
fn count_mentions(module: &Module) -> FxHashMap<Value, usize> {
    let instructions = module.definitions().flat_map(|(_, function)| function.instructions());
    let operands = instructions.flat_map(|(_, inst)| inst.operands.iter().copied());
    let values = operands.chain(module.globals.iter().filter_map(|global| global.initializer));
    let (functions, others): (Vec<_>, Vec<_>) = values
        .filter(|value| matches!(value, Value::Function(_) | Value::Const(_)))
        .partition(|value| matches!(value, Value::Function(_)));
    let mut counts = FxHashMap::default();
    for symbol in functions.into_iter().chain(symbols_in(module, others)) {
        *counts.entry(symbol).or_default() += 1;
    }
    counts
}

/// The bytes of `variable` as a slot. A full one is read as a pointer, since it may be one.
fn pack(builder: &mut Builder<'_>, variable: Value, bytes: u64, slot_bytes: u64) -> Value {
    let ty = if bytes == slot_bytes { FLAT } else { integer(bytes) };
    let value = builder.load(ty, variable, Access::plain(bytes.next_power_of_two()));
    // The variable may have no value yet, and the runtime passes slots as `noundef`.
    let value = builder.pure(Opcode::Freeze, Flags::empty(), ty, &[value]);
    if ty == FLAT { value } else { builder.pure(Opcode::IntToPtr, Flags::empty(), FLAT, &[value]) }
}

/// A function that calls `body`, but takes the value in place of the address for each of `copies`:
/// a parameter, and the size of its variable.
fn copying_entry(module: &Module, body: FuncId, copies: &[(usize, u64)]) -> Function {
    let (outlined, space) = (&module[body], module.layout.alloca_space);
    let mut entry = Function::declaration(&format!("{}.by_value", outlined.name), &outlined.params, Type::Void);
    (entry.linkage, entry.convention) = (Linkage::Internal, outlined.convention);
    for (name, value) in &outlined.attributes.function.0 {
        let describes_target = matches!(value, AttributeValue::Text(_));
        if describes_target || ["alwaysinline", "convergent", "norecurse", "nounwind"].contains(&&**name) {
            entry.attributes_mut().function.set(name, value.clone());
        }
    }
    let mut arguments: Vec<Value> = (0..).map(Value::Arg).take(outlined.params.len()).collect();
    let block = entry.add_block("entry");
    let mut builder = Builder::at(&mut entry, block, 0);
    for &(param, bytes) in copies {
        let mut copy = builder.alloca(bytes, ALIGN, space).into();
        let mut value = arguments[param];
        if bytes != slot_bytes(module) {
            value = builder.pure(Opcode::PtrToInt, Flags::empty(), integer(bytes), &[value]);
        }
        builder.insert(Inst::new(Op::Store(Access::plain(ALIGN)), Type::Void, [value, copy]));
        if space != 0 {
            copy = builder.pure(Opcode::AddrSpaceCast, Flags::empty(), FLAT, &[copy]);
        }
        arguments[param] = copy;
    }
    builder.call(body, Type::Void, &arguments);
    builder.insert(Inst::new(Op::Ret, Type::Void, []));
    entry
}

/// Lets `wrapper` call `entry` for `body`, with no promise that a slot is an address.
fn redirect(wrapper: &mut Function, body: FuncId, entry: FuncId) {
    for inst in &mut wrapper.insts {
        if inst.direct_callee() == Some(body)
            && let (Op::Call(call), Some(callee)) = (&mut inst.op, inst.operands.last_mut())
        {
            *callee = Value::Function(entry);
            Arc::make_mut(&mut Arc::make_mut(call).attributes).params.clear();
        } else if matches!(inst.op, Op::Load(_)) {
            ["nonnull", "align", "dereferenceable", "dereferenceable_or_null"]
                .iter()
                .for_each(|kind| inst.metadata.remove(kind));
        }
    }
}

//! Withdrawing the input's promises that the layout makes false: of no aliasing, and of no null pointer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::ModuleLayout;
use super::symbols::numbered;
use crate::analysis::calls::graph::is_kernel;
use crate::analysis::memory::points_to::{Object, PointerFlow};
use crate::families::lds::exposure::NoRuntime;
use crate::families::lds::frame::Cell;
use crate::families::lds::program::Variable;
use crate::gpu::{FLAT_SPACE, SHARED_SPACE};
use crate::ir::{AttributeValue, Attributes, FuncId, Function, GlobalId, Inst, Module, Op, Type, Value};

const PROMISES: [&str; 6] = ["tbaa", "tbaa.struct", "alias.scope", "noalias", "invariant.load", "invariant.group"];

/// Where a pointer may lead to an overlaid variable.
pub(super) fn withdraw(module: &mut Module, layout: &ModuleLayout<'_>) {
    if layout.overlays.is_empty() {
        return;
    }
    let (input, mut overlaid) = (layout.program.module, BTreeMap::<FuncId, BTreeSet<GlobalId>>::new());
    for (&kernel, frame) in &layout.frames {
        let global = |(cell, _)| if let Cell::Variable(Variable::Static(id)) = cell { Some(id) } else { None };
        let globals: BTreeSet<_> = frame.overlays().into_iter().filter_map(global).collect();
        for id in layout.program.reach(kernel).functions().filter(|_| !globals.is_empty()) {
            overlaid.entry(id).or_default().extend(&globals);
        }
    }
    let flow = PointerFlow::new(input, &NoRuntime);
    let (mut instances, mut exposed) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    if let Some(flow) = &flow {
        for instance in flow.instances() {
            instances.entry(instance.function).or_default().push(instance);
        }
        exposed.extend(flow.objects().filter_map(|(id, object)| match object {
            Object::Global(global) => flow.exposure(id).map(|_| global),
            _ => None,
        }));
    }
    for (&id, globals) in overlaid.iter().filter(|&(&id, _)| !input[id].is_declaration()) {
        let (function, is_exposed) = (&input[id], !globals.is_disjoint(&exposed));
        let leads_there = |value: Value| {
            let is_launch_argument = is_kernel(function) && matches!(value, Value::Arg(_));
            if is_launch_argument
                || !matches!(input.type_of(function, value).lane(), Type::Ptr(FLAT_SPACE | SHARED_SPACE))
            {
                return false;
            }
            let Some((flow, instances)) = flow.as_ref().zip(instances.get(&id)) else { return true };
            instances.iter().flat_map(|instance| flow.points_to(instance, value)).any(|object| {
                match flow.object(object) {
                    Object::Global(global) => globals.contains(&global),
                    object => object == Object::Outside && is_exposed,
                }
            })
        };
        let corrected = corrected(input, function, leads_there);
        if corrected != *function {
            module.functions[id] = Arc::new(corrected);
        }
    }
}

fn corrected(module: &Module, function: &Function, leads_there: impl Fn(Value) -> bool) -> Function {
    let mut new = function.clone();
    let parameters = (0..function.params.len() as u32).map(Value::Arg);
    let results = function.instructions().filter(|(_, inst)| inst.op == Op::Ret).flat_map(|(_, inst)| &inst.operands);
    let returns_it = results.copied().any(&leads_there);
    remove("noalias", &mut new.attributes, parameters, returns_it, &leads_there);
    for (id, inst) in function.instructions() {
        // Metadata on a call speaks for all that the callee does.
        let runs_code = inst.callee().is_some() && inst.direct_callee().is_none_or(|id| !module[id].is_declaration());
        if runs_code || inst.address().iter().chain(inst.arguments()).any(|&pointer| leads_there(pointer)) {
            for kind in PROMISES {
                new[id].metadata.remove(kind);
            }
        }
        remove_at_call("noalias", &mut new[id], inst.as_call().is_some() && leads_there(id.into()), &leads_there);
    }
    new
}

/// A frame starts at address 0, which LLVM writes as `null`.
pub(super) fn allow_null(module: &mut Module) {
    for id in module.functions.indices() {
        let function = module.functions[id].clone();
        let is_lds = |value: Value| module.type_of(&function, value).lane() == Type::Ptr(SHARED_SPACE);
        let mut new = (*function).clone();
        let parameters = (0..function.params.len() as u32).map(Value::Arg);
        remove("nonnull", &mut new.attributes, parameters, function.result.lane() == Type::Ptr(SHARED_SPACE), is_lds);
        for (id, _) in function.instructions() {
            if is_lds(id.into()) {
                new[id].metadata.remove("nonnull");
            }
            remove_at_call("nonnull", &mut new[id], is_lds(id.into()), is_lds);
        }
        if new != *function {
            module.functions[id] = Arc::new(new);
        }
    }
}

/// LLVM's Attributor looks through a cast of LDS address 0 to a flat pointer, and takes an access to it for none at
/// all, unless the function says that `null` is valid.
pub(super) fn allow_flat_null(module: &mut Module, layout: &ModuleLayout<'_>) {
    let input = layout.program.module;
    let reached = numbered(layout).into_iter().flat_map(|kernel| layout.program.reach(kernel).functions());
    for id in BTreeSet::from_iter(reached) {
        let is_flat = |&value: &Value| input.type_of(&input[id], value).lane() == Type::Ptr(FLAT_SPACE);
        if input[id].instructions().any(|(_, inst)| inst.address().iter().chain(inst.arguments()).any(is_flat)) {
            Arc::make_mut(&mut module[id].attributes).function.set("null_pointer_is_valid", AttributeValue::Builtin(0));
        }
    }
}

/// LLVM takes a function that returns an offset from `null` for an allocator, and marks its result `noalias`. It infers
/// nothing from a definition that is `nobuiltin`.
pub(super) fn allow_returned_null(module: &mut Module, layout: &ModuleLayout<'_>) {
    let reached = numbered(layout).into_iter().flat_map(|kernel| layout.program.reach(kernel).functions());
    for id in BTreeSet::from_iter(reached) {
        if matches!(module[id].result, Type::Ptr(FLAT_SPACE | SHARED_SPACE) | Type::Other(_)) {
            module[id].attributes_mut().function.set("nobuiltin", AttributeValue::Builtin(0));
        }
    }
}

fn remove_at_call(name: &str, inst: &mut Inst, from_result: bool, from: impl Fn(Value) -> bool) {
    let Some(mut attributes) = inst.as_call().map(|call| call.attributes.clone()) else { return };
    remove(name, &mut attributes, inst.arguments().iter().copied(), from_result, from);
    if let Op::Call(call) = &mut inst.op
        && attributes != call.attributes
    {
        Arc::make_mut(call).attributes = attributes;
    }
}

/// Takes an attribute from the parameters whose `values` are accepted by `from`, and perhaps from the result.
fn remove(
    name: &str,
    attributes: &mut Arc<Attributes>,
    values: impl Iterator<Item = Value>,
    from_result: bool,
    from: impl Fn(Value) -> bool,
) {
    for (index, value) in values.enumerate() {
        if attributes.param(index).has(name) && from(value) {
            Arc::make_mut(attributes).params[index].remove(name);
        }
    }
    if from_result && attributes.result.has(name) {
        Arc::make_mut(attributes).result.remove(name);
    }
}

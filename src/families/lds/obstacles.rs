//! The reasons to leave a module's LDS to llc.

use super::contract::{EXPLICIT_USE, KERNEL_ID};
use super::price_list::PriceList;
use crate::analysis::calls::graph::{is_kernel, is_used_list, symbols_in};
use crate::analysis::walk::reachable;
use crate::engine::options::Options;
use crate::gpu::SHARED_SPACE;
use crate::ir::{ConstantKind, Function, Global, GlobalKind, Module, Shape, Type, Value};

/// LLVM's numbers for the graphics and chain conventions, whose LDS is not laid out by kernel.
const SHADER_CONVENTIONS: [u32; 9] = [87, 88, 89, 90, 93, 95, 96, 104, 105];

/// Why the module cannot be lowered, whatever the rules.
pub fn find(module: &Module, options: &Options, list: &PriceList) -> Option<String> {
    let reason = if is_lowered(module) {
        "the module is already lowered"
    } else if options.relocatable {
        "the module is relocatable, so code linked later may bring its own"
    } else if !module.definitions().any(|(_, function)| is_kernel(function)) {
        "the module has no kernel, so code linked later may bring its own"
    } else if list.unit.frame_limit == 0.0 {
        "the processor is not named, or the cost model does not know how much it has"
    } else if options.cpu.is_none() && names_several_processors(module) {
        "the module is for several processors"
    } else if module.layout.pointer(SHARED_SPACE).bits != 32 {
        "the data layout is not the target's"
    } else if !options.only_functions.is_empty() {
        "it cannot be lowered for only some functions"
    } else if module.definitions().any(|(_, function)| SHADER_CONVENTIONS.contains(&function.convention)) {
        "the module has graphics shaders"
    } else if module.definitions().any(|(_, function)| function.attributes.function.has("sanitize_address")) {
        "the address sanitizer moves it to global memory"
    } else if module.definitions().any(|(_, function)| is_kernel(function) && function.name.is_empty()) {
        "a kernel has no name"
    } else {
        return variables(module).find_map(|global| unplaceable(module, global)).or_else(|| hidden_use(module));
    };
    Some(reason.to_owned())
}

fn variables(module: &Module) -> impl Iterator<Item = &Global> {
    module.globals.iter().filter(|global| global.space == SHARED_SPACE && !global.erased)
}

fn is_lowered(module: &Module) -> bool {
    variables(module).any(|global| global.metadata.get("absolute_symbol").is_some())
        || module.functions().any(|(_, function)| {
            function.name == KERNEL_ID
                || function.attributes.function.has("amdgpu-lds-size")
                || function.metadata.get(KERNEL_ID).is_some()
                || claims_frame(function)
        })
}

fn claims_frame(function: &Function) -> bool {
    let calls = function.instructions().filter_map(|(_, inst)| inst.as_call());
    calls.flat_map(|call| &call.bundles).any(|bundle| &*bundle.tag == EXPLICIT_USE)
}

fn names_several_processors(module: &Module) -> bool {
    let mut names = module.definitions().filter_map(|(_, function)| function.attributes.function.text("target-cpu"));
    names.next().is_some_and(|first| names.any(|name| name != first))
}

fn unplaceable(module: &Module, global: &Global) -> Option<String> {
    let fault = if global.kind != GlobalKind::Variable {
        "is an alias"
    } else if global.thread_local {
        "is thread-local"
    } else if global.constant || !matches!(global.initializer, None | Some(Value::Undef(_) | Value::Poison(_))) {
        "has an initial value"
    } else if module.size_of(global.value_type).is_none_or(|size| size > u32::MAX.into()) {
        "has no size that LDS could hold"
    } else if has_target_type(module, global.value_type) {
        "has a type of the target's own, such as a named barrier"
    } else {
        return None;
    };
    Some(format!("`{}` {fault}", global.name))
}

fn has_target_type(module: &Module, ty: Type) -> bool {
    let shape = |ty: Type| if let Type::Other(id) = ty { Some(&module.types[id].shape) } else { None };
    let members = |ty: Type| match shape(ty) {
        Some(Shape::Array { element, .. }) => std::slice::from_ref(element),
        Some(Shape::Struct { fields }) => fields,
        _ => &[],
    };
    reachable([ty], |ty| members(ty).iter().copied()).into_iter().any(|ty| shape(ty) == Some(&Shape::Opaque))
}

/// An address that sits where no kernel's own can be put in its place.
fn hidden_use(module: &Module) -> Option<String> {
    let globals = module.globals.iter().filter(|global| !global.erased && !is_used_list(global));
    let opaque = module.constants.iter().filter(|constant| matches!(constant.kind, ConstantKind::Opaque(_)));
    let holders = (globals.filter_map(|global| global.initializer))
        .chain(opaque.flat_map(|constant| constant.operands().iter().copied()))
        .chain(module.definitions().flat_map(|(_, function)| function.mentioned.iter().copied()));
    symbols_in(module, holders).into_iter().find_map(|symbol| match symbol {
        Value::Global(id) if module[id].space == SHARED_SPACE => {
            Some(format!("the address of `{}` is in an initializer or an opaque constant", module[id].name))
        }
        _ => None,
    })
}

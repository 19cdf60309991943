//! The edits. A kernel gets its own variable for each array that changes, and its own copy of each callee that
//! touches one, so other kernels are not affected.

mod accesses;
mod emit;
mod registers;

use std::sync::Arc;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::array::Array;
use super::barriers::with_fences;
use super::choose::{Choice, Home};
use super::kernel::Kernel;
use super::mapping::Mapping;
use super::owners::Cell;
use super::remap::Remapping;
use crate::analysis::calls::graph::symbols_in;
use crate::analysis::walk::reachable;
use crate::gpu::SHARED_SPACE;
use crate::gpu::inlined::{Instance, InstanceId};
use crate::ir::{Attributes, FuncId, Function, Global, GlobalId, Inst, InstId, Linkage, Module, Op, Type, Value};
use accesses::Moved;

/// What a pointer parameter may promise that is false once the callee reaches the array by its name.
const POINTER_PROMISES: [&str; 6] =
    ["noalias", "captures", "initializes", "writable", "dead_on_unwind", "dead_on_return"];
const NO_DISPATCH_PACKET: &str = "amdgpu-no-dispatch-ptr";

/// What is to be done to one kernel.
pub struct Edits {
    instances: IndexVec<InstanceId, Instance>,
    layouts: Vec<(Array, Mapping)>,
    cells: Vec<Cell>,
    barriers: Vec<InstId>,
    /// The variables that the kernel no longer needs.
    abandoned: Vec<GlobalId>,
}

impl Edits {
    pub fn new(kernel: &Kernel<'_>, arrays: &[Array], choice: &Choice) -> Self {
        let barriers = choice.skipped.iter().flat_map(|barrier| with_fences(kernel.function(), barrier.original));
        let (mut layouts, mut cells, mut abandoned) = (Vec::new(), Vec::new(), Vec::new());
        for (array, verdict) in arrays.iter().zip(&choice.verdicts).filter(|(_, verdict)| !verdict.home.is_declared()) {
            abandoned.push(array.global);
            match &verdict.home {
                Home::Banks(mapping) => layouts.push((array.clone(), mapping.clone())),
                Home::Registers(own) => cells.extend_from_slice(own),
            }
        }
        Self { instances: kernel.view.instances.clone(), layouts, cells, barriers: barriers.collect(), abandoned }
    }
}

pub fn lower(module: &mut Module, kernels: &[Edits]) {
    let mut superseded = Vec::new();
    for edits in kernels {
        superseded.extend(edits.abandoned.iter().copied().map(Value::Global));
        superseded.extend(lower_kernel(module, edits).into_iter().map(Value::Function));
    }
    erase_unused_symbols(module, superseded);
}

/// Returns the functions that were copied.
fn lower_kernel(module: &mut Module, edits: &Edits) -> Vec<FuncId> {
    let mut moved = Vec::from_iter(edits.layouts.iter().map(|(array, mapping)| Moved {
        remapping: Remapping::new(array, mapping),
        base: new_variable(module, array, mapping),
    }));
    let mut redirections: IndexVec<InstanceId, Vec<(InstId, FuncId)>> = index_vec![Vec::new(); edits.instances.len()];
    let mut copies: Vec<(FuncId, FuncId)> = Vec::new();
    // Callees come first.
    for (id, instance) in edits.instances.iter_enumerated().rev() {
        let mut function = module[instance.function].clone();
        for &(call, callee) in &redirections[id] {
            redirect(module, &mut function, call, callee);
        }
        let (mut replacements, mut addresses) = accesses::remap(module, &mut function, id, &mut moved);
        if instance.caller.is_none() {
            let accesses = edits.cells.iter().flat_map(|cell| &cell.accesses);
            addresses.extend(accesses.filter_map(|&access| function[access].address()));
            replacements.extend(edits.cells.iter().flat_map(|cell| registers::promote(&mut function, cell)));
            function.retain(|id| !edits.barriers.contains(&id));
        }
        function.replace(&replacements);
        registers::simplify_phis(&mut function, module[instance.function].insts.len());
        erase_unused(&mut function, addresses, module[instance.function].insts.len());
        rename_variables(module, &mut function, &moved);
        match instance.caller {
            None => module.functions[instance.function] = Arc::new(function),
            Some(_) if function == module[instance.function] => {}
            Some((caller, call)) => {
                redirections[caller].push((call, add_copy(module, &mut copies, instance.function, function)))
            }
        }
    }
    copies.into_iter().map(|(original, _)| original).collect()
}

fn new_variable(module: &mut Module, array: &Array, mapping: &Mapping) -> GlobalId {
    if array.is_dynamic() {
        module[array.global].align = module[array.global].align.max(array.align.into());
        return array.global;
    }
    let (name, ty) =
        (format!("{}.layout", module[array.global].name), module.array_type(Type::I8, mapping.size.into()));
    let initializer = Some(Value::Undef(ty));
    module.globals.push(Global { initializer, ..Global::variable(&name, SHARED_SPACE, ty, array.align.into()) })
}

/// The pointers that are left hold offsets of the old layout, from the start of the new variable.
fn rename_variables(module: &mut Module, function: &mut Function, moved: &[Moved<'_>]) {
    let new_name = |_: &Module, value: Value| {
        let found = moved.iter().find(|moved| Value::Global(moved.remapping.array.global) == value);
        found.map_or(value, |moved| Value::Global(moved.base))
    };
    let mut done = FxHashMap::default();
    for id in Vec::from_iter(function.instructions().map(|(id, _)| id)) {
        for operand in &mut function[id].operands {
            *operand = module.substitute(*operand, &mut done, new_name, Module::with_operands);
        }
    }
}

/// Calls that get the same code share one copy.
fn add_copy(
    module: &mut Module,
    copies: &mut Vec<(FuncId, FuncId)>,
    original: FuncId,
    mut function: Function,
) -> FuncId {
    function.name += ".layout";
    function.linkage = Linkage::Internal;
    withdraw_promises(function.attributes_mut());
    copies.iter().map(|&(_, copy)| copy).find(|&copy| module[copy] == function).unwrap_or_else(|| {
        let copy = module.add_function(function);
        copies.push((original, copy));
        copy
    })
}

fn redirect(module: &Module, function: &mut Function, call: InstId, callee: FuncId) {
    let Inst { op: Op::Call(details), operands, .. } = &mut function[call] else { return };
    let attributes = Arc::make_mut(&mut Arc::make_mut(details).attributes);
    withdraw_promises(attributes);
    attributes.function.remove(NO_DISPATCH_PACKET);
    operands.pop();
    operands.push(Value::Function(callee));
    if !module[callee].attributes.function.has(NO_DISPATCH_PACKET) {
        function.attributes_mut().function.remove(NO_DISPATCH_PACKET);
    }
}

fn withdraw_promises(attributes: &mut Attributes) {
    attributes.function.remove("memory");
    for parameter in &mut attributes.params {
        POINTER_PROMISES.iter().for_each(|name| parameter.remove(name));
    }
}

/// Erases what only the old `addresses` needed, and the unused phis from `first_new` on.
fn erase_unused(function: &mut Function, addresses: Vec<Value>, first_new: usize) {
    let is_pure = |&id: &InstId| matches!(function[id].op, Op::Pure(_) | Op::Phi);
    let operands = |id: InstId| function[id].operands.iter().filter_map(|operand| operand.as_inst());
    let doubtful =
        addresses.iter().filter_map(|address| address.as_inst()).chain(function.insts.indices().skip(first_new));
    let doubtful = reachable(doubtful.filter(is_pure), |id| operands(id).filter(is_pure));
    let used = reachable(function.instructions().map(|(id, _)| id).filter(|id| !doubtful.contains(id)), operands);
    function.retain(|id| used.contains(&id));
}

fn erase_unused_symbols(module: &mut Module, candidates: Vec<Value>) {
    let can_go = |linkage: Linkage| linkage.is_local() || linkage == Linkage::LinkOnceOdr;
    let is_discardable = |symbol: &Value| match *symbol {
        Value::Function(id) => can_go(module[id].linkage),
        Value::Global(id) => can_go(module[id].linkage),
        _ => false,
    };
    let candidates = FxHashSet::from_iter(candidates.into_iter().filter(is_discardable));
    if candidates.is_empty() {
        return;
    }
    let named_by = |symbol: Value| match symbol {
        Value::Function(id) => {
            let operands = module[id].instructions().flat_map(|(_, inst)| &inst.operands);
            symbols_in(module, operands.chain(&module[id].mentioned).copied())
        }
        Value::Global(id) => symbols_in(module, module[id].initializer),
        _ => Vec::new(),
    };
    let symbols =
        module.functions().map(|(id, _)| Value::Function(id)).chain(module.globals.indices().map(Value::Global));
    let used = reachable(symbols.filter(|symbol| !candidates.contains(symbol)), named_by);
    for symbol in candidates.into_iter().filter(|symbol| !used.contains(symbol)) {
        match symbol {
            Value::Function(id) => module[id].erased = true,
            Value::Global(id) => module[id].erased = true,
            _ => {}
        }
    }
}

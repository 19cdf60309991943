//! The kernels that can enqueue, which need the hidden arguments for it.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::handles::is_handle;
use crate::analysis::calls::graph::{CallGraph, is_kernel, is_used_list, symbols_in};
use crate::analysis::walk::reachable;
use crate::ir::{Attributes, FuncId, Function, Module, Op, Value};

/// With any of these on the way from a kernel to the runtime, the arguments are left out or not passed on.
const DENIALS: [&str; 3] = ["amdgpu-no-default-queue", "amdgpu-no-completion-action", "amdgpu-no-implicitarg-ptr"];
const RUNTIME_PREFIX: &str = "__enqueue_kernel";

/// Returns the kernels that can enqueue: those that reach the runtime, or code that gets hold of a handle.
pub fn keep_hidden_arguments(module: &mut Module) -> Vec<FuncId> {
    let clues = clues(module);
    if clues.is_empty() {
        return Vec::new();
    }
    let uses_clue = |function: &Function| {
        let operands = function.instructions().flat_map(|(_, inst)| inst.operands.iter().copied());
        symbols_in(module, operands).iter().any(|symbol| clues.contains(symbol))
    };
    let users = module.definitions().filter(|(_, function)| uses_clue(function)).map(|(id, _)| id);
    let mut parents = CallGraph::new(module).reaching(users);
    let denies = |attributes: &Attributes| DENIALS.iter().any(|name| attributes.function.has(name));
    let allow = |attributes: &mut Attributes| {
        for name in DENIALS {
            attributes.function.remove(name);
        }
    };
    for &id in &parents {
        let function = module.functions[id].clone();
        if denies(&function.attributes) {
            allow(module[id].attributes_mut());
        }
        for (inst, _) in
            function.instructions().filter(|(_, inst)| inst.as_call().is_some_and(|call| denies(&call.attributes)))
        {
            if let Op::Call(call) = &mut module[id][inst].op {
                allow(Arc::make_mut(&mut Arc::make_mut(call).attributes));
            }
        }
    }
    parents.retain(|&id| is_kernel(&module[id]));
    parents
}

/// The runtime's entry points, the handles, and the globals through which a handle can be found.
fn clues(module: &Module) -> FxHashSet<Value> {
    let entries = module.functions().filter(|(_, function)| function.name.starts_with(RUNTIME_PREFIX));
    let mut clues: FxHashSet<_> = entries.map(|(id, _)| Value::Function(id)).collect();
    let globals = || module.globals.iter_enumerated().filter(|(_, global)| !global.erased && !is_used_list(global));
    let handles = Vec::from_iter(globals().filter(|(_, global)| is_handle(global)).map(|(id, _)| Value::Global(id)));
    if !handles.is_empty() {
        let mut holders: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
        for (id, global) in globals() {
            for symbol in symbols_in(module, global.initializer) {
                holders.entry(symbol).or_default().push(Value::Global(id));
            }
        }
        clues.extend(reachable(handles, |symbol| holders.remove(&symbol).unwrap_or_default()));
    }
    clues
}

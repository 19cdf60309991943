//! The code from which `openmp-opt` is still to decide the mode of a kernel.
//!
//! Any edit there, even a right one, can remove what keeps a kernel generic, and SPMD mode has faults. This family
//! rehearses its edits. The others make none.

use crate::analysis::calls::graph::{is_kernel, symbols_in};
use crate::families::globalize::analysis::kernels::named_from;
use crate::families::globalize::analysis::runtime::DeviceRuntime;
use crate::ir::{FuncId, Module, Value};

/// All that a generic kernel may run, be it of this OpenMP device module or of another. In module order.
pub fn undecided(module: &Module) -> Vec<FuncId> {
    let runtime = DeviceRuntime::of(module);
    let is_start = |inst| runtime.as_ref().is_some_and(|runtime| runtime.may_start_generic(inst));
    let starts = |id: FuncId| module[id].instructions().any(|(_, inst)| is_start(inst));
    let tabled = symbols_in(module, module.globals.iter().filter_map(|global| global.initializer));
    let roots = module.definitions().filter(|&(id, function)| {
        if is_kernel(function) {
            named_from(module, [id]).into_iter().any(starts)
        } else {
            !function.linkage.is_local() || tabled.contains(&Value::Function(id))
        }
    });
    let mut functions = named_from(module, roots.map(|(id, _)| id));
    functions.retain(|&id| !module[id].is_declaration());
    functions
}

//! The code from which `openmp-opt` is still to decide the mode of a kernel.
//!
//! Any edit there, even a right one, can remove what keeps a kernel generic, and SPMD mode has faults. This family
//! rehearses its edits. The others make none.

use crate::analysis::calls::graph::{is_kernel, symbols_in};
use crate::families::globalize::analysis::kernels::named_from;
use crate::families::globalize::analysis::runtime::DeviceRuntime;
use crate::ir::{FuncId, Module, Value};

/// All definitions of an OpenMP device module, if a generic kernel of its own or of another module may run any. In module order.
///
/// What the kernel cannot run counts too. LLVM reasons about the whole module, so an edit there can change the mode.
pub fn undecided(module: &Module) -> Vec<FuncId> {
    let runtime = DeviceRuntime::of(module);
    let is_start = |inst| runtime.as_ref().is_some_and(|runtime| runtime.may_start_generic(inst));
    let starts = |id: FuncId| module[id].instructions().any(|(_, inst)| is_start(inst));
    let tabled = symbols_in(module, module.globals.iter().filter_map(|global| global.initializer));
    let is_open = module.definitions().any(|(id, function)| {
        if is_kernel(function) {
            named_from(module, [id]).into_iter().any(starts)
        } else {
            !function.linkage.is_local() || tabled.contains(&Value::Function(id))
        }
    });
    module.definitions().map(|(id, _)| id).filter(|_| is_open).collect()
}

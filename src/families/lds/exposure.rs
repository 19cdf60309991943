//! What code outside the module can get hold of.

use crate::analysis::calls::graph::{CallGraph, is_kernel};
use crate::analysis::memory::points_to::{Effect, Object, PointerFlow, Runtime};
use crate::ir::{FuncId, Inst, Module};

/// No call has a meaning of its own to the pointer flow of this family.
pub struct NoRuntime;

impl Runtime for NoRuntime {
    type Context = ();

    fn entry_context(&self, _: FuncId) {}

    fn effects(&self, _: &Inst, (): ()) -> Option<Vec<Effect<()>>> {
        None
    }
}

/// The functions that may run under a kernel of another module, or under the one that llc makes for constructors.
pub fn open_functions(module: &Module, calls: &CallGraph) -> Vec<FuncId> {
    let mut entries = calls.unknown_targets().to_vec();
    if !entries.is_empty()
        && let Some(flow) = PointerFlow::new(module, &NoRuntime)
    {
        let exposed = flow.objects().filter(|&(id, _)| flow.exposure(id).is_some());
        entries = exposed.filter_map(|(_, it)| if let Object::Function(id) = it { Some(id) } else { None }).collect();
    }
    entries.extend(module.definitions().filter(|(_, function)| !function.linkage.is_local()).map(|(id, _)| id));
    calls.reachable(entries.into_iter().filter(|&id| !is_kernel(&module[id])))
}

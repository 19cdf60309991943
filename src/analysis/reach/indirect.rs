//! The targets of the calls that constants do not resolve. These hold for all kernels alike.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::sorted_set;
use super::steering::is_indirect;
use crate::analysis::calls::{CallGraph, is_kernel, is_unknown_call};
use crate::analysis::pointers::{Effect, Object, PointerFlow, Runtime};
use crate::ir::{FuncId, Inst, InstId, Module};

pub struct Indirect {
    /// Empty without a pointer flow. Every address-taken body is then called back.
    callees: FxHashMap<(FuncId, InstId), Callees>,
    /// The bodies whose address unseen code or memory may hold, sorted.
    pub called_back: Arc<[FuncId]>,
    /// Such bodies that belong to enqueued blocks. OpenCL passes a block to no code but the runtime,
    /// which launches its kernel, so only an indirect call in this module can enter one.
    blocks: Vec<FuncId>,
}

/// What a call may call.
#[derive(Clone, Default)]
pub struct Callees {
    /// Declarations and kernels too.
    pub functions: Vec<FuncId>,
    /// Or something that the module does not show.
    pub unseen: bool,
}

/// Knows no library.
struct Bare;

impl Runtime for Bare {
    type Context = ();

    fn entry_context(&self, _: FuncId) {}

    fn effects(&self, _: &Inst, (): ()) -> Option<Vec<Effect<()>>> {
        None
    }
}

impl Indirect {
    pub fn new(module: &Module, calls: &CallGraph) -> Self {
        let mut bodies = calls.unknown_targets().to_vec();
        bodies.retain(|&id| !module[id].is_declaration());
        let is_worth_asking = !bodies.is_empty() && !calls_through_intrinsic(module);
        let Some(flow) = is_worth_asking.then(|| PointerFlow::new(module, &Bare)).flatten() else {
            return Self::with(module, FxHashMap::default(), bodies);
        };
        let mut callees: FxHashMap<_, Callees> = FxHashMap::default();
        for instance in flow.instances() {
            for (id, inst) in module[instance.function].instructions().filter(|(_, inst)| is_indirect(module, inst)) {
                let found = callees.entry((instance.function, id)).or_default();
                for object in inst.callee().into_iter().flat_map(|callee| flow.points_to(instance, callee)) {
                    match flow.object(object) {
                        Object::Function(function) => found.functions.push(function),
                        Object::Outside => found.unseen = true,
                        Object::Global(_) | Object::Local(_) => {}
                    }
                }
            }
        }
        callees.values_mut().for_each(|found| found.functions = sorted_set(found.functions.drain(..)));
        let exposed = sorted_set(flow.objects().filter_map(|(id, object)| match object {
            Object::Function(function) => flow.exposure(id).map(|_| function),
            _ => None,
        }));
        bodies.retain(|id| exposed.binary_search(id).is_ok());
        Self::with(module, callees, bodies)
    }

    fn with(module: &Module, callees: FxHashMap<(FuncId, InstId), Callees>, exposed: Vec<FuncId>) -> Self {
        // Clang names a block's kernel after the body that it wraps.
        let kernels = module.definitions().filter(|(_, function)| is_kernel(function));
        let wrapped = kernels.filter_map(|(_, kernel)| kernel.name.strip_suffix("_kernel"));
        let wrapped = FxHashSet::from_iter(wrapped.filter(|name| name.contains("_block_invoke")));
        let (blocks, others): (_, Vec<_>) = exposed.into_iter().partition(|&id| wrapped.contains(&*module[id].name));
        Self { callees, called_back: others.into(), blocks }
    }

    pub fn callees(&self, function: FuncId, call: InstId) -> Callees {
        let mut found =
            self.callees.get(&(function, call)).cloned().unwrap_or(Callees { functions: Vec::new(), unseen: true });
        if found.unseen {
            found.functions.extend(&self.blocks);
        }
        found
    }
}

/// The pointer flow does not see such calls.
fn calls_through_intrinsic(module: &Module) -> bool {
    let mut insts = module.definitions().flat_map(|(_, function)| function.instructions());
    insts.any(|(_, inst)| {
        module.callee_name(inst).is_some_and(|name| name.starts_with("llvm.")) && is_unknown_call(module, inst)
    })
}

//! The targets of the calls that constants do not resolve. These hold for all kernels alike.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::steering::is_indirect;
use crate::analysis::calls::graph::{CallGraph, is_unknown_call, sorted_set};
use crate::analysis::memory::points_to::{Effect, Object, PointerFlow, Runtime};
use crate::ir::{FuncId, Inst, InstId, Module};

pub struct Indirect {
    /// Empty without a pointer flow. Every address-taken body is then called back.
    callees: FxHashMap<(FuncId, InstId), Callees>,
    /// The bodies whose address unseen code or memory may hold, sorted.
    pub called_back: Arc<[FuncId]>,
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
            return Self { callees: FxHashMap::default(), called_back: bodies.into() };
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
        for found in callees.values_mut() {
            found.functions = sorted_set(found.functions.drain(..));
        }
        let exposed = sorted_set(flow.exposed_functions());
        bodies.retain(|id| exposed.binary_search(id).is_ok());
        Self { callees, called_back: bodies.into() }
    }

    pub fn callees(&self, function: FuncId, call: InstId) -> Callees {
        self.callees.get(&(function, call)).cloned().unwrap_or(Callees { functions: Vec::new(), unseen: true })
    }
}

/// The pointer flow does not see such calls.
fn calls_through_intrinsic(module: &Module) -> bool {
    let mut insts = module.definitions().flat_map(|(_, function)| function.instructions());
    insts.any(|(_, inst)| module.intrinsic(inst).is_some() && is_unknown_call(module, inst))
}

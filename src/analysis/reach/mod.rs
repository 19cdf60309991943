//! What each kernel may run: its functions, their blocks, and the targets of their calls.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;

use super::calls::{CallGraph, is_unknown_call};
use crate::ir::{BlockId, FuncId, InstId, Module};

/// What one kernel may run. Only functions with a body are listed.
#[derive(Default)]
pub struct Reach {
    /// Each function, with its caller on a shortest path from the kernel.
    callers: BTreeMap<FuncId, Option<FuncId>>,
    targets: FxHashMap<(FuncId, InstId), Vec<FuncId>>,
}

impl Reach {
    pub fn new(module: &Module, calls: &CallGraph, kernel: FuncId) -> Self {
        let (mut reach, mut pending) = (Self::default(), VecDeque::from([(kernel, None)]));
        while let Some((function, caller)) = pending.pop_front() {
            if reach.runs(function) {
                continue;
            }
            reach.callers.insert(function, caller);
            for (id, inst) in module[function].instructions().filter(|(_, inst)| inst.as_call().is_some()) {
                let unknown = if is_unknown_call(module, inst) { calls.unknown_targets() } else { &[] };
                let mut targets = Vec::from_iter(unknown.iter().copied().chain(inst.direct_callee()));
                targets.retain(|&target| !module[target].is_declaration());
                pending.extend(targets.iter().map(|&target| (target, Some(function))));
                reach.targets.insert((function, id), targets);
            }
        }
        reach
    }

    /// The kernel and all that it may call, in module order.
    pub fn functions(&self) -> impl Iterator<Item = FuncId> {
        self.callers.keys().copied()
    }

    pub fn runs(&self, function: FuncId) -> bool {
        self.callers.contains_key(&function)
    }

    pub fn runs_block(&self, function: FuncId, _block: BlockId) -> bool {
        self.runs(function)
    }

    /// The bodies that a call may enter, in module order. Unseen code enters them any number of times.
    pub fn targets(&self, function: FuncId, call: InstId) -> &[FuncId] {
        self.targets.get(&(function, call)).map_or(&[], Vec::as_slice)
    }

    /// Whether the call may run code that the module does not show, other than an intrinsic or
    /// assembly that calls nothing. If not, it enters exactly one of its targets, with its own arguments.
    pub fn leaves_module(&self, module: &Module, function: FuncId, call: InstId) -> bool {
        is_unknown_call(module, &module[function][call])
    }

    /// A shortest chain of calls from the kernel to `function`, both included; empty if there is none.
    pub fn path_to(&self, function: FuncId) -> Vec<FuncId> {
        let last = self.runs(function).then_some(function);
        let mut path = Vec::from_iter(std::iter::successors(last, |callee| self.callers[callee]));
        path.reverse();
        path
    }
}

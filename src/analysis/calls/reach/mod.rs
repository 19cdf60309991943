//! What each kernel may run: its functions, their blocks, and the targets of their calls.
//!
//! Constants are followed from each kernel through calls and branches. A function is analysed once
//! for each list of known arguments that can steer it, and all kernels share these instances. An
//! indirect call that constants do not resolve asks the pointer flow, and failing that enters every
//! address-taken function. A kernel is launched and never called, so no address leads into one.

mod body;
mod indirect;
mod instances;
mod known;
mod steering;
mod tables;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::graph::{CallGraph, is_kernel, sorted_set};
use crate::ir::{BlockId, FuncId, InstId, Module};
use instances::Instances;

/// What one kernel may run. Only functions with a body are listed.
pub struct Reach {
    /// In module order.
    visits: Vec<Visit>,
}

struct Visit {
    function: FuncId,
    /// Its caller on the shortest path from the kernel.
    caller: Option<FuncId>,
    run: Arc<Run>,
}

/// The part of a function that may be executed. Both lists are sorted.
#[derive(Default)]
struct Run {
    blocks: Vec<BlockId>,
    calls: Vec<(InstId, Targets)>,
}

#[derive(Clone, Default)]
struct Targets {
    /// Sorted.
    bodies: Arc<[FuncId]>,
    /// The call may run code that the module does not show, which may call back.
    unseen: bool,
}

impl Reach {
    /// For every kernel, in module order.
    pub fn of_kernels(module: &Module, calls: &CallGraph) -> Vec<(FuncId, Self)> {
        let mut instances = Instances::new(module, calls);
        let kernels = module.definitions().filter(|(_, function)| is_kernel(function));
        kernels.map(|(kernel, _)| (kernel, Self::gather(&mut instances, kernel))).collect()
    }

    fn gather(instances: &mut Instances<'_>, kernel: FuncId) -> Self {
        let root = instances.general(kernel);
        let (mut pending, mut seen) = (VecDeque::from([(root, None)]), FxHashSet::from_iter([root]));
        let (mut found, mut met_unseen) = (Vec::new(), false);
        while let Some((id, caller)) = pending.pop_front() {
            let (function, summary) = instances.analyse(id);
            found.push(Visit { function, caller, run: summary.run.clone() });
            let is_first_unseen = summary.calls_unseen && !std::mem::replace(&mut met_unseen, true);
            let called_back = if is_first_unseen { instances.called_back() } else { Vec::new() };
            let callees = summary.callees.iter().copied().chain(called_back);
            pending.extend(callees.filter(|&callee| seen.insert(callee)).map(|callee| (callee, Some(function))));
        }
        // The sort is stable, so a function's first visit is still its nearest.
        found.sort_by_key(|visit| visit.function);
        let merge = |visits: &[Visit]| {
            let run = if let [only] = visits { only.run.clone() } else { Arc::new(Run::union(visits)) };
            Visit { run, ..visits[0] }
        };
        Self { visits: found.chunk_by(|a, b| a.function == b.function).map(merge).collect() }
    }

    /// The kernel and all that it may call, in module order.
    pub fn functions(&self) -> impl Iterator<Item = FuncId> {
        self.visits.iter().map(|visit| visit.function)
    }

    pub fn runs(&self, function: FuncId) -> bool {
        self.visit(function).is_some()
    }

    /// The blocks of `function` that may be executed, sorted.
    pub fn blocks(&self, function: FuncId) -> &[BlockId] {
        self.visit(function).map_or(&[], |visit| &visit.run.blocks)
    }

    pub fn runs_block(&self, function: FuncId, block: BlockId) -> bool {
        self.blocks(function).binary_search(&block).is_ok()
    }

    /// The bodies that a call may enter, in module order. Unseen code enters them any number of times.
    pub fn targets(&self, function: FuncId, call: InstId) -> &[FuncId] {
        self.call(function, call).map_or(&[], |targets| &targets.bodies)
    }

    /// Whether the call may run code that the module does not show and that may call back. If not,
    /// it enters at most one of its targets, with its own arguments.
    pub fn leaves_module(&self, function: FuncId, call: InstId) -> bool {
        self.call(function, call).is_some_and(|targets| targets.unseen)
    }

    /// A short chain of calls from the kernel to `function`, both included; empty if there is none.
    pub fn path_to(&self, function: FuncId) -> Vec<FuncId> {
        let chain = std::iter::successors(self.visit(function), |callee| self.visit(callee.caller?));
        let mut path = Vec::from_iter(chain.map(|visit| visit.function));
        path.reverse();
        path
    }

    fn visit(&self, function: FuncId) -> Option<&Visit> {
        self.visits.binary_search_by_key(&function, |visit| visit.function).ok().map(|index| &self.visits[index])
    }

    fn call(&self, function: FuncId, call: InstId) -> Option<&Targets> {
        let calls = &self.visit(function)?.run.calls;
        calls.binary_search_by_key(&call, |&(id, _)| id).ok().map(|index| &calls[index].1)
    }
}

impl Run {
    fn union(visits: &[Visit]) -> Self {
        let mut calls = Vec::from_iter(visits.iter().flat_map(|visit| &visit.run.calls));
        calls.sort_by_key(|&(id, _)| id);
        let merge = |same: &[&(InstId, Targets)]| {
            let (id, first) = same[0];
            let all = || same.iter().map(|(_, targets)| targets);
            let bodies = match all().all(|targets| targets.bodies == first.bodies) {
                true => first.bodies.clone(),
                false => sorted_set(all().flat_map(|targets| targets.bodies.iter().copied())).into(),
            };
            (*id, Targets { bodies, unseen: all().any(|targets| targets.unseen) })
        };
        Self {
            blocks: sorted_set(visits.iter().flat_map(|visit| visit.run.blocks.iter().copied())),
            calls: calls.chunk_by(|a, b| a.0 == b.0).map(merge).collect(),
        }
    }
}

//! A module of OpenMP device code, with the analyses that all questions about it start from.

use index_vec::IndexVec;
use rustc_hash::FxHashSet;

use super::kernels::Kernels;
use super::runtime::{DeviceRuntime, Threads};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::calls::graph::CallGraph;
use crate::analysis::memory::points_to::{Instance, Object, ObjectId, Place, PointerFlow};
use crate::analysis::walk::reachable;
use crate::ir::{FuncId, Module, Value};

pub struct DeviceModule<'m> {
    pub module: &'m Module,
    pub runtime: DeviceRuntime<'m>,
    pub flow: PointerFlow<Threads>,
    pub kernels: Kernels,
    /// The calls as LLVM sees them: by name. [`Kernels::calls`] has those through pointers and regions too.
    pub direct_calls: CallGraph,
    pub analyses: IndexVec<FuncId, FunctionAnalyses<'m>>,
}

impl<'m> DeviceModule<'m> {
    /// `None` if the pointer analysis runs out of steps.
    pub fn new(runtime: DeviceRuntime<'m>) -> Option<Self> {
        let module = runtime.module;
        let flow = PointerFlow::new(module, &runtime)?;
        Some(Self {
            module,
            kernels: Kernels::new(&runtime, &flow),
            direct_calls: CallGraph::new(module),
            analyses: module.functions.iter().map(|function| FunctionAnalyses::new(module, function)).collect(),
            runtime,
            flow,
        })
    }

    pub fn instances_run_by(&self, threads: Threads) -> impl Iterator<Item = &Instance<Threads>> {
        self.flow.instances().iter().filter(move |instance| instance.context == threads)
    }

    pub fn functions_run_by(&self, threads: Threads) -> FxHashSet<FuncId> {
        self.instances_run_by(threads).map(|instance| instance.function).collect()
    }

    pub fn instances_of(&self, function: FuncId) -> impl Iterator<Item = &Instance<Threads>> {
        self.flow.instances().iter().filter(move |instance| instance.function == function)
    }

    /// What `pointer` may point to in any instance of `function`.
    pub fn pointees(&self, function: FuncId, pointer: Value) -> impl Iterator<Item = Object> {
        let objects = self.instances_of(function).flat_map(move |instance| self.flow.points_to(instance, pointer));
        objects.map(|id| self.flow.object(id))
    }

    /// The allocas and sites that `pointer` may point into.
    pub fn locals_at(&self, instance: &Instance<Threads>, pointer: Value) -> impl Iterator<Item = Place> {
        self.flow.points_to(instance, pointer).filter_map(|id| self.flow.object(id).as_local())
    }

    /// The allocas and sites among `objects`, and those whose address they hold at any depth.
    pub fn locals_from(&self, objects: impl IntoIterator<Item = ObjectId>) -> FxHashSet<Place> {
        let found = reachable(objects, |holder| self.flow.contents(holder).map(|(held, _)| held));
        found.into_iter().filter_map(|id| self.flow.object(id).as_local()).collect()
    }
}

//! Which kernels reach each function, and what shared memory they hold already.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::runtime::{DeviceRuntime, Threads};
use crate::analysis::calls::graph::{CallGraph, CallSite, Resolver, closure, is_kernel, symbols_in};
use crate::analysis::memory::points_to::PointerFlow;
use crate::gpu::SHARED_SPACE;
use crate::ir::{FuncId, GlobalId, Inst, Module, Value};

index_vec::define_index_type! { pub struct KernelId = u32; }

pub struct Kernel {
    pub function: FuncId,
    /// One more than the greatest hardware id of its threads.
    threads: Option<u64>,
    /// The bytes of the shared variables that it may use.
    pub shared_bytes: u64,
    has_regions: bool,
    /// It calls a function of the program that is only declared.
    pub awaits_linking: bool,
}

pub struct Kernels {
    pub all: IndexVec<KernelId, Kernel>,
    /// Between definitions. A region enters only its own body, and an indirect call only what pointer flow found.
    pub calls: CallGraph,
    /// Each list is sorted, as are the two below.
    reaching: IndexVec<FuncId, Vec<KernelId>>,
    /// What code outside the module may come to run.
    open: Vec<FuncId>,
    /// What may run below a recursion or an indirect call.
    deep: Vec<FuncId>,
}

impl Kernels {
    pub fn new(runtime: &DeviceRuntime<'_>, flow: &PointerFlow<Threads>) -> Self {
        let module = runtime.module;
        let resolver = ByPointerFlow::new(runtime, flow);
        let calls = CallGraph::resolved_by(module, &resolver);
        let indirect = resolver.indirect.into_values().flatten().filter(|&id| !module[id].is_declaration());
        let deep = calls.reachable(calls.below_recursion().into_iter().chain(indirect));
        let exported = module.definitions().filter(|(_, function)| !function.linkage.is_local()).map(|(id, _)| id);
        let open = calls.reachable(exported.chain(flow.exposed_functions()).filter(|&id| !is_kernel(&module[id])));

        let mut all = IndexVec::new();
        let mut reaching = index_vec![Vec::new(); module.functions.len()];
        for (id, _) in module.definitions().filter(|(_, function)| is_kernel(function)) {
            let reached = calls.reachable([id]);
            let insts = || instructions(module, &reached);
            let foreign_calls = || insts().filter(|inst| calls_foreign_code(module, inst));
            let called_back = if foreign_calls().next().is_some() { &open[..] } else { &[] };
            let kernel = all.push(Kernel {
                function: id,
                threads: runtime.most_threads(id),
                shared_bytes: shared_bytes(module, &[&reached[..], called_back].concat()),
                awaits_linking: foreign_calls().filter_map(Inst::direct_callee).any(|id| module[id].is_declaration()),
                has_regions: insts().any(|inst| runtime.region_of(inst).is_some()),
            });
            for &function in &reached {
                reaching[function].push(kernel);
            }
        }
        Self { all, calls, reaching, open, deep }
    }

    /// Whether a back end can find no bound for the stack on which `function` runs.
    pub fn is_deep(&self, function: FuncId) -> bool {
        self.deep.binary_search(&function).is_ok()
    }

    /// Whether kernels of other modules may reach it.
    pub fn is_open(&self, function: FuncId) -> bool {
        self.open.binary_search(&function).is_ok()
    }

    /// The kernels, and what other modules may call.
    pub fn entry_points(&self) -> impl Iterator<Item = FuncId> {
        self.all.iter().map(|kernel| kernel.function).chain(self.open.iter().copied())
    }

    pub fn reaching(&self, function: FuncId) -> &[KernelId] {
        &self.reaching[function]
    }

    /// The names of the kernels that reach `function`.
    pub fn names<'m>(&self, module: &'m Module, function: FuncId) -> impl Iterator<Item = &'m str> {
        self.reaching[function].iter().map(move |&kernel| module[self.all[kernel].function].name.as_str())
    }

    /// Whether a kernel that reaches `function` starts a region. In any other, LLVM lets only one thread run.
    pub fn have_regions(&self, function: FuncId) -> bool {
        self.reaching[function].iter().any(|&kernel| self.all[kernel].has_regions)
    }

    /// The slots that serve every kernel that reaches `function`.
    pub fn most_threads(&self, function: FuncId) -> Option<u64> {
        self.reaching[function].iter().try_fold(0, |most: u64, &kernel| Some(most.max(self.all[kernel].threads?)))
    }
}

struct ByPointerFlow<'a> {
    runtime: &'a DeviceRuntime<'a>,
    indirect: FxHashMap<CallSite, Vec<FuncId>>,
}

impl<'a> ByPointerFlow<'a> {
    fn new(runtime: &'a DeviceRuntime<'a>, flow: &PointerFlow<Threads>) -> Self {
        let mut indirect: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for instance in flow.instances() {
            for (id, inst) in runtime.module[instance.function].instructions() {
                let Some(pointer) = inst.callee().filter(|_| inst.direct_callee().is_none()) else { continue };
                let callees = flow.points_to(instance, pointer).filter_map(|object| flow.object(object).as_function());
                indirect.entry(CallSite { caller: instance.function, inst: id }).or_default().extend(callees);
            }
        }
        Self { runtime, indirect }
    }
}

impl Resolver for ByPointerFlow<'_> {
    fn targets(&self, module: &Module, call: CallSite) -> impl IntoIterator<Item = FuncId> {
        let inst = &module[call.caller][call.inst];
        let handed_over = if self.runtime.classify(inst).is_some() { inst.arguments() } else { &[] };
        let named = handed_over.iter().filter_map(|value| value.as_function()).chain(inst.direct_callee());
        let found = self.indirect.get(&call).into_iter().flatten().copied();
        named.chain(found).filter(|&id| !module[id].is_declaration())
    }

    /// What foreign code may call back is [open](Kernels::is_open) instead.
    fn is_unknown(&self, _: &Module, _: &Inst) -> bool {
        false
    }
}

/// `roots` and the functions that they name, directly or through others. In module order.
pub fn named_from(module: &Module, roots: impl IntoIterator<Item = FuncId>) -> Vec<FuncId> {
    closure(roots, |id| {
        module[id].instructions().flat_map(|(_, inst)| &inst.operands).filter_map(|value| value.as_function())
    })
}

pub fn instructions<'m>(module: &'m Module, functions: &'m [FuncId]) -> impl Iterator<Item = &'m Inst> {
    functions.iter().flat_map(|&id| module[id].instructions()).map(|(_, inst)| inst)
}

pub fn calls_foreign_code(module: &Module, inst: &Inst) -> bool {
    let Some(callee) = inst.direct_callee().map(|id| &module[id]) else { return inst.callee().is_some() };
    let is_runtime = || ["__kmpc_", "omp_"].iter().any(|start| callee.name.starts_with(start));
    callee.linkage.is_interposable() || callee.is_declaration() && callee.intrinsic().is_none() && !is_runtime()
}

/// The variables in shared memory that `values` name.
pub fn shared_globals(module: &Module, values: impl IntoIterator<Item = Value>) -> Vec<GlobalId> {
    let global = |symbol| if let Value::Global(id) = symbol { Some(id) } else { None };
    symbols_in(module, values).into_iter().filter_map(global).filter(|&id| module[id].space == SHARED_SPACE).collect()
}

fn shared_bytes(module: &Module, functions: &[FuncId]) -> u64 {
    let operands = instructions(module, functions).flat_map(|inst| &inst.operands).copied();
    let padded = |id: GlobalId| module.size_of(module[id].value_type)?.checked_next_multiple_of(module[id].align);
    shared_globals(module, operands).into_iter().filter_map(padded).fold(0, u64::saturating_add)
}

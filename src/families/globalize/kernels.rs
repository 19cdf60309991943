//! Which kernels reach each function, and what shared memory they hold already.
//!
//! The general call graph takes a call of the runtime to enter any function whose address is taken.
//! Here a region enters only its own body, and an indirect call only what pointer flow found.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::SHARED_SPACE;
use super::runtime::{DeviceRuntime, Threads};
use crate::analysis::calls::graph::{closure, is_kernel, symbols_in};
use crate::analysis::memory::points_to::{Object, Place, PointerFlow};
use crate::ir::{FuncId, Inst, Module, Value};

pub struct Kernel {
    pub function: FuncId,
    /// One more than the greatest hardware id of its threads.
    pub threads: Option<u64>,
    /// The bytes of the shared variables that it may use.
    pub shared_bytes: u64,
    pub has_regions: bool,
    /// It calls a function of the program that is only declared.
    pub awaits_linking: bool,
}

pub struct Kernels {
    pub all: Vec<Kernel>,
    /// The definitions that each call may enter.
    targets: FxHashMap<Place, Vec<FuncId>>,
    callees: IndexVec<FuncId, Vec<FuncId>>,
    /// Ascending indices into `all`.
    reaching: IndexVec<FuncId, Vec<usize>>,
    /// What code outside the module may come to run.
    open: Vec<FuncId>,
    /// What may run below a recursion or an indirect call.
    deep: Vec<FuncId>,
}

impl Kernels {
    pub fn new(module: &Module, runtime: &DeviceRuntime<'_>, flow: &PointerFlow<Threads>) -> Self {
        let targets = call_targets(module, runtime, flow);
        let mut callees: IndexVec<FuncId, Vec<FuncId>> = index_vec![Vec::new(); module.functions.len()];
        targets.iter().for_each(|(place, targets)| callees[place.function].extend(targets));
        let reaching = index_vec![Vec::new(); module.functions.len()];
        let mut kernels = Self { all: Vec::new(), targets, callees, reaching, open: Vec::new(), deep: Vec::new() };
        kernels.deep = kernels.below_unbounded_calls(module);

        let exported = module.definitions().filter(|(_, function)| !function.linkage.is_local()).map(|(id, _)| id);
        let exposed = flow.objects().filter_map(|(id, object)| match object {
            Object::Function(function) => flow.exposure(id).and(Some(function)),
            _ => None,
        });
        kernels.open = kernels.reachable(exported.chain(exposed).filter(|&id| !is_kernel(&module[id])));
        for (id, _) in module.definitions().filter(|(_, function)| is_kernel(function)) {
            let reached = kernels.reachable([id]);
            reached.iter().for_each(|&function| kernels.reaching[function].push(kernels.all.len()));
            let calls_back = instructions(module, &reached).any(|inst| calls_foreign_code(module, inst));
            let running = [&reached[..], if calls_back { &kernels.open } else { &[] }].concat();
            kernels.all.push(Kernel {
                function: id,
                threads: runtime.most_threads(id),
                shared_bytes: shared_bytes(module, &running),
                awaits_linking: instructions(module, &reached).any(|inst| {
                    calls_foreign_code(module, inst)
                        && inst.direct_callee().is_some_and(|id| module[id].is_declaration())
                }),
                has_regions: instructions(module, &reached).any(|inst| runtime.region_of(inst).is_some()),
            });
        }
        kernels
    }

    fn below_unbounded_calls(&self, module: &Module) -> Vec<FuncId> {
        // Peeling off the functions that have no caller left spares just the cycles and what they call.
        let mut callers: IndexVec<FuncId, usize> = index_vec![0; self.callees.len()];
        self.callees.iter().flatten().for_each(|&callee| callers[callee] += 1);
        let mut pending = Vec::from_iter(callers.indices().filter(|&id| callers[id] == 0));
        while let Some(function) = pending.pop() {
            for &callee in &self.callees[function] {
                callers[callee] -= 1;
                pending.extend((callers[callee] == 0).then_some(callee));
            }
        }
        let indirect =
            self.targets.iter().filter(|(call, _)| module[call.function][call.inst].direct_callee().is_none());
        let indirect = indirect.flat_map(|(_, targets)| targets).copied();
        self.reachable(callers.indices().filter(|&id| callers[id] > 0).chain(indirect))
    }

    /// Whether a back end can find no bound for the stack on which `function` runs.
    pub fn is_deep(&self, function: FuncId) -> bool {
        self.deep.binary_search(&function).is_ok()
    }

    /// The kernels, and what other modules may call.
    pub fn entry_points(&self) -> impl Iterator<Item = FuncId> {
        self.all.iter().map(|kernel| kernel.function).chain(self.open.iter().copied())
    }

    /// The names of the kernels that reach `function`.
    pub fn names<'m>(&self, module: &'m Module, function: FuncId) -> impl Iterator<Item = &'m str> {
        self.reaching[function].iter().map(move |&kernel| module[self.all[kernel].function].name.as_str())
    }

    /// `roots` and all that they may run, in module order.
    pub fn reachable(&self, roots: impl IntoIterator<Item = FuncId>) -> Vec<FuncId> {
        closure(roots, |function, pending| pending.extend(&self.callees[function]))
    }

    pub fn callees(&self, function: FuncId) -> &[FuncId] {
        &self.callees[function]
    }

    pub fn targets(&self, call: Place) -> &[FuncId] {
        self.targets.get(&call).map_or(&[], Vec::as_slice)
    }

    pub fn reaching(&self, function: FuncId) -> &[usize] {
        &self.reaching[function]
    }

    /// Whether kernels of other modules may reach it.
    pub fn is_open(&self, function: FuncId) -> bool {
        self.open.binary_search(&function).is_ok()
    }

    pub fn is_recursive(&self, function: FuncId) -> bool {
        self.reachable(self.callees[function].iter().copied()).contains(&function)
    }

    /// The slots that serve every kernel that reaches `function`.
    pub fn most_threads(&self, function: FuncId) -> Option<u64> {
        self.reaching[function].iter().try_fold(0, |most: u64, &kernel| Some(most.max(self.all[kernel].threads?)))
    }
}

fn call_targets(
    module: &Module,
    runtime: &DeviceRuntime<'_>,
    flow: &PointerFlow<Threads>,
) -> FxHashMap<Place, Vec<FuncId>> {
    let mut targets: FxHashMap<Place, Vec<FuncId>> = FxHashMap::default();
    let mut add = |function, inst, callee: FuncId| {
        if !module[callee].is_declaration() {
            targets.entry(Place { function, inst }).or_default().push(callee);
        }
    };
    for (caller, function) in module.definitions() {
        for (id, inst) in function.instructions() {
            let handed_over = if runtime.classify(inst).is_some() { inst.arguments() } else { &[] };
            for value in handed_over.iter().copied().chain(inst.callee()) {
                if let Value::Function(callee) = value {
                    add(caller, id, callee);
                }
            }
        }
    }
    for instance in flow.instances() {
        for (id, inst) in module[instance.function].instructions() {
            let Some(pointer) = inst.callee().filter(|_| inst.direct_callee().is_none()) else { continue };
            for object in flow.points_to(instance, pointer) {
                if let Object::Function(callee) = flow.object(object) {
                    add(instance.function, id, callee);
                }
            }
        }
    }
    targets
}

/// `roots` and the functions that they name, directly or through others. In module order.
pub fn named_from(module: &Module, roots: impl IntoIterator<Item = FuncId>) -> Vec<FuncId> {
    closure(roots, |id, pending| {
        let operands = module[id].instructions().flat_map(|(_, inst)| &inst.operands).copied();
        pending.extend(operands.filter_map(|value| if let Value::Function(id) = value { Some(id) } else { None }));
    })
}

fn instructions<'m>(module: &'m Module, functions: &'m [FuncId]) -> impl Iterator<Item = &'m Inst> {
    functions.iter().flat_map(|&id| module[id].instructions()).map(|(_, inst)| inst)
}

pub fn calls_foreign_code(module: &Module, inst: &Inst) -> bool {
    let is_runtime = |name: &str| ["llvm.", "__kmpc_", "omp_"].iter().any(|start| name.starts_with(start));
    match inst.direct_callee().map(|id| &module[id]) {
        Some(callee) => callee.linkage.is_interposable() || callee.is_declaration() && !is_runtime(&callee.name),
        None => inst.callee().is_some(),
    }
}

fn shared_bytes(module: &Module, functions: &[FuncId]) -> u64 {
    let operands = instructions(module, functions).flat_map(|inst| &inst.operands).copied();
    let symbols = symbols_in(module, operands.filter(|value| matches!(value, Value::Global(_) | Value::Const(_))));
    let bytes = symbols.into_iter().filter_map(|symbol| {
        let Value::Global(id) = symbol else { return None };
        let global = Some(&module[id]).filter(|global| global.space == SHARED_SPACE)?;
        module.size_of(global.value_type)?.checked_next_multiple_of(global.align)
    });
    bytes.fold(0, u64::saturating_add)
}

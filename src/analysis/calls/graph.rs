//! The call graph. A [`Resolver`] says what each call may enter; by default that is the function that it names.

use index_vec::{IndexVec, index_vec};

use crate::analysis::walk::reachable;
use crate::ir::{ConstantKind, FuncId, Function, Global, Inst, InstId, Module, Target, Value};

/// A module's calls as they were when this was made. Every list is in module order.
pub struct CallGraph {
    /// By caller, each call with each of its targets. Sorted.
    edges: IndexVec<FuncId, Vec<(InstId, FuncId)>>,
    callees: IndexVec<FuncId, Vec<FuncId>>,
    sites: IndexVec<FuncId, Vec<CallSite>>,
    calls_unknown: IndexVec<FuncId, bool>,
    address_taken: Vec<FuncId>,
    /// The address-taken functions that a call can enter: no kernels.
    unknown_targets: Vec<FuncId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallSite {
    pub caller: FuncId,
    pub inst: InstId,
}

/// What a call may enter.
pub trait Resolver {
    fn targets(&self, module: &Module, call: CallSite) -> impl IntoIterator<Item = FuncId>;

    /// Whether it may also enter any function whose address is taken.
    fn is_unknown(&self, module: &Module, call: &Inst) -> bool;
}

/// Knows nothing of pointers or libraries. Its targets include declarations.
struct ByName;

impl Resolver for ByName {
    fn targets(&self, module: &Module, call: CallSite) -> impl IntoIterator<Item = FuncId> {
        module[call.caller][call.inst].direct_callee()
    }

    fn is_unknown(&self, module: &Module, call: &Inst) -> bool {
        is_unknown_call(module, call)
    }
}

impl CallGraph {
    /// Of the calls that name their callee. Any other may enter every address-taken function.
    pub fn new(module: &Module) -> Self {
        Self::resolved_by(module, &ByName)
    }

    pub fn resolved_by(module: &Module, resolver: &impl Resolver) -> Self {
        let count = module.functions.len();
        let mut edges: IndexVec<FuncId, Vec<_>> = index_vec![Vec::new(); count];
        let mut sites = index_vec![Vec::new(); count];
        let mut calls_unknown = index_vec![false; count];
        for (caller, function) in module.definitions() {
            for (id, inst) in function.instructions().filter(|(_, inst)| inst.as_call().is_some()) {
                let site = CallSite { caller, inst: id };
                calls_unknown[caller] |= resolver.is_unknown(module, inst);
                for callee in resolver.targets(module, site) {
                    if sites[callee].last() != Some(&site) {
                        sites[callee].push(site);
                        edges[caller].push((id, callee));
                    }
                }
            }
            edges[caller].sort_unstable();
        }
        let callees = edges.iter().map(|edges| sorted_set(edges.iter().map(|&(_, callee)| callee))).collect();
        let address_taken = address_taken(module);
        let unknown_targets = address_taken.iter().copied().filter(|&id| !is_kernel(&module[id])).collect();
        Self { edges, callees, sites, calls_unknown, address_taken, unknown_targets }
    }

    /// What the resolver found for one instruction of `caller`.
    pub fn targets(&self, caller: FuncId, call: InstId) -> impl Iterator<Item = FuncId> + use<'_> {
        let edges = &self.edges[caller];
        let from_call = &edges[edges.partition_point(|&(id, _)| id < call)..];
        from_call.iter().take_while(move |&&(id, _)| id == call).map(|&(_, callee)| callee)
    }

    /// The targets of all calls in `caller`.
    pub fn callees(&self, caller: FuncId) -> &[FuncId] {
        &self.callees[caller]
    }

    /// The calls that have `callee` among their targets.
    pub fn sites(&self, callee: FuncId) -> &[CallSite] {
        &self.sites[callee]
    }

    /// Whether the module uses the function other than by calling it or by keeping it in `llvm.used`.
    /// External linkage alone does not count.
    pub fn is_address_taken(&self, function: FuncId) -> bool {
        self.address_taken.binary_search(&function).is_ok()
    }

    /// What an unknown call may enter: the address-taken functions other than kernels.
    pub fn unknown_targets(&self) -> &[FuncId] {
        &self.unknown_targets
    }

    /// `roots` and all that they may call, at any depth. An unknown call reaches every address-taken function.
    pub fn reachable(&self, roots: impl IntoIterator<Item = FuncId>) -> Vec<FuncId> {
        let mut targets = &self.unknown_targets[..];
        closure(roots, |function| {
            let unknown = if self.calls_unknown[function] { std::mem::take(&mut targets) } else { &[] };
            self.callees(function).iter().chain(unknown).copied()
        })
    }

    /// `leaves` and all that may call them, at any depth: the reverse of [`Self::reachable`].
    pub fn reaching(&self, leaves: impl IntoIterator<Item = FuncId>) -> Vec<FuncId> {
        let mut unknown_callers = Vec::from_iter(self.calls_unknown.indices().filter(|&id| self.calls_unknown[id]));
        closure(leaves, |function| {
            let is_target = self.unknown_targets.binary_search(&function).is_ok();
            let unknown = if is_target { std::mem::take(&mut unknown_callers) } else { Vec::new() };
            self.sites(function).iter().map(|site| site.caller).chain(unknown)
        })
    }

    /// Whether a call may lead back into its caller.
    pub fn recurses(&self, caller: FuncId, call: InstId) -> bool {
        self.reachable(self.targets(caller, call)).contains(&caller)
    }

    /// Whether `function` is on a cycle of resolved calls, or one of its callees may call it back.
    pub fn is_recursive(&self, function: FuncId) -> bool {
        self.reachable(self.callees(function).iter().copied()).contains(&function)
    }

    /// The functions on cycles of resolved calls, and all that those call.
    pub fn below_recursion(&self) -> Vec<FuncId> {
        // Peeling off the functions that have no caller left spares just these.
        let mut callers: IndexVec<FuncId, usize> = index_vec![0; self.callees.len()];
        for &callee in self.callees.iter().flatten() {
            callers[callee] += 1;
        }
        let mut pending = Vec::from_iter(callers.indices().filter(|&id| callers[id] == 0));
        while let Some(function) = pending.pop() {
            for &callee in &self.callees[function] {
                callers[callee] -= 1;
                if callers[callee] == 0 {
                    pending.push(callee);
                }
            }
        }
        callers.indices().filter(|&id| callers[id] > 0).collect()
    }
}

fn address_taken(module: &Module) -> Vec<FuncId> {
    let globals = module.globals.iter().filter(|global| !global.erased && !is_used_list(global));
    let mut mentioned: Vec<Value> = globals.filter_map(|global| global.initializer).collect();
    for (_, function) in module.definitions() {
        mentioned.extend(&function.mentioned);
        for (_, inst) in function.instructions() {
            let data = &inst.operands[..inst.operands.len() - usize::from(inst.direct_callee().is_some())];
            mentioned.extend(data.iter().filter(|value| matches!(value, Value::Function(_) | Value::Const(_))));
        }
    }
    functions_in(module, mentioned).collect()
}

/// `start` and all that `next` leads to, in module order.
pub fn closure<I: IntoIterator<Item = FuncId>>(
    start: impl IntoIterator<Item = FuncId>,
    next: impl FnMut(FuncId) -> I,
) -> Vec<FuncId> {
    sorted_set(reachable(start, next))
}

pub(super) fn sorted_set<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items.dedup();
    items
}

/// Whether the function is an entry point that a GPU runtime launches.
pub fn is_kernel(function: &Function) -> bool {
    const SPIR_KERNEL: u32 = 76;
    matches!(function.convention, Function::AMDGPU_KERNEL | Function::PTX_KERNEL | SPIR_KERNEL)
}

/// Whether the global only keeps its elements from being deleted.
pub fn is_used_list(global: &Global) -> bool {
    matches!(&*global.name, "llvm.used" | "llvm.compiler.used")
}

/// Whether `inst` may enter a function of this module that it does not name as its callee.
pub fn is_unknown_call(module: &Module, inst: &Inst) -> bool {
    /// Parts of the names of the instructions and intrinsics that transfer control to an address.
    const ASSEMBLY_CALLS: [&str; 6] = ["call", "swappc", "setpc", "swap_pc", "set_pc", "add_pc"];
    const INTRINSIC_CALLS: [&str; 6] = [".call", ".chain", ".coro.", ".statepoint", ".patchpoint", ".funnel"];
    match inst.callee() {
        None => false,
        Some(Value::Function(id)) if !module[id].is_declaration() || module.call_has(inst, "nocallback") => false,
        Some(Value::Function(id)) => {
            module[id].intrinsic().is_none() || INTRINSIC_CALLS.iter().any(|part| module[id].name.contains(part))
        }
        Some(Value::Const(id)) => match &module[id].kind {
            // Only for a GPU are the instructions that call known.
            ConstantKind::InlineAsm(text) if Target::of_module(module).is_gpu() => {
                let text = text.to_lowercase();
                ASSEMBLY_CALLS.iter().any(|part| text.contains(part))
            }
            _ => true,
        },
        Some(_) => true,
    }
}

/// The functions and globals among `values` or inside their constants, sorted. Initializers are not entered.
pub fn symbols_in(module: &Module, values: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let may_name = |value: &Value| matches!(value, Value::Function(_) | Value::Global(_) | Value::Const(_));
    let found = reachable(values.into_iter().filter(may_name), |value| {
        let operands = if let Value::Const(id) = value { module[id].operands() } else { &[] };
        operands.iter().copied().filter(may_name)
    });
    sorted_set(found.into_iter().filter(|value| !matches!(value, Value::Const(_))))
}

/// The functions among those symbols.
pub fn functions_in<I: IntoIterator<Item = Value>>(
    module: &Module,
    values: I,
) -> impl Iterator<Item = FuncId> + use<I> {
    symbols_in(module, values).into_iter().filter_map(Value::as_function)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm;

    const PROGRAM: &str = "
        define void @root(ptr %f) { call void @loops()  call void %f()  ret void }
        define void @loops() { call void @leaf()  call void @loops()  ret void }
        define void @leaf() { ret void }
        define void @listed() { ret void }
        define void @found() { call void @root(ptr @listed)  ret void }";

    /// Sends every indirect call to `@found`, and says so twice.
    struct Fixed;

    impl Resolver for Fixed {
        fn targets(&self, module: &Module, call: CallSite) -> impl IntoIterator<Item = FuncId> {
            [module[call.caller][call.inst].direct_callee().or(module.function_named("found")).unwrap(); 2]
        }

        fn is_unknown(&self, _: &Module, _: &Inst) -> bool {
            false
        }
    }

    #[test]
    fn the_resolver_decides_where_an_indirect_call_goes() {
        let context = inkwell::context::Context::create();
        let module = llvm::Snapshot::take(&llvm::read(&context, "", PROGRAM.as_bytes()).unwrap().module).module();
        let [root, loops, leaf, listed, found] = [0, 1, 2, 3, 4].map(FuncId::new);
        let [direct, indirect] = [0, 1].map(InstId::new);

        let named = CallGraph::new(&module);
        assert_eq!(named.reachable([root]), [root, loops, leaf, listed]);
        assert_eq!(named.reaching([listed]), [root, listed, found]);
        assert_eq!(named.below_recursion(), [loops, leaf]);
        assert!(named.is_recursive(loops) && !named.is_recursive(leaf) && !named.is_recursive(root));

        let resolved = CallGraph::resolved_by(&module, &Fixed);
        assert!(resolved.targets(root, indirect).eq([found]) && resolved.targets(root, direct).eq([loops]));
        assert_eq!(resolved.sites(found), [CallSite { caller: root, inst: indirect }]);
        assert_eq!(resolved.reachable([root]), [root, loops, leaf, found]);
        assert_eq!(resolved.below_recursion(), [root, loops, leaf, found]);
        assert!(resolved.recurses(root, indirect) && !resolved.recurses(root, direct));
    }
}

//! The call graph, with the functions whose address is taken and the calls that may reach them.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use crate::ir::{ConstantKind, FuncId, Function, Global, Inst, InstId, Module, Target, Value};

/// A module's calls as they were when this was made. Every list is in module order.
pub struct CallGraph {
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

impl CallGraph {
    pub fn new(module: &Module) -> Self {
        let count = module.functions.len();
        let mut callees = index_vec![Vec::new(); count];
        let mut sites = index_vec![Vec::new(); count];
        let mut calls_unknown = index_vec![false; count];
        let globals = module.globals.iter().filter(|global| !global.erased && !is_used_list(global));
        let mut mentioned: Vec<Value> = globals.filter_map(|global| global.initializer).collect();
        for (caller, function) in module.definitions() {
            mentioned.extend(&function.mentioned);
            for (id, inst) in function.instructions() {
                let callee = inst.direct_callee();
                let data = &inst.operands[..inst.operands.len() - usize::from(callee.is_some())];
                mentioned.extend(data.iter().filter(|value| matches!(value, Value::Function(_) | Value::Const(_))));
                calls_unknown[caller] |= is_unknown_call(module, inst);
                if let Some(callee) = callee {
                    callees[caller].push(callee);
                    sites[callee].push(CallSite { caller, inst: id });
                }
            }
            callees[caller].sort_unstable();
            callees[caller].dedup();
        }
        let function = |value| if let Value::Function(id) = value { Some(id) } else { None };
        let address_taken: Vec<_> = symbols_in(module, mentioned).into_iter().filter_map(function).collect();
        let unknown_targets = address_taken.iter().copied().filter(|&id| !is_kernel(&module[id])).collect();
        Self { callees, sites, calls_unknown, address_taken, unknown_targets }
    }

    /// What `caller` calls by name, declarations included.
    pub fn callees(&self, caller: FuncId) -> &[FuncId] {
        &self.callees[caller]
    }

    /// The calls that name `callee`.
    pub fn sites(&self, callee: FuncId) -> &[CallSite] {
        &self.sites[callee]
    }

    /// Whether the function's own body has a call for which [`is_unknown_call`] holds.
    pub fn calls_unknown(&self, caller: FuncId) -> bool {
        self.calls_unknown[caller]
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
        closure(roots, |function, pending| {
            pending.extend(self.callees(function));
            if self.calls_unknown(function) {
                pending.extend(std::mem::take(&mut targets));
            }
        })
    }

    /// `leaves` and all that may call them, at any depth: the reverse of [`Self::reachable`].
    pub fn reaching(&self, leaves: impl IntoIterator<Item = FuncId>) -> Vec<FuncId> {
        let mut met_target = false;
        closure(leaves, |function, pending| {
            pending.extend(self.sites(function).iter().map(|site| site.caller));
            if !met_target && self.unknown_targets.binary_search(&function).is_ok() {
                met_target = true;
                pending.extend(self.calls_unknown.indices().filter(|&caller| self.calls_unknown(caller)));
            }
        })
    }
}

/// `start` and all that `step` adds, at any depth, in module order.
pub fn closure(start: impl IntoIterator<Item = FuncId>, mut step: impl FnMut(FuncId, &mut Vec<FuncId>)) -> Vec<FuncId> {
    let (mut pending, mut seen) = (Vec::from_iter(start), FxHashSet::default());
    while let Some(function) = pending.pop() {
        if seen.insert(function) {
            step(function, &mut pending);
        }
    }
    let mut found = Vec::from_iter(seen);
    found.sort_unstable();
    found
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
            let name = &module[id].name;
            !name.starts_with("llvm.") || INTRINSIC_CALLS.iter().any(|part| name.contains(part))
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
    let (mut pending, mut seen, mut symbols) = (Vec::from_iter(values), FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        match value {
            Value::Function(_) | Value::Global(_) => symbols.push(value),
            Value::Const(id) if seen.insert(id) => pending.extend(module[id].operands()),
            _ => {}
        }
    }
    symbols.sort_unstable();
    symbols.dedup();
    symbols
}

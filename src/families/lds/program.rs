//! The facts: which functions name which variables, and which kernels reach them.

use std::collections::BTreeMap;

use index_vec::{IndexVec, index_vec};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::exposure;
use crate::analysis::calls::graph::{CallGraph, is_kernel};
use crate::analysis::calls::reach::Reach;
use crate::analysis::walk::reachable;
use crate::gpu::SHARED_SPACE;
pub use crate::gpu::variable::Variable;
use crate::ir::{ConstantKind, FuncId, Function, GlobalId, Module, Value};

/// A variable, and a function whose own body names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub function: FuncId,
    pub variable: Variable,
}

#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub size: u64,
    pub align: u64,
}

/// Kernels that share code which names a variable, and so are planned together.
#[derive(Default)]
pub struct Cluster {
    pub sites: Vec<Site>,
    /// What each kernel's frame must hold, by [`Program::kernels_of`]. It may be nothing.
    pub contents: BTreeMap<FuncId, BTreeMap<Variable, Extent>>,
}

pub struct Program<'m> {
    pub module: &'m Module,
    pub calls: CallGraph,
    /// Those in functions that no kernel reaches too.
    pub sites: BTreeMap<Site, Extent>,
    /// The sites with the address inside a constant vector or struct, where only a constant can stand.
    in_aggregate: FxHashSet<Site>,
    kernels: IndexVec<FuncId, Vec<FuncId>>,
    /// For the sites in a function of which some kernel runs only a part.
    users: FxHashMap<Site, Vec<FuncId>>,
    reaches: BTreeMap<FuncId, Reach>,
    /// The functions at or below one whose signature has to stay.
    sealed: FxHashSet<FuncId>,
    open: Vec<FuncId>,
}

impl<'m> Program<'m> {
    pub fn new(module: &'m Module) -> Self {
        let calls = CallGraph::new(module);
        let mut kernels: IndexVec<FuncId, _> = index_vec![Vec::new(); module.functions.len()];
        let reaches = BTreeMap::from_iter(Reach::of_kernels(module, &calls));
        for (&kernel, reach) in &reaches {
            for function in reach.functions() {
                kernels[function].push(kernel);
            }
        }
        let rigid = module.definitions().filter(|&(id, function)| {
            !kernels[id].is_empty() && !is_kernel(function) && !can_gain_parameter(module, &calls, id)
        });
        let running_callees = |id| calls.callees(id).iter().copied().filter(|&callee| !kernels[callee].is_empty());
        let sealed = reachable(rigid.map(|(id, _)| id), running_callees).into_iter().collect();
        let open = exposure::open_functions(module, &calls);
        let mut program = Self {
            module,
            calls,
            sites: BTreeMap::new(),
            in_aggregate: FxHashSet::default(),
            kernels,
            users: FxHashMap::default(),
            reaches,
            sealed,
            open,
        };
        for (id, function) in module.definitions() {
            let operands = function.instructions().flat_map(|(_, inst)| &inst.operands);
            let mentions = mentions(module, operands.copied());
            for &(global, in_aggregate) in &mentions {
                program.add_site(id, global, in_aggregate);
            }
            // llc checks that a kernel's frame holds all that its own body names, dead or not.
            if !mentions.is_empty() && !is_kernel(function) {
                program.find_users(id, function);
            }
        }
        program
    }

    fn add_site(&mut self, function: FuncId, global: GlobalId, in_aggregate: bool) {
        let Some(variable) = Variable::of(self.module, Value::Global(global)) else { return };
        let (site, global) = (Site { function, variable }, &self.module[global]);
        let size = self.module.size_of(global.value_type).unwrap_or_default();
        // A type such as `<3 x float>` takes up more bytes than a store of it writes.
        let padded = if global.value_type.is_vector() || global.value_type.int_bits().is_some() {
            size.next_power_of_two() * u64::from(size > 0)
        } else {
            size
        };
        include(&mut self.sites, site, Extent { size: padded, align: global.align });
        if in_aggregate {
            self.in_aggregate.insert(site);
        }
    }

    fn find_users(&mut self, id: FuncId, function: &Function) {
        let blocks = |kernel: &FuncId| self.reaches[kernel].blocks(id);
        if self.kernels[id].iter().all(|kernel| blocks(kernel).len() == function.layout.len()) {
            return;
        }
        let mut named = index_vec![Vec::new(); function.blocks.len()];
        for &block in &function.layout {
            let operands = function[block].insts.iter().flat_map(|&inst| &function[inst].operands);
            for (global, _) in mentions(self.module, operands.copied()) {
                let site =
                    Variable::of(self.module, Value::Global(global)).map(|variable| Site { function: id, variable });
                named[block].extend(site);
                self.users.extend(site.map(|site| (site, Vec::new())));
            }
        }
        for kernel in &self.kernels[id] {
            for &site in blocks(kernel).iter().flat_map(|&block| &named[block]) {
                let users = self.users.entry(site).or_default();
                if users.last() != Some(kernel) {
                    users.push(*kernel);
                }
            }
        }
    }

    /// The kernels that may run `function`, in module order.
    pub fn kernels(&self, function: FuncId) -> &[FuncId] {
        &self.kernels[function]
    }

    /// Those of [`Self::kernels`] that may execute a use of the site's variable in its function.
    pub fn kernels_of(&self, site: Site) -> &[FuncId] {
        self.users.get(&site).unwrap_or(&self.kernels[site.function])
    }

    pub fn reach(&self, kernel: FuncId) -> &Reach {
        &self.reaches[&kernel]
    }

    pub fn needs_constant(&self, site: Site) -> bool {
        self.in_aggregate.contains(&site)
    }

    /// Whether every way from a kernel to `function` is a chain of calls that can pass one more argument.
    pub fn is_called_directly(&self, function: FuncId) -> bool {
        !is_kernel(&self.module[function]) && !self.sealed.contains(&function)
    }

    /// Whether `function` may run under a kernel that the module does not show.
    pub fn is_open(&self, function: FuncId) -> bool {
        self.open.binary_search(&function).is_ok()
    }

    /// A function that is called directly, and those between it and the kernels.
    pub fn call_chain(&self, function: FuncId) -> Vec<FuncId> {
        let is_between = |&id: &FuncId| !self.kernels(id).is_empty() && !is_kernel(&self.module[id]);
        let callers = |id| self.calls.sites(id).iter().map(|site| site.caller).filter(is_between);
        let mut chain = Vec::from_iter(reachable(Some(function).filter(is_between), callers));
        chain.sort_unstable();
        chain
    }

    pub fn clusters(&self) -> Vec<Cluster> {
        let mut linked = UnionFind::new(self.module.functions.len());
        let mut functions = Vec::from_iter(self.sites.keys().map(|site| site.function));
        functions.dedup();
        for pair in functions.iter().flat_map(|&function| self.kernels(function).windows(2)) {
            linked.union(pair[0].index(), pair[1].index());
        }
        let mut clusters: BTreeMap<usize, Cluster> = BTreeMap::new();
        for (&site, &extent) in &self.sites {
            let kernels = self.kernels(site.function);
            let Some(first) = kernels.first() else { continue };
            let cluster = clusters.entry(linked.find_mut(first.index())).or_default();
            if cluster.sites.last().is_none_or(|last| last.function != site.function) {
                for &kernel in kernels {
                    cluster.contents.entry(kernel).or_default();
                }
            }
            cluster.sites.push(site);
            for &kernel in self.kernels_of(site) {
                include(cluster.contents.entry(kernel).or_default(), site.variable, extent);
            }
        }
        clusters.into_values().collect()
    }

    pub fn name(&self, variable: Variable) -> String {
        match variable {
            Variable::Static(id) => format!("`{}`", self.module[id].name),
            Variable::Dynamic => "dynamic LDS".to_owned(),
        }
    }
}

/// The LDS globals among `operands` or inside their constants, and whether each is in an aggregate.
fn mentions(module: &Module, operands: impl Iterator<Item = Value>) -> Vec<(GlobalId, bool)> {
    let constants = operands.filter(|operand| matches!(operand, Value::Global(_) | Value::Const(_)));
    let parts = |(value, in_aggregate): (Value, bool)| {
        let (parts, is_aggregate) = match value {
            Value::Const(id) => (module[id].operands(), matches!(module[id].kind, ConstantKind::Aggregate(_))),
            _ => (&[][..], false),
        };
        parts.iter().map(move |&part| (part, in_aggregate || is_aggregate))
    };
    let in_lds = |(value, in_aggregate)| match value {
        Value::Global(id) if module[id].space == SHARED_SPACE => Some((id, in_aggregate)),
        _ => None,
    };
    reachable(constants.map(|operand| (operand, false)), parts).into_iter().filter_map(in_lds).collect()
}

/// Dynamic LDS goes by several names, and takes the largest of their alignments.
fn include<K: Ord>(extents: &mut BTreeMap<K, Extent>, key: K, extent: Extent) {
    let known = extents.entry(key).or_insert(extent);
    known.align = known.align.max(extent.align);
}

fn can_gain_parameter(module: &Module, calls: &CallGraph, id: FuncId) -> bool {
    let function = &module[id];
    let is_plain_call = |caller: &Function, inst: &crate::ir::Inst| {
        let types = inst.arguments().iter().map(|&argument| module.type_of(caller, argument));
        inst.ty == function.result
            && types.eq(function.params.iter().copied())
            && inst.as_call().is_some_and(|call| !call.must_tail)
    };
    let is_kept_as_written = function.is_optnone() || function.attributes.function.has("naked");
    !(calls.is_address_taken(id) || function.variadic || function.linkage.is_interposable() || is_kept_as_written)
        && function.can_be_cloned()
        && function.instructions().all(|(_, inst)| inst.as_call().is_none_or(|call| !call.must_tail))
        && calls.sites(id).iter().all(|site| is_plain_call(&module[site.caller], &module[site.caller][site.inst]))
}

//! The facts: which functions name which variables, and which kernels reach them.

use std::collections::BTreeMap;

use index_vec::{IndexVec, index_vec};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashSet;

use super::SPACE;
use crate::analysis::calls::{CallGraph, is_kernel};
use crate::analysis::reach::Reach;
use crate::ir::{ConstantKind, FuncId, Function, GlobalId, Module, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Variable {
    Static(GlobalId),
    /// The bytes that the launch adds after the frame. Every zero-sized global names them.
    Dynamic,
}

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
    reaches: BTreeMap<FuncId, Reach>,
    /// The functions at or below one whose signature has to stay.
    sealed: Vec<FuncId>,
}

impl Variable {
    pub fn of(module: &Module, value: Value) -> Option<Self> {
        let Value::Global(id) = value else { return None };
        let is_dynamic = || module.size_of(module[id].value_type) == Some(0);
        (module[id].space == SPACE).then(|| if is_dynamic() { Self::Dynamic } else { Self::Static(id) })
    }
}

impl<'m> Program<'m> {
    pub fn new(module: &'m Module) -> Self {
        let calls = CallGraph::new(module);
        let mut kernels = index_vec![Vec::new(); module.functions.len()];
        let launched = module.definitions().filter(|(_, function)| is_kernel(function));
        let reaches: BTreeMap<_, _> = launched.map(|(id, _)| (id, Reach::new(module, &calls, id))).collect();
        for (&kernel, reach) in &reaches {
            reach.functions().for_each(|function| kernels[function].push(kernel));
        }
        let rigid = module.definitions().filter(|&(id, function)| {
            !kernels[id].is_empty() && !is_kernel(function) && !can_gain_parameter(module, &calls, id)
        });
        let sealed = calls.reachable(rigid.map(|(id, _)| id));
        let (sites, in_aggregate) = Default::default();
        let mut program = Self { module, calls, sites, in_aggregate, kernels, reaches, sealed };
        module.definitions().for_each(|(id, function)| program.find_sites(id, function));
        program
    }

    fn find_sites(&mut self, id: FuncId, function: &Function) {
        let operands = function.instructions().flat_map(|(_, inst)| &inst.operands);
        let constants = operands.filter(|operand| matches!(operand, Value::Global(_) | Value::Const(_)));
        let mut pending: Vec<_> = constants.map(|&operand| (operand, false)).collect();
        let mut seen = FxHashSet::default();
        while let Some((value, in_aggregate)) = pending.pop() {
            match (value, Variable::of(self.module, value)) {
                (Value::Const(constant), _) if seen.insert((constant, in_aggregate)) => {
                    let constant = &self.module[constant];
                    let in_aggregate = in_aggregate || matches!(constant.kind, ConstantKind::Aggregate(_));
                    pending.extend(constant.operands().iter().map(|&operand| (operand, in_aggregate)));
                }
                (Value::Global(global), Some(variable)) => {
                    let (site, global) = (Site { function: id, variable }, &self.module[global]);
                    let size = self.module.size_of(global.value_type).unwrap_or_default();
                    // A type such as `<3 x float>` takes up more bytes than a store of it writes.
                    let padded = if global.value_type.is_vector() || global.value_type.int_bits().is_some() {
                        size.next_power_of_two() * u64::from(size > 0)
                    } else {
                        size
                    };
                    include(&mut self.sites, site, Extent { size: padded, align: global.align });
                    self.in_aggregate.extend(in_aggregate.then_some(site));
                }
                _ => {}
            }
        }
    }

    /// The kernels that may run `function`, in module order.
    pub fn kernels(&self, function: FuncId) -> &[FuncId] {
        &self.kernels[function]
    }

    /// Those of [`Self::kernels`] that may execute a use of the site's variable in its function.
    pub fn kernels_of(&self, site: Site) -> &[FuncId] {
        self.kernels(site.function)
    }

    #[allow(dead_code)]
    pub fn reach(&self, kernel: FuncId) -> &Reach {
        &self.reaches[&kernel]
    }

    pub fn needs_constant(&self, site: Site) -> bool {
        self.in_aggregate.contains(&site)
    }

    /// Whether every way from a kernel to `function` is a chain of calls that can pass one more argument.
    pub fn is_called_directly(&self, function: FuncId) -> bool {
        !is_kernel(&self.module[function]) && self.sealed.binary_search(&function).is_err()
    }

    /// `function`, and those between it and the kernels.
    pub fn call_chain(&self, function: FuncId) -> Vec<FuncId> {
        let mut chain = self.calls.reaching([function]);
        chain.retain(|&id| !self.kernels(id).is_empty() && !is_kernel(&self.module[id]));
        chain
    }

    pub fn clusters(&self) -> Vec<Cluster> {
        let mut linked = UnionFind::new(self.module.functions.len());
        for pair in self.sites.keys().flat_map(|site| self.kernels(site.function).windows(2)) {
            linked.union(pair[0].index(), pair[1].index());
        }
        let mut clusters: BTreeMap<usize, Cluster> = BTreeMap::new();
        for (&site, &extent) in &self.sites {
            let kernels = self.kernels(site.function);
            let Some(first) = kernels.first() else { continue };
            let cluster = clusters.entry(linked.find_mut(first.index())).or_default();
            cluster.sites.push(site);
            kernels.iter().for_each(|&kernel| _ = cluster.contents.entry(kernel).or_default());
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
        && function.blocks.iter().all(|block| !block.address_taken)
        && function.instructions().all(|(_, inst)| inst.as_call().is_none_or(|call| !call.must_tail))
        && calls.sites(id).iter().all(|site| is_plain_call(&module[site.caller], &module[site.caller][site.inst]))
}

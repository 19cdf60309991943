//! Callees that change shape: new parameters, and copies for the kernels that need different code.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ModuleLayout;
use super::slots::OTHER_MEMORY_SHIFT;
use super::symbols::Symbols;
use crate::analysis::calls::graph::is_kernel;
use crate::families::lds::frame::Cell;
use crate::families::lds::program::{Program, Variable};
use crate::families::lds::theory::Form;
use crate::gpu::SHARED_SPACE;
use crate::ir::{AttributeSet, AttributeValue, FuncId, Inst, Module, Op, Type, Value};

/// By the function of the input. One that is not listed is its own only version.
pub struct Versions(BTreeMap<FuncId, Reshaped>);

/// A function of the input or a copy of it, with the kernels that run it, in order.
#[derive(Clone)]
pub struct Version {
    pub id: FuncId,
    pub kernels: Vec<FuncId>,
}

struct Reshaped {
    /// The function of the input comes first.
    versions: Vec<Version>,
    first_parameter: usize,
    /// Those whose addresses are passed to each version, sorted.
    variables: Vec<Variable>,
}

/// For each function and kernel, the numbers of the changes that the kernel needs at or below it, and others do not.
type Differences = BTreeMap<FuncId, FxHashMap<FuncId, Vec<usize>>>;

impl Versions {
    /// Makes the copies, changes signatures and erases dead writes. The calls are left to [`Self::redirect_calls`].
    pub(super) fn new(module: &mut Module, layout: &ModuleLayout<'_>) -> Self {
        let (program, differences) = (layout.program, differences(layout));
        let mut passed: BTreeMap<FuncId, BTreeSet<Variable>> = BTreeMap::new();
        for site in layout.sites_with(Form::Argument) {
            for id in program.call_chain(site.function) {
                passed.entry(id).or_default().insert(site.variable);
            }
        }
        let reshape = |id: FuncId| {
            let mut alike: BTreeMap<Option<&Vec<usize>>, Vec<FuncId>> = BTreeMap::new();
            for &kernel in program.kernels(id) {
                alike.entry(differences.get(&id).and_then(|changes| changes.get(&kernel))).or_default().push(kernel);
            }
            let variables = passed.get(&id).into_iter().flatten().copied().collect();
            (id, Reshaped::new(module, id, alike.into_values(), variables))
        };
        let ids: BTreeSet<FuncId> = passed.keys().chain(differences.keys()).copied().collect();
        let versions = Self(ids.into_iter().map(reshape).collect());

        for writes in Vec::from_iter(&layout.dead_writes).chunk_by(|a, b| a.0.0 == b.0.0) {
            for Version { id, kernels } in versions.of(program, writes[0].0.0) {
                let in_version = |dropping: &[FuncId]| kernels.first().is_some_and(|first| dropping.contains(first));
                let dead: FxHashSet<_> =
                    writes.iter().filter(|(_, dropping)| in_version(dropping)).map(|((_, inst), _)| *inst).collect();
                module[id].retain(|inst| !dead.contains(&inst));
            }
        }
        versions
    }

    pub fn of(&self, program: &Program<'_>, id: FuncId) -> Vec<Version> {
        let only = || vec![Version { id, kernels: program.kernels(id).to_vec() }];
        self.0.get(&id).map_or_else(only, |reshaped| reshaped.versions.clone())
    }

    pub fn parameter(&self, id: FuncId, variable: Variable) -> Value {
        let Reshaped { first_parameter, variables, .. } = &self.0[&id];
        Value::Arg((first_parameter + variables.partition_point(|&other| other < variable)) as u32)
    }

    pub fn redirect_calls(&self, module: &mut Module, program: &Program<'_>, symbols: &Symbols) {
        for (&callee, reshaped) in &self.0 {
            let by_kernel: FxHashMap<FuncId, &Version> = (reshaped.versions.iter())
                .flat_map(|version| version.kernels.iter().map(move |&kernel| (kernel, version)))
                .collect();
            for site in program.calls.sites(callee) {
                for caller in self.of(program, site.caller) {
                    // Where no kernel makes the call, it still has to fit a signature that changed in place.
                    let run = caller.kernels.iter().find_map(|kernel| by_kernel.get(kernel).copied());
                    let target = run.unwrap_or(&reshaped.versions[0]);
                    let address = |&variable: &Variable| match run {
                        None => symbols.nowhere,
                        Some(_) if is_kernel(&module[caller.id]) => {
                            symbols.address(caller.id, Cell::Variable(variable))
                        }
                        Some(_) => self.parameter(site.caller, variable),
                    };
                    let addresses = reshaped.variables.iter().map(address).collect();
                    redirect(&mut module[caller.id][site.inst], target.id, reshaped.first_parameter, addresses);
                }
            }
        }
    }
}

fn differences(layout: &ModuleLayout<'_>) -> Differences {
    let program = layout.program;
    let partial = layout.dead_writes.iter().filter(|&(&(id, _), kernels)| kernels.len() < program.kernels(id).len());
    let mut changes: BTreeSet<(FuncId, Vec<FuncId>)> =
        partial.map(|(&(id, _), kernels)| (id, kernels.clone())).collect();
    for site in layout.sites_with(Form::Cloned) {
        let mut by_origin: BTreeMap<u64, Vec<FuncId>> = BTreeMap::new();
        for kernel in program.kernels_of(site) {
            if let Some(place) = layout.frames[kernel].place(site.variable) {
                by_origin.entry(place.origin).or_default().push(*kernel);
            }
        }
        changes.extend(by_origin.into_values().skip(1).map(|kernels| (site.function, kernels)));
    }
    let mut differences = Differences::new();
    for (number, (function, kernels)) in changes.iter().enumerate() {
        for id in program.call_chain(*function) {
            let by_kernel = differences.entry(id).or_default();
            for &kernel in kernels {
                by_kernel.entry(kernel).or_default().push(number);
            }
        }
    }
    differences
}

impl Reshaped {
    fn new(
        module: &mut Module,
        id: FuncId,
        groups: impl Iterator<Item = Vec<FuncId>>,
        variables: Vec<Variable>,
    ) -> Self {
        let first_parameter = module[id].params.len();
        if !variables.is_empty() {
            module[id].params.extend(variables.iter().map(|_| Type::Ptr(SHARED_SPACE)));
            allow_argument_memory(&mut module[id].attributes_mut().function);
        }
        let mut versions = Vec::new();
        for kernels in groups {
            let id =
                if versions.is_empty() { id } else { module.clone_function(id, format!("{}.lds", module[id].name)) };
            versions.push(Version { id, kernels });
        }
        Self { versions, first_parameter, variables }
    }
}

fn redirect(inst: &mut Inst, callee: FuncId, first_parameter: usize, addresses: Vec<Value>) {
    inst.operands.pop();
    inst.operands.push(Value::Function(callee));
    if let (Op::Call(call), false) = (&mut inst.op, addresses.is_empty()) {
        allow_argument_memory(&mut Arc::make_mut(&mut Arc::make_mut(call).attributes).function);
        inst.operands.splice(first_parameter..first_parameter, addresses);
    }
}

/// What the function did to globals it now does through an argument, whose bits are the lowest.
fn allow_argument_memory(attributes: &mut AttributeSet) {
    if let Some(effects) = attributes.number("memory") {
        attributes.set("memory", AttributeValue::Builtin(effects | effects >> OTHER_MEMORY_SHIFT & 0b11));
    }
}

//! Regions that a main thread may run alone, because their `if` clause may be false.
//!
//! In LLVM's SPMD mode every thread runs such a region. Runtime allocations often keep LLVM from that mode, so
//! where they are removed, something else has to.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::choose::Choice;
use super::facts::Facts;
use super::runtime::{DeviceRuntime, Threads};
use crate::analysis::pointers::{Place, PointerFlow};
use crate::ir::{AttributeValue, Attributes, Builder, Call, ConstantKind, Inst, Module, Op, Type};

pub fn lone_regions(module: &Module, runtime: &DeviceRuntime<'_>, flow: &PointerFlow<Threads>) -> BTreeSet<Place> {
    let on_main = flow.instances().iter().filter(|instance| instance.context == Threads::Main);
    let regions = on_main.map(|instance| instance.function).flat_map(|function| {
        let is_lone = |inst: &Inst| runtime.region_of(inst).is_some_and(|region| !region.forks);
        module[function]
            .instructions()
            .filter(move |(_, inst)| is_lone(inst))
            .map(move |(inst, _)| Place { function, inst })
    });
    regions.collect()
}

/// Puts an empty piece of assembly before each lone region of a kernel that loses an allocation. It emits no code,
/// and LLVM, which cannot tell what it does, leaves the kernel generic.
pub fn keep_generic(module: &mut Module, facts: &Facts, choice: &Choice) {
    let variables = facts.variables.iter().zip(&choice.decisions);
    let moved = variables.filter(|(variable, decision)| !variable.is_alloca && !decision.is_allocated());
    let kernels: FxHashSet<_> = moved.flat_map(|(variable, _)| facts.kernels.reaching(variable.function)).collect();
    let is_affected = |region: &&Place| facts.kernels.reaching(region.function).iter().any(|it| kernels.contains(it));
    for region in facts.lone_regions.iter().filter(is_affected) {
        let assembly = module.add_constant(Type::Ptr(0), ConstantKind::InlineAsm("".into()));
        let mut attributes = Attributes::default();
        attributes.function.set("llvm.assume", AttributeValue::Text("omp_no_parallelism".into()));
        let call = Arc::new(Call { attributes: Arc::new(attributes), ..Call::default() });
        Builder::before(&mut module[region.function], region.inst).insert(Inst::new(
            Op::Call(call),
            Type::Void,
            [assembly],
        ));
    }
}

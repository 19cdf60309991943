//! Writes of the main thread that LLVM's SPMD mode would repeat in every thread.
//!
//! That mode guards nothing in a region whose `if` clause is false, nor in a function that regions call too. Runtime
//! allocations often keep LLVM from choosing it, so where they are removed, something else has to.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::choose::Choice;
use super::facts::Facts;
use super::runtime::{DeviceRuntime, Threads};
use super::variable::Side;
use crate::analysis::pointers::{Object, Place, PointerFlow};
use crate::ir::{AttributeValue, Attributes, Builder, Call, ConstantKind, FuncId, Inst, Module, Op, Type};

/// Each function that would repeat a write, with the site written, or `None` for anything else that threads share.
pub type Repeats = BTreeSet<(FuncId, Option<Place>)>;

pub fn repeats(module: &Module, runtime: &DeviceRuntime<'_>, flow: &PointerFlow<Threads>) -> Repeats {
    let instances = |context| flow.instances().iter().filter(move |instance| instance.context == context);
    let in_region: FxHashSet<_> = instances(Threads::InRegion).map(|instance| instance.function).collect();
    let (mut repeats, mut read, mut written) = (Repeats::new(), FxHashSet::default(), Repeats::new());
    for instance in instances(Threads::Main) {
        for (_, inst) in module[instance.function].instructions() {
            if runtime.region_of(inst).is_some_and(|region| !region.forks) {
                repeats.insert((instance.function, None));
            }
            let address = inst.address().filter(|_| in_region.contains(&instance.function));
            for object in address.into_iter().flat_map(|address| flow.points_to(instance, address)) {
                let site = match flow.object(object) {
                    Object::Local(place) if matches!(module[place.function][place.inst].op, Op::Alloca { .. }) => {
                        continue;
                    }
                    Object::Local(place) => Some(place),
                    _ => None,
                };
                if !matches!(inst.op, Op::Store(_)) {
                    read.insert(site);
                }
                if !matches!(inst.op, Op::Load(_)) {
                    written.insert((instance.function, site));
                }
            }
        }
    }
    // A write that depends on nothing written, as in a constructor, gives the same result however often it runs.
    repeats.extend(written.into_iter().filter(|(_, site)| read.contains(site)));
    repeats
}

/// Starts each kernel that has such a write, and loses an allocation, with an empty piece of assembly. It emits no
/// code, and LLVM, which cannot tell what it does, leaves the kernel generic.
pub fn keep_generic(module: &mut Module, facts: &Facts, choice: &Choice) {
    let (mut relieved, mut on_stack) = (BTreeSet::<usize>::new(), FxHashSet::default());
    for (variable, decision) in facts.variables.iter().zip(&choice.decisions) {
        if !variable.is_alloca && !decision.is_allocated() {
            relieved.extend(facts.kernels.reaching(variable.function));
        }
        if decision.homes().iter().all(|&(side, home)| side == Side::Regions || home.is_on_stack()) {
            on_stack.insert(variable.place());
        }
    }
    let harmful = facts.repeats.iter().filter(|(_, site)| site.is_none_or(|site| !on_stack.contains(&site)));
    let endangered: BTreeSet<_> =
        harmful.flat_map(|&(function, _)| facts.kernels.reaching(function)).copied().collect();
    for kernel in endangered.intersection(&relieved).map(|&kernel| &facts.kernels.all[kernel]) {
        if !kernel.has_regions || !kernel.is_generic {
            continue;
        }
        let assembly = module.add_constant(Type::Ptr(0), ConstantKind::InlineAsm("".into()));
        let mut attributes = Attributes::default();
        attributes.function.set("llvm.assume", AttributeValue::Text("omp_no_parallelism".into()));
        let call = Op::Call(Arc::new(Call { attributes: Arc::new(attributes), ..Call::default() }));
        let function = &mut module[kernel.function];
        Builder::before(function, function.terminator(function.entry())).insert(Inst::new(
            call,
            Type::Void,
            [assembly],
        ));
    }
}

//! What LLVM's pipeline makes of a module, learnt by running it on a copy.
//!
//! Which allocations `openmp-opt` removes, and which kernels it makes SPMD, depends on the order of its own
//! deductions. No model of it stays right, so it is asked.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::symptoms::Symptoms;
use crate::analysis::calls::graph::is_kernel;
use crate::analysis::memory::points_to::{Place, Runtime};
use crate::error::Error;
use crate::families::globalize::analysis::kernels::{instructions, named_from, shared_globals};
use crate::families::globalize::analysis::runtime::{DeviceRuntime, Threads};
use crate::families::globalize::analysis::variable::Fate;
use crate::ir::{AttributeValue, Builder, FuncId, Inst, InstId, Module, Op};
use crate::llvm::Rehearsal;

/// An attribute of each allocation, and the start of its name, which LLVM passes on to a buffer.
const MARK: &str = "eqopt.site.";

/// What some code takes after LLVM.
#[derive(Default)]
pub struct Footprint {
    pub is_spmd: bool,
    /// It is generic, but the link may make it SPMD.
    pub awaits_spmd: bool,
    allocations: usize,
    shared_bytes: u64,
    /// A site is in both if LLVM copies its function, and treats the copies differently.
    allocated: FxHashSet<Place>,
    shared: FxHashSet<Place>,
}

pub struct Forecast {
    /// By name, each with all that it reaches.
    pub kernels: BTreeMap<String, Footprint>,
    pub whole: Footprint,
    pub symptoms: Symptoms,
}

impl Forecast {
    /// For the module as it came, but for `protect`, which must keep its allocations.
    pub fn of_input(rehearsal: &Rehearsal, protect: impl FnOnce(&mut Module)) -> Result<Self, Error> {
        let marked = |module: &mut Module| {
            mark_sites(module);
            protect(module);
            Ok(())
        };
        let compiled = rehearsal.run(marked)?;
        let mut forecast = Self::read(&compiled.module()?);
        if forecast.kernels.values().any(|kernel| !kernel.is_spmd) {
            let linked = Self::read(&compiled.link()?).kernels;
            for (name, kernel) in &mut forecast.kernels {
                kernel.awaits_spmd = !kernel.is_spmd && linked.get(name).is_some_and(|linked| linked.is_spmd);
            }
        }
        Ok(forecast)
    }

    /// Takes stock of a module that LLVM has optimized.
    pub fn read(module: &Module) -> Self {
        let Some(runtime) = DeviceRuntime::of(module) else {
            return Self { kernels: BTreeMap::new(), whole: Footprint::default(), symptoms: Symptoms::default() };
        };
        let kernels = module.definitions().filter(|(_, function)| is_kernel(function)).map(|(id, kernel)| {
            let is_spmd = runtime.entry_context(id) != Threads::Main;
            (kernel.name.clone(), Footprint { is_spmd, ..Footprint::of(&runtime, [id]) })
        });
        let whole = Footprint::of(&runtime, module.definitions().map(|(id, _)| id));
        Self { kernels: kernels.collect(), whole, symptoms: Symptoms::read(&runtime) }
    }

    /// Whether each kernel has the mode that it has in `other`, and nothing is larger.
    pub fn is_as_good_as(&self, other: &Self) -> bool {
        let matches =
            |ours: &Footprint, theirs: &Footprint| ours.is_spmd == theirs.is_spmd && !ours.is_larger_than(theirs);
        matches(&self.whole, &other.whole)
            && self
                .kernels
                .iter()
                .all(|(name, ours)| other.kernels.get(name).is_none_or(|theirs| matches(ours, theirs)))
    }
}

impl Footprint {
    fn of(runtime: &DeviceRuntime<'_>, roots: impl IntoIterator<Item = FuncId>) -> Self {
        let module = runtime.module;
        let reached = named_from(module, roots);
        let mut footprint = Self::default();
        for id in shared_globals(module, instructions(module, &reached).flat_map(|inst| &inst.operands).copied()) {
            footprint.shared_bytes += module.size_of(module[id].value_type).unwrap_or(0);
            footprint.shared.extend(marked_site(&module[id].name));
        }
        for inst in instructions(module, &reached).filter(|inst| runtime.allocates(inst)) {
            footprint.allocations += 1;
            let mark = inst.as_call().and_then(|call| call.attributes.function.text(MARK));
            footprint.allocated.extend(mark.and_then(marked_site));
        }
        footprint
    }

    /// `site` is a place in the input.
    pub fn fate(&self, site: Place) -> Fate {
        if self.allocated.contains(&site) {
            Fate::Allocated
        } else if self.has_buffer(site) {
            Fate::Shared
        } else {
            Fate::Removed
        }
    }

    pub fn has_buffer(&self, site: Place) -> bool {
        self.shared.contains(&site)
    }

    /// More shared memory is fair only as the price of fewer allocations.
    pub fn is_larger_than(&self, other: &Self) -> bool {
        (self.allocations, self.shared_bytes) > (other.allocations, other.shared_bytes)
    }
}

fn mark_sites(module: &mut Module) {
    let Some(runtime) = DeviceRuntime::of(module) else { return };
    let sites = module.definitions().map(|(id, function)| {
        let calls = function.instructions().filter(|(_, inst)| runtime.allocates(inst));
        (id, Vec::from_iter(calls.map(|(call, _)| call)))
    });
    for (id, calls) in Vec::from_iter(sites.filter(|(_, calls)| !calls.is_empty())) {
        let function = &mut module[id];
        let replace = |old: InstId| {
            let mark = format!("{MARK}{}.{}.", id.index(), old.index());
            let mut marked = Inst { origin: None, name: Some(mark.as_str().into()), ..function[old].clone() };
            if let Op::Call(call) = &mut marked.op {
                let attributes = Arc::make_mut(&mut Arc::make_mut(call).attributes);
                attributes.function.set(MARK, AttributeValue::Text(mark.into()));
            }
            (old, Builder::before(function, old).insert(marked).into())
        };
        let replacements = Vec::from_iter(calls.into_iter().map(replace));
        function.replace(&replacements);
    }
}

fn marked_site(name: &str) -> Option<Place> {
    let mut numbers = name.strip_prefix(MARK)?.split('.').map(str::parse::<usize>);
    Some(Place { function: FuncId::new(numbers.next()?.ok()?), inst: InstId::new(numbers.next()?.ok()?) })
}

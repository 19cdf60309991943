//! The variables that LLVM's SPMD mode would break if they were on the stack.
//!
//! When LLVM makes a generic kernel SPMD, every thread runs the main thread's code. A store runs in
//! thread 0 alone unless LLVM sees that it goes to the stack. A variable that such a *guarded* store
//! may write must be one object for the team, or the other threads would read copies that nobody wrote.

use rustc_hash::FxHashSet;

use super::origins::bases;
use crate::analysis::memory::points_to::Place;
use crate::families::globalize::analysis::device::DeviceModule;
use crate::families::globalize::analysis::runtime::Threads;
use crate::ir::{FuncId, Op, Value};

/// The most values looked at for one address. Past it the store counts as guarded.
const STEPS: usize = 512;

/// The main thread's stores to locals.
pub struct MainStores(Vec<Store>);

struct Store {
    place: Place,
    written: Vec<Place>,
    /// The sites that its address comes from. `None` if LLVM cannot tell.
    sources: Option<Vec<Place>>,
    /// Regions call its function too, so LLVM guards nothing there.
    in_region: bool,
}

impl MainStores {
    pub fn new(device: &DeviceModule<'_>) -> Self {
        let in_region = device.functions_run_by(Threads::InRegion);
        let mut stores = Vec::new();
        for instance in device.instances_run_by(Threads::Main).filter(|it| device.kernels.have_regions(it.function)) {
            let function = instance.function;
            for (id, inst) in device.module[function].instructions() {
                let (Op::Store(_), Some(address)) = (&inst.op, inst.address()) else { continue };
                let written = Vec::from_iter(device.locals_at(instance, address));
                if !written.is_empty() {
                    let sources = sources(device, &in_region, function, address);
                    stores.push(Store {
                        place: instance.place(id),
                        written,
                        sources,
                        in_region: in_region.contains(&function),
                    });
                }
            }
        }
        Self(stores)
    }

    /// Each local that a guarded store may write, with that store. `is_on_stack` says whether LLVM, at a store in
    /// some function, sees a site on the stack.
    pub fn guarded(&self, is_on_stack: impl Fn(Place, FuncId) -> bool) -> Vec<(Place, Place)> {
        let is_guarded = |Store { sources, place, .. }: &&Store| {
            !sources.as_ref().is_some_and(|sites| sites.iter().all(|&site| is_on_stack(site, place.function)))
        };
        let pairs = |store: &Store| Vec::from_iter(store.written.iter().map(|&local| (local, store.place)));
        self.0.iter().filter(is_guarded).flat_map(pairs).collect()
    }

    /// The locals that a callee writes under a guard, even if LLVM moves them to the stack itself.
    pub fn guarded_in_callees(&self) -> FxHashSet<Place> {
        let foreign = |store: &Store| {
            Vec::from_iter(store.written.iter().copied().filter(|local| local.function != store.place.function))
        };
        self.0.iter().filter(|store| !store.in_region).flat_map(foreign).collect()
    }
}

/// The calls of declarations that `address` comes from, beside allocas. `None` if it may come from memory.
fn sources(
    device: &DeviceModule<'_>,
    in_region: &FxHashSet<FuncId>,
    function: FuncId,
    address: Value,
) -> Option<Vec<Place>> {
    let (module, calls) = (device.module, &device.direct_calls);
    let (mut pending, mut seen, mut sources) = (vec![(function, address)], FxHashSet::default(), Vec::new());
    while let Some((function, value)) = pending.pop() {
        if !seen.insert((function, value)) {
            continue;
        } else if seen.len() > STEPS {
            return None;
        }
        match value {
            // LLVM guards nothing in a function that a region calls.
            Value::Arg(_) if in_region.contains(&function) => {}
            Value::Arg(index) if !calls.is_address_taken(function) => {
                for site in calls.sites(function) {
                    pending.push((site.caller, *module[site.caller][site.inst].arguments().get(index as usize)?));
                }
            }
            Value::Inst(id) => {
                let inst = &module[function][id];
                if let Some(callee) = inst.direct_callee() {
                    if module[callee].is_declaration() {
                        sources.push(Place { function, inst: id });
                    }
                    let returns = module[callee].instructions().filter(|(_, inst)| inst.op == Op::Ret);
                    pending.extend(returns.flat_map(|(_, inst)| &inst.operands).map(|&value| (callee, value)));
                } else if bases(inst).is_empty() && !matches!(inst.op, Op::Alloca { .. }) {
                    return None;
                }
                pending.extend(bases(inst).iter().map(|&base| (function, base)));
            }
            _ => return None,
        }
    }
    Some(sources)
}

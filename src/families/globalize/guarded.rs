//! The variables that LLVM's SPMD mode would break if they were on the stack.
//!
//! When LLVM makes a generic kernel SPMD, every thread runs the main thread's code. A store runs in
//! thread 0 alone unless LLVM sees that it goes to the stack. A variable that such a *guarded* store
//! may write must be one object for the team, or the other threads would read copies that nobody wrote.

use rustc_hash::FxHashSet;

use super::kernels::Kernels;
use super::runtime::Threads;
use crate::analysis::calls::graph::CallGraph;
use crate::analysis::memory::points_to::{Object, Place, PointerFlow};
use crate::ir::{FuncId, Module, Op, Opcode, Value};

/// The most values looked at for one address. Past it the store counts as guarded.
const STEPS: usize = 512;

/// The main thread's stores to locals.
#[derive(Default)]
pub struct Stores(Vec<Store>);

struct Store {
    place: Place,
    written: Vec<Place>,
    /// The sites that its address comes from. `None` if LLVM cannot tell.
    sources: Option<Vec<Place>>,
    /// Regions call its function too, so LLVM guards nothing there.
    in_region: bool,
}

impl Stores {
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

pub fn stores(module: &Module, flow: &PointerFlow<Threads>, kernels: &Kernels) -> Stores {
    let in_region = flow.instances().iter().filter(|instance| instance.context == Threads::InRegion);
    let search = Search { module, calls: CallGraph::new(module), in_region: in_region.map(|it| it.function).collect() };
    let mut stores = Vec::new();
    for instance in flow.instances().iter().filter(|instance| instance.context == Threads::Main) {
        // Without a region, LLVM lets only one thread run.
        if !kernels.reaching(instance.function).iter().any(|&kernel| kernels.all[kernel].has_regions) {
            continue;
        }
        for (id, inst) in module[instance.function].instructions().filter(|(_, inst)| matches!(inst.op, Op::Store(_))) {
            let local = |object| if let Object::Local(place) = flow.object(object) { Some(place) } else { None };
            let written: Vec<_> = flow.points_to(instance, inst.operands[1]).filter_map(local).collect();
            if !written.is_empty() {
                let sources = search.sources(instance.function, inst.operands[1]);
                let in_region = search.in_region.contains(&instance.function);
                stores.push(Store {
                    place: Place { function: instance.function, inst: id },
                    written,
                    sources,
                    in_region,
                });
            }
        }
    }
    Stores(stores)
}

struct Search<'m> {
    module: &'m Module,
    calls: CallGraph,
    in_region: FxHashSet<FuncId>,
}

impl Search<'_> {
    /// The calls of declarations that `address` comes from, beside allocas. `None` if it may come from memory.
    fn sources(&self, function: FuncId, address: Value) -> Option<Vec<Place>> {
        let module = self.module;
        let (mut pending, mut seen, mut sources) = (vec![(function, address)], FxHashSet::default(), Vec::new());
        while let Some((function, value)) = pending.pop() {
            if !seen.insert((function, value)) {
                continue;
            }
            (seen.len() <= STEPS).then_some(())?;
            let (id, inst) = match value {
                Value::Inst(id) => (id, &module[function][id]),
                // LLVM guards nothing in a function that a region calls.
                Value::Arg(_) if self.in_region.contains(&function) => continue,
                Value::Arg(index) if !self.calls.is_address_taken(function) => {
                    for site in self.calls.sites(function) {
                        pending.push((site.caller, *module[site.caller][site.inst].arguments().get(index as usize)?));
                    }
                    continue;
                }
                _ => return None,
            };
            let followed = match inst.op {
                Op::Alloca { .. } => &[],
                Op::Pure(Opcode::Gep | Opcode::AddrSpaceCast) => &inst.operands[..1],
                Op::Pure(Opcode::Select) => &inst.operands[1..],
                Op::Phi => &inst.operands[..],
                _ => {
                    let callee = inst.direct_callee()?;
                    sources.extend(module[callee].is_declaration().then_some(Place { function, inst: id }));
                    let returns = module[callee].instructions().filter(|(_, inst)| inst.op == Op::Ret);
                    pending.extend(returns.flat_map(|(_, inst)| &inst.operands).map(|&value| (callee, value)));
                    &[]
                }
            };
            pending.extend(followed.iter().map(|&value| (function, value)));
        }
        Some(sources)
    }
}

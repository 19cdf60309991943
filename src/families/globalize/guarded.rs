//! The variables that LLVM's SPMD mode would break if they were on the stack.
//!
//! When LLVM makes a generic kernel SPMD, every thread runs the main thread's code. A store runs in
//! thread 0 alone unless LLVM sees that it goes to the stack. A variable that such a *guarded* store
//! may write must be one object for the team, or the other threads would read copies that nobody wrote.

use rustc_hash::{FxHashMap, FxHashSet};

use super::kernels::Kernels;
use super::runtime::Threads;
use crate::analysis::calls::CallGraph;
use crate::analysis::pointers::{Object, Place, PointerFlow};
use crate::ir::{FuncId, Module, Op, Opcode, Value};

/// The most values looked at for one address. Past it the store counts as guarded.
const STEPS: usize = 512;

/// Each of the `private` sites that a guarded store may write, with that store. All others among
/// them are taken to move to the stack.
pub fn guarded_stores(
    module: &Module,
    flow: &PointerFlow<Threads>,
    kernels: &Kernels,
    private: &FxHashSet<Place>,
) -> FxHashMap<Place, Place> {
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
            let written = flow.points_to(instance, inst.operands[1]).filter_map(local);
            let written: Vec<_> = written.filter(|place| private.contains(place)).collect();
            if !written.is_empty() {
                let sources = search.sources(instance.function, inst.operands[1]);
                stores.push((Place { function: instance.function, inst: id }, written, sources));
            }
        }
    }
    let mut guarded = FxHashMap::default();
    loop {
        let before = guarded.len();
        for (store, written, sources) in &stores {
            let on_stack = |site: &Place| private.contains(site) && !guarded.contains_key(site);
            if !sources.as_ref().is_some_and(|sites| sites.iter().all(on_stack)) {
                written.iter().for_each(|&site| _ = guarded.entry(site).or_insert(*store));
            }
        }
        if guarded.len() == before {
            return guarded;
        }
    }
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

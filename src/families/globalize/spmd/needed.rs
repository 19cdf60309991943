//! What every thread needs of the main thread's locals in LLVM's SPMD mode, where a callee writes only thread 0's copy.

use rustc_hash::FxHashSet;

use super::symptoms::kept_parameters;
use crate::analysis::memory::points_to::{Instance, Place};
use crate::analysis::uses::Use;
use crate::analysis::walk::reachable;
use crate::families::globalize::analysis::device::DeviceModule;
use crate::families::globalize::analysis::runtime::Threads;
use crate::families::globalize::analysis::variable::Variable;
use crate::ir::{FuncId, Function, Inst, InstId, Op, Type, Value};

/// The locals that every thread surely needs, since what it reads there decides a branch or goes to a region.
pub struct Needs<'d> {
    device: &'d DeviceModule<'d>,
    /// The locals in shared memory.
    common: FxHashSet<Place>,
    needed: FxHashSet<Place>,
    /// The parameters that callees store.
    kept: FxHashSet<(FuncId, usize)>,
}

impl<'d> Needs<'d> {
    pub fn new(device: &'d DeviceModule<'d>, common: FxHashSet<Place>) -> Self {
        let mut needs = Self { device, common, needed: FxHashSet::default(), kept: kept_parameters(&device.runtime) };
        loop {
            let before = needs.needed.len();
            for instance in device.instances_run_by(Threads::Main) {
                needs.needed.extend(needs.reads(instance, None).into_iter().map(|(_, local)| local));
            }
            if needs.needed.len() == before {
                return needs;
            }
        }
    }

    /// The reads of locals in `instance` that every thread needs, other than for a store to `except`.
    fn reads(&self, instance: &Instance<Threads>, except: Option<Place>) -> Vec<(InstId, Place)> {
        let (device, function) = (self.device, &self.device.module[instance.function]);
        let locals = |pointer| device.locals_at(instance, pointer).filter(|local| !self.common.contains(local));
        let kept = kept_by_each_thread(function, |inst| match inst.address() {
            Some(address) => !locals(address).any(|local| self.needed.contains(&local) && Some(local) != except),
            None => inst.blocks.is_empty(),
        });
        let mut reads = Vec::new();
        for (id, inst) in function.instructions() {
            let loaded = inst.address().filter(|_| kept.contains(&id.into()));
            let address = loaded.or(device.runtime.region_of(inst).map(|region| region.slots));
            reads.extend(address.into_iter().flat_map(locals).map(|local| (id, local)));
        }
        reads
    }

    /// Whether every thread needs what a callee may have written to `variable`.
    pub fn include_writes_of_callees(&self, variable: &Variable) -> bool {
        let place = variable.place();
        if !self.needed.contains(&place) {
            return false;
        }
        let Some(later) = self.after_calls(variable) else { return true };
        self.device.instances_run_by(Threads::Main).any(|instance| {
            // A callee's update of the variable is made by thread 0 alone.
            let is_callee = instance.function != place.function;
            let mut reads = self.reads(instance, is_callee.then_some(place)).into_iter();
            reads.any(|(read, local)| local == place && (is_callee || later.contains(&read)))
        })
    }

    /// What may run between a call that is handed `variable` and its next assignment. `None` if its address goes further.
    fn after_calls(&self, variable: &Variable) -> Option<FxHashSet<InstId>> {
        let (device, module, place) = (self.device, self.device.module, variable.place());
        let (function, uses) = (&module[place.function], device.analyses[place.function].uses());
        let (mut calls, mut overwrites) = (Vec::new(), FxHashSet::default());
        for &Use { user, operand } in uses.of(place.inst.into()) {
            let inst = &function[user];
            let only_borrows = |callee| !matches!(inst.ty, Type::Ptr(_)) && !self.kept.contains(&(callee, operand));
            match inst.op {
                Op::Load(_) => {}
                Op::Store(_) if operand == 1 => {
                    let bytes = module.size_of(module.type_of(function, inst.operands[0])).map(i128::from);
                    overwrites.extend((bytes == variable.site.size.as_int()).then_some(user));
                }
                _ if device.runtime.frees(inst) => {}
                _ if inst.direct_callee().is_some_and(only_borrows) => calls.push(user),
                _ => return None,
            }
        }
        let next = |id: InstId| match uses.position(id).filter(|_| !overwrites.contains(&id)) {
            Some((block, index)) => match function[block].insts.get(index + 1) {
                Some(&after) => vec![after],
                None => function[id].blocks.iter().map(|&to| function[to].insts[0]).collect(),
            },
            None => Vec::new(),
        };
        Some(reachable(calls, next).into_iter().collect())
    }
}

/// The locals from which the main thread, and so in SPMD mode every thread, loads an address.
pub fn holding_addresses(device: &DeviceModule<'_>) -> FxHashSet<Place> {
    let mut holders = FxHashSet::default();
    for instance in device.instances_run_by(Threads::Main) {
        for (_, inst) in device.module[instance.function].instructions() {
            if let (Op::Load(_), Type::Ptr(_)) = (&inst.op, inst.ty) {
                holders.extend(device.locals_at(instance, inst.operands[0]));
            }
        }
    }
    holders
}

/// The values of `function` that matter to more than the stores that thread 0 runs alone.
pub fn kept_by_each_thread(function: &Function, is_guarded: impl Fn(&Inst) -> bool) -> FxHashSet<Value> {
    let acts = |inst: &&Inst| !matches!(inst.op, Op::Pure(_) | Op::Phi | Op::Load(_)) && !is_guarded(inst);
    let acting = function.instructions().map(|(_, inst)| inst).filter(acts);
    let operands = |value| function.definition(value).into_iter().flat_map(|inst| &inst.operands).copied();
    reachable(acting.flat_map(|inst| &inst.operands).copied(), operands).into_iter().collect()
}

//! When the variables of a main thread hold something that is still needed.
//!
//! A variable is live from a use to the last use that may see it. LLVM may later have every thread
//! run this code, so after a use outside a region it also stays live until the team next meets.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::kernels::Kernels;
use super::overwrite::written_bytes;
use super::runtime::{DeviceRuntime, Region, RuntimeCall, Threads};
use super::variable::Variable;
use crate::analysis::memory::points_to::{Instance, Object, ObjectId, Place, PointerFlow};
use crate::ir::{FuncId, Function, InstId, Module, Op, Opcode, Value};

pub struct LiveRange {
    function: FuncId,
    /// The instructions of its function at which it is live.
    points: FxHashSet<InstId>,
    /// The functions that may run meanwhile.
    callees: Vec<FuncId>,
    /// No barrier need lie between its last use and the function's end.
    trails: bool,
}

impl LiveRange {
    pub fn is_reentered(&self) -> bool {
        self.callees.contains(&self.function)
    }

    pub fn meets(&self, other: &Self) -> bool {
        let covers = |a: &Self, b: &Self| a.callees.binary_search(&b.function).is_ok();
        let directly = if self.function == other.function {
            !self.points.is_disjoint(&other.points)
        } else {
            self.trails || other.trails
        };
        directly || covers(self, other) || covers(other, self)
    }
}

type Steps = IndexVec<InstId, SmallVec<[InstId; 2]>>;

pub struct Liveness<'a> {
    module: &'a Module,
    runtime: &'a DeviceRuntime<'a>,
    flow: &'a PointerFlow<Threads>,
    kernels: &'a Kernels,
    /// The locals that code can find without being handed their address.
    public: FxHashSet<Place>,
}

impl<'a> Liveness<'a> {
    pub fn new(
        module: &'a Module,
        runtime: &'a DeviceRuntime<'a>,
        flow: &'a PointerFlow<Threads>,
        kernels: &'a Kernels,
    ) -> Self {
        let named =
            flow.objects().filter(|&(id, object)| !matches!(object, Object::Local(_)) || flow.exposure(id).is_some());
        Self { module, runtime, flow, kernels, public: locals_from(flow, named.map(|(id, _)| id), true) }
    }

    /// A range for each of one function's `variables`, or none if code anywhere may use it at any time.
    pub fn ranges(&self, id: FuncId, variables: &[&Variable]) -> Vec<Option<LiveRange>> {
        let function = &self.module[id];
        let instances: Vec<_> = self.flow.instances().iter().filter(|instance| instance.function == id).collect();
        let (uses, (next, previous)) = (self.uses(function, &instances), steps(function));
        let meets_team = |inst: InstId| self.runtime.region_of(&function[inst]).is_some_and(|region| region.forks);
        // Two ranges that overlap do so at a use of one of them, so no other point is kept.
        let used = variables.iter().filter_map(|variable| uses.get(&variable.place())).flatten();
        let used: FxHashSet<InstId> = used.copied().collect();
        // Where the function may go on right after a call of it has ended.
        let recurses = |&inst: &InstId| {
            let targets = self.kernels.targets(Place { function: id, inst });
            !meets_team(inst) && self.kernels.reachable(targets.iter().copied()).contains(&id)
        };
        let returns = next.indices().filter(recurses).flat_map(|call| next[call].iter().copied());
        let resumptions: Vec<_> = returns.chain([function[function.entry()].insts[0]]).collect();
        let range = |variable: &Variable| {
            let uses = uses.get(&variable.place()).map_or(&[][..], Vec::as_slice);
            let overwrites = |&inst: &InstId| self.overwrites(function, &instances, inst, variable) == Some(true);
            let (kills, reads): (Vec<_>, Vec<_>) = uses.iter().copied().partition(overwrites);
            let needed = flood(&previous, reads, |inst| kills.contains(&inst) || inst == variable.site.call);
            let written = flood(&next, uses.iter().copied(), |_| false);
            let mut points = flood(&next, uses.iter().copied().filter(|&inst| !meets_team(inst)), meets_team);
            let trails = points.iter().any(|&inst| next[inst].is_empty());
            if trails {
                points.extend(flood(&next, resumptions.iter().copied(), meets_team));
            }
            points.extend(needed.intersection(&written).chain(&kills));
            let called = points.iter().flat_map(|&inst| self.kernels.targets(Place { function: id, inst }));
            let callees = self.kernels.reachable(called.copied());
            points.retain(|inst| used.contains(inst));
            LiveRange { function: id, points, callees, trails }
        };
        variables.iter().map(|variable| (!self.public.contains(&variable.place())).then(|| range(variable))).collect()
    }

    /// For each local, the instructions that may read or write it, themselves or through a call.
    fn uses(&self, function: &Function, instances: &[&Instance<Threads>]) -> FxHashMap<Place, Vec<InstId>> {
        let mut uses: FxHashMap<Place, Vec<InstId>> = FxHashMap::default();
        for (id, inst) in function.instructions() {
            let locals = match (&inst.op, inst.address()) {
                (_, Some(address)) => self.locals(instances, &[address], false),
                _ if matches!(self.runtime.classify(inst), Some(RuntimeCall::Free { .. })) => continue,
                (Op::Call(_) | Op::Other(_), _) if !self.runtime.is_stack_marker(inst) => {
                    self.locals(instances, &inst.operands, true)
                }
                _ => continue,
            };
            locals.into_iter().for_each(|local| uses.entry(local).or_default().push(id));
        }
        uses
    }

    fn locals(&self, instances: &[&Instance<Threads>], values: &[Value], deep: bool) -> FxHashSet<Place> {
        let each = |instance| values.iter().flat_map(move |&value| self.flow.points_to(instance, value));
        locals_from(self.flow, instances.iter().copied().flat_map(each), deep)
    }

    /// Whether `id` writes all of the variable and reads none of it.
    fn overwrites(
        &self,
        function: &Function,
        instances: &[&Instance<Threads>],
        id: InstId,
        variable: &Variable,
    ) -> Option<bool> {
        let (module, inst, address) = (self.module, &function[id], Value::from(variable.site.call));
        let written = if let Some(region) = self.runtime.region_of(inst) {
            let captures = captures(module, function, id, &region)?;
            let leads_to_it =
                |&(_, value): &(u32, Value)| self.locals(instances, &[value], true).contains(&variable.place());
            let mut leading = (0..).zip(captures).filter(leads_to_it);
            let (slot, _) = leading.next().filter(|&(_, value)| value == address && leading.next().is_none())?;
            let Value::Function(body) = region.body else { return None };
            written_bytes(module, self.runtime, &module[body], slot + 2)?
        } else if matches!(inst.op, Op::Store(_)) && inst.operands[1] == address {
            module.size_of(module.type_of(function, inst.operands[0]))?
        } else if module.callee_name(inst)?.starts_with("llvm.memset.") && inst.operands[0] == address {
            u64::try_from(inst.operands[2].as_int()?).ok()?
        } else {
            return None;
        };
        Some(written >= variable.bytes?)
    }
}

/// What each slot of `region` holds, if the stores since the last call fill them all.
fn captures(module: &Module, function: &Function, call: InstId, region: &Region) -> Option<Vec<Value>> {
    let insts = function.layout.iter().map(|&block| &function[block].insts).find(|insts| insts.contains(&call))?;
    let before = insts.iter().rev().skip_while(|&&id| id != call).skip(1).map(|&id| &function[id]);
    let slot_bytes = i128::from(module.layout.pointer(0).bits / 8);
    let offset = |address: Value| match function.definition(address) {
        _ if address == region.slots => Some(0),
        Some(gep) if gep.opcode() == Some(Opcode::Gep) && gep.operands[0] == region.slots => gep.operands[1..]
            .chunks(2)
            .try_fold(0i128, |sum, step| sum.checked_add(step[0].as_int()?.checked_mul(step[1].as_int()?)?)),
        _ => None,
    };
    let stores: Vec<_> =
        before.take_while(|inst| inst.as_call().is_none()).filter(|inst| matches!(inst.op, Op::Store(_))).collect();
    let held = |slot| stores.iter().find(|store| offset(store.operands[1]) == Some(i128::from(slot) * slot_bytes));
    (0..region.slot_count).map(|slot| Some(held(slot)?.operands[0])).collect()
}

/// The locals among `start`, and if `deep` those whose address they hold at any depth.
pub fn locals_from(flow: &PointerFlow<Threads>, start: impl Iterator<Item = ObjectId>, deep: bool) -> FxHashSet<Place> {
    let (mut pending, mut seen, mut locals) = (Vec::from_iter(start), FxHashSet::default(), FxHashSet::default());
    while let Some(object) = pending.pop() {
        if seen.insert(object) {
            if let Object::Local(place) = flow.object(object) {
                locals.insert(place);
            }
            if deep {
                pending.extend(flow.contents(object).map(|(held, _)| held));
            }
        }
    }
    locals
}

/// The instructions that may run right after each one, and those that may run right before it.
fn steps(function: &Function) -> (Steps, Steps) {
    let mut next: Steps = index_vec![SmallVec::new(); function.insts.len()];
    let mut previous = next.clone();
    for &block in &function.layout {
        let within = function[block].insts.windows(2).map(|pair| (pair[0], pair[1]));
        let across = function.successors(block).iter().map(|&to| (function.terminator(block), function[to].insts[0]));
        for (from, to) in within.chain(across) {
            next[from].push(to);
            previous[to].push(from);
        }
    }
    (next, previous)
}

/// `start` and all that `steps` lead to without entering a wall.
fn flood(
    steps: &Steps,
    start: impl IntoIterator<Item = InstId>,
    is_wall: impl Fn(InstId) -> bool,
) -> FxHashSet<InstId> {
    let (mut pending, mut seen) = (Vec::from_iter(start), FxHashSet::default());
    while let Some(inst) = pending.pop() {
        if seen.insert(inst) {
            pending.extend(steps[inst].iter().filter(|&&step| !is_wall(step)));
        }
    }
    seen
}

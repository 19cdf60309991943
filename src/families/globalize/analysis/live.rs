//! When the variables of a main thread hold something that is still needed.
//!
//! A variable is live from a use to the last use that may see it. LLVM may later have every thread
//! run this code, so after a use outside a region it also stays live until the team next meets.
//!
//! ```text
//!                          a  b  c
//! region fills a           |
//! region reads a           |          the team meets at its end, so `a` is dead after it
//! main thread writes b        |
//! main thread reads b         |       a late thread may still be reading `b` ...
//! main thread writes c        |  |    ... so `b` and `c` meet, and `a` meets neither
//! region reads c                 |
//! ```

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::device::DeviceModule;
use super::overwrite::written_bytes;
use super::runtime::{FIRST_SLOT, Region, Threads, is_stack_marker, slot_bytes};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::memory::points_to::{Instance, Object, Place};
use crate::analysis::walk::reachable;
use crate::ir::{FuncId, Function, InstId, Op, Value};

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

/// The locals that code can find without being handed their address, and so may use at any time.
pub fn public_locals(device: &DeviceModule<'_>) -> FxHashSet<Place> {
    let flow = &device.flow;
    let named =
        flow.objects().filter(|&(id, object)| !matches!(object, Object::Local(_)) || flow.exposure(id).is_some());
    device.locals_from(named.map(|(id, _)| id))
}

/// The live ranges of some sites of one function. None of them may be [public](public_locals).
pub struct Liveness<'a> {
    device: &'a DeviceModule<'a>,
    id: FuncId,
    function: &'a Function,
    instances: Vec<&'a Instance<Threads>>,
    next: Steps,
    previous: Steps,
    /// For each of the sites, the instructions that may read or write it, themselves or through a call.
    uses: FxHashMap<InstId, Vec<InstId>>,
    /// All of those. Two ranges that overlap do so at a use of one of them, so no other point is kept.
    used: FxHashSet<InstId>,
    /// Where the function may go on right after a call of it has ended.
    resumptions: Vec<InstId>,
}

impl<'a> Liveness<'a> {
    pub fn new(device: &'a DeviceModule<'a>, id: FuncId, sites: impl IntoIterator<Item = InstId>) -> Self {
        let function = &device.module[id];
        let (next, previous) = steps(function);
        let mut liveness = Self {
            device,
            id,
            function,
            instances: device.instances_of(id).collect(),
            next,
            previous,
            uses: sites.into_iter().map(|site| (site, Vec::new())).collect(),
            used: FxHashSet::default(),
            resumptions: vec![function[function.entry()].insts[0]],
        };
        for (inst, _) in function.instructions() {
            for local in liveness.touched_by(inst).into_iter().filter(|local| local.function == id) {
                if let Some(uses) = liveness.uses.get_mut(&local.inst) {
                    uses.push(inst);
                    liveness.used.insert(inst);
                }
            }
            if !liveness.meets_team(inst) && device.kernels.calls.recurses(id, inst) {
                liveness.resumptions.extend(&liveness.next[inst]);
            }
        }
        liveness
    }

    /// Of one of the sites, which has at most `bytes`.
    pub fn range(&self, site: InstId, bytes: u64) -> LiveRange {
        let (uses, calls, meets_team) = (&self.uses[&site], &self.device.kernels.calls, |inst| self.meets_team(inst));
        let overwrites = |&inst: &InstId| self.written_bytes(inst, site).is_some_and(|written| written >= bytes);
        let (kills, reads): (Vec<_>, Vec<_>) = uses.iter().copied().partition(overwrites);
        let needed = spread(&self.previous, reads, |inst| kills.contains(&inst) || inst == site);
        let written = spread(&self.next, uses.iter().copied(), |_| false);
        let mut points = spread(&self.next, uses.iter().copied().filter(|&inst| !meets_team(inst)), meets_team);
        let trails = points.iter().any(|&inst| self.next[inst].is_empty());
        if trails {
            points.extend(spread(&self.next, self.resumptions.iter().copied(), meets_team));
        }
        points.extend(needed.intersection(&written).chain(&kills));
        let callees = calls.reachable(points.iter().flat_map(|&inst| calls.targets(self.id, inst)));
        points.retain(|inst| self.used.contains(inst));
        LiveRange { function: self.id, points, callees, trails }
    }

    fn meets_team(&self, inst: InstId) -> bool {
        self.device.runtime.region_of(&self.function[inst]).is_some_and(|region| region.forks)
    }

    fn touched_by(&self, id: InstId) -> FxHashSet<Place> {
        let (device, inst) = (self.device, &self.function[id]);
        if let Some(address) = inst.address() {
            self.instances.iter().flat_map(|instance| device.locals_at(instance, address)).collect()
        } else if matches!(inst.op, Op::Call(_) | Op::Other(_))
            && !device.runtime.frees(inst)
            && !is_stack_marker(device.module, inst)
        {
            self.locals_from(&inst.operands)
        } else {
            FxHashSet::default()
        }
    }

    fn locals_from(&self, values: &[Value]) -> FxHashSet<Place> {
        let each = |instance| values.iter().flat_map(move |&value| self.device.flow.points_to(instance, value));
        self.device.locals_from(self.instances.iter().copied().flat_map(each))
    }

    /// The bytes from the start of `site` that `id` surely writes, if it reads none of the variable.
    fn written_bytes(&self, id: InstId, site: InstId) -> Option<u64> {
        let (device, inst) = (self.device, &self.function[id]);
        if let Some(region) = device.runtime.region_of(inst) {
            let place = Place { function: self.id, inst: site };
            let captures = captures(&device.analyses[self.id], id, &region)?;
            let mut leading = (0..).zip(captures).filter(|&(_, value)| self.locals_from(&[value]).contains(&place));
            let (Some((slot, value)), None) = (leading.next(), leading.next()) else { return None };
            if value != site.into() {
                return None;
            }
            return written_bytes(device, region.body, FIRST_SLOT as u32 + slot);
        }
        match device.module.effects(self.function, inst).locations() {
            [only] if only.address == site.into() && !only.reads => u64::try_from(only.length?.as_int()?).ok(),
            _ => None,
        }
    }
}

/// What each slot of `region` holds, if the stores since the last call fill them all.
fn captures(analyses: &FunctionAnalyses<'_>, call: InstId, region: &Region) -> Option<Vec<Value>> {
    let (function, (block, index)) = (analyses.function, analyses.uses().position(call)?);
    let before = function[block].insts[..index].iter().rev().map(|&id| &function[id]);
    let slot_bytes = i128::from(slot_bytes(analyses.module));
    let offset = |address: Value| {
        if address == region.slots {
            return Some(0);
        }
        function.definition(address)?.as_gep().filter(|gep| gep.base == region.slots)?.constant_offset()
    };
    let stores: Vec<_> =
        before.take_while(|inst| inst.as_call().is_none()).filter(|inst| matches!(inst.op, Op::Store(_))).collect();
    let held = |slot| stores.iter().find(|store| offset(store.operands[1]) == Some(i128::from(slot) * slot_bytes));
    (0..region.slot_count).map(|slot| Some(held(slot)?.operands[0])).collect()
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
fn spread(
    steps: &Steps,
    start: impl IntoIterator<Item = InstId>,
    is_wall: impl Fn(InstId) -> bool,
) -> FxHashSet<InstId> {
    reachable(start, |inst| steps[inst].iter().copied().filter(|&step| !is_wall(step))).into_iter().collect()
}

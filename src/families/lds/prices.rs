//! What each form costs, which shared decisions it needs, and what the frames under those cost.

use std::cell::{Cell as Counter, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::frame::{Cell, Frame, Frames, SLOT_BYTES};
use super::occupancy::Occupancy;
use super::pack::{self, Need, Sharing, Tie};
use super::program::{Cluster, Extent, Program, Site, Variable};
use super::storage::{Instance, Leeways};
use super::theory::{Form, Storage};
use crate::cost::Costs;
use crate::engine::plan::{Candidate, Kind, Pricing};
use crate::ir::FuncId;

/// Far beyond any frame, and small enough that sums of sizes cannot overflow.
const LARGEST_SIZE: u64 = 1 << 36;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Decision {
    /// The kernels that use the site keep its variable at one address. Their number comes first,
    /// so that the most widely shared variables are tried first.
    CommonAddress(Reverse<usize>, Site),
    /// The kernels that run the site's function have a slot for its variable, at one address.
    Slot(Site),
    /// The kernels that run the function supply their ids.
    KernelIds(FuncId),
    /// The function is copied once, to lose writes.
    Clone(FuncId),
    Overlay(Instance),
    Trim(Instance),
    Drop(Instance),
}

/// A function, and those between it and the kernels.
struct Chain {
    functions: Vec<FuncId>,
    calls: usize,
    /// The instructions that are added if each kernel gets its own copy of all of them.
    copied: usize,
}

pub struct Prices<'a> {
    program: &'a Program<'a>,
    cluster: &'a Cluster,
    leeways: &'a Leeways,
    costs: &'a Costs,
    /// Each kernel's frame with every variable whole and alone, which LLVM's is no smaller than.
    plain: BTreeMap<FuncId, (u64, Occupancy)>,
    chains: RefCell<FxHashMap<FuncId, Rc<Chain>>>,
    steps: Counter<usize>,
}

impl<'a> Prices<'a> {
    pub fn new(program: &'a Program<'a>, cluster: &'a Cluster, leeways: &'a Leeways, costs: &'a Costs) -> Self {
        let (plain, chains, steps) = Default::default();
        let prices = Self { program, cluster, leeways, costs, plain, chains, steps };
        let plain = |(kernel, frame): (_, Frame)| (kernel, (frame.size, Occupancy::of(&program.module[kernel], costs)));
        Self { plain: prices.frames(&BTreeSet::new()).into_iter().map(plain).collect(), ..prices }
    }

    pub fn limit(&self) -> u64 {
        (self.costs.get("lds.frame-limit") as u64).min(i32::MAX as u64)
    }

    fn times(&self, key: &str, count: usize) -> f64 {
        self.costs.get(key) * count as f64
    }

    fn length(&self, function: FuncId) -> usize {
        self.program.module[function].insts.len()
    }

    fn chain(&self, function: FuncId) -> Rc<Chain> {
        let measure = || {
            let functions = self.program.call_chain(function);
            let calls = functions.iter().map(|&id| self.program.calls.sites(id).len()).sum();
            let copied = functions.iter().map(|&id| (self.program.kernels(id).len() - 1) * self.length(id)).sum();
            Rc::new(Chain { functions, calls, copied })
        };
        self.chains.borrow_mut().entry(function).or_insert_with(measure).clone()
    }

    pub fn address(&self, site: Site, form: Form) -> Candidate<Decision> {
        let (function, users) = (site.function, self.program.kernels_of(site).len());
        let (extra, needs) = match form {
            Form::Fixed if users <= 1 => (0.0, Vec::new()),
            Form::Fixed => (0.0, vec![Decision::CommonAddress(Reverse(users), site)]),
            Form::Table => (0.0, vec![Decision::KernelIds(function)]),
            Form::Slot => {
                (self.times("lds.slot-store", self.program.kernels(function).len()), vec![Decision::Slot(site)])
            }
            Form::Cloned => (self.times("lds.cloned-instruction", self.chain(function).copied), Vec::new()),
            Form::Argument => (self.times("lds.passed-address", self.chain(function).calls), Vec::new()),
        };
        Candidate { cost: self.costs.get(&format!("lds.{}", form.name())) + extra, needs }
    }

    pub fn storage(&self, instance: Instance, storage: Storage) -> Candidate<Decision> {
        let leeway = &self.leeways[&instance];
        let Storage::Kept { overlaid, trimmed } = storage else {
            let also_drops = |&kernel: &FuncId| {
                self.leeways.get(&Instance { kernel, ..instance }).is_some_and(|leeway| leeway.dead_writes.is_some())
            };
            let mut writers: BTreeSet<_> = leeway.dead_writes.iter().flatten().map(|&(function, _)| function).collect();
            writers.retain(|&function| !self.program.kernels(function).iter().all(also_drops));
            let copied = writers.into_iter().flat_map(|function| self.chain(function).functions.clone());
            let shared = copied.filter(|&function| self.program.kernels(function).len() > 1);
            return Candidate {
                cost: 0.0,
                needs: shared.map(Decision::Clone).chain([Decision::Drop(instance)]).collect(),
            };
        };
        let whole = 0..self.cluster.contents[&instance.kernel][&instance.variable].size;
        let bytes = leeway.touched.clone().filter(|_| trimmed).unwrap_or(whole);
        let key = if overlaid { "lds.overlaid-byte" } else { "lds.stored-byte" };
        let needs = [overlaid.then_some(Decision::Overlay(instance)), trimmed.then_some(Decision::Trim(instance))];
        let cost = self.times(key, (bytes.end - bytes.start).min(LARGEST_SIZE) as usize);
        Candidate { cost, needs: needs.into_iter().flatten().collect() }
    }

    fn need(&self, instance: Instance, extent: Extent, decisions: &FxHashSet<Decision>) -> Option<Need> {
        let (cell, bytes) = (Cell::Variable(instance.variable), 0..extent.size.min(LARGEST_SIZE));
        let mut need = Need { cell, bytes, align: extent.align, sharing: Sharing::default() };
        if decisions.contains(&Decision::Trim(instance)) {
            let touched = self.leeways[&instance].touched.clone();
            need.bytes = touched.filter(|touched| touched.end <= LARGEST_SIZE).unwrap_or(need.bytes);
        }
        if decisions.contains(&Decision::Overlay(instance)) {
            need.sharing = self.leeways[&instance].sharing;
        }
        (!decisions.contains(&Decision::Drop(instance))).then_some(need)
    }

    pub fn frames(&self, decisions: &BTreeSet<Decision>) -> Frames {
        let taken = decisions.iter().copied().collect();
        let list = |(&kernel, contents): (&FuncId, &BTreeMap<Variable, Extent>)| {
            let need = |(&variable, &extent): (_, &Extent)| self.need(Instance { kernel, variable }, extent, &taken);
            (kernel, contents.iter().filter_map(need).collect())
        };
        let mut needs: BTreeMap<FuncId, Vec<Need>> = self.cluster.contents.iter().map(list).collect();
        let (mut ties, mut slots) = (Vec::new(), BTreeSet::new());
        for &decision in decisions {
            match decision {
                Decision::CommonAddress(_, site) => {
                    ties.push(Tie { cell: Cell::Variable(site.variable), kernels: self.program.kernels_of(site) });
                }
                Decision::Slot(site) => {
                    let (cell, kernels) = (Cell::Slot(site.variable), self.program.kernels(site.function));
                    slots.extend(kernels.iter().map(|&kernel| (kernel, cell)));
                    ties.push(Tie { cell, kernels });
                }
                _ => {}
            }
        }
        for (kernel, cell) in slots {
            let slot = Need { cell, bytes: 0..SLOT_BYTES, align: SLOT_BYTES, sharing: Sharing::default() };
            needs.entry(kernel).or_default().push(slot);
        }
        let mut frames = self.pack(&needs, &ties);
        for (&kernel, frame) in &mut frames {
            if let Some(roomier) = self.roomier(kernel, &needs[&kernel], frame) {
                *frame = roomier;
            }
        }
        frames
    }

    /// Moving a variable, or aligning it less, can part two accesses that llc would merge. So unless `tight` gains a
    /// wave or enough bytes, a kernel that names all its variables itself keeps LLVM's layout, or else its alignments.
    fn roomier(&self, kernel: FuncId, needs: &[Need], tight: &Frame) -> Option<Frame> {
        if self.cluster.sites.iter().any(|site| site.function != kernel) {
            return None;
        }
        let occupancy = Occupancy::of(&self.program.module[kernel], self.costs);
        let is_as_good = |frame: &Frame| {
            frame.size <= self.limit()
                && occupancy.waves(frame.size) >= occupancy.waves(tight.size)
                && (frame.size as f64) < tight.size as f64 + self.costs.get("lds.least-saving")
        };
        let kept = self.cluster.contents[&kernel].iter().filter(|&(&variable, _)| tight.place(variable).is_some());
        let mut variables = Vec::from_iter(kept.map(|(&variable, &extent)| (variable, extent)));
        variables.sort_by_cached_key(|&(variable, _)| Cell::Variable(variable).label(self.program));
        Some(pack::usual(variables.into_iter())).filter(is_as_good).or_else(|| {
            let widen = |need: &Need| Need { align: pack::useful_alignment(need.size(), need.align), ..need.clone() };
            let needs = BTreeMap::from([(kernel, needs.iter().map(widen).collect())]);
            self.pack(&needs, &[]).into_values().find(is_as_good)
        })
    }

    fn pack(&self, needs: &BTreeMap<FuncId, Vec<Need>>, ties: &[Tie<'_>]) -> Frames {
        let mut steps = self.steps.get();
        let frames = pack::pack(needs, ties, &mut steps);
        self.steps.set(steps);
        frames
    }

    pub fn plain_price(&self) -> f64 {
        let form = |site: Site| if self.program.kernels(site.function).len() == 1 { Form::Fixed } else { Form::Table };
        let addresses: Vec<_> = self.cluster.sites.iter().map(|&site| self.address(site, form(site))).collect();
        let whole = Storage::Kept { overlaid: false, trimmed: false };
        let decisions = addresses.iter().flat_map(|candidate| candidate.needs.iter().copied()).collect();
        addresses.iter().map(|candidate| candidate.cost).sum::<f64>()
            + self.leeways.keys().map(|&instance| self.storage(instance, whole).cost).sum::<f64>()
            + self.plain.iter().map(|(&kernel, &(size, _))| self.frame_price(kernel, size)).sum::<f64>()
            + self.code_price(&decisions)
    }

    fn frame_price(&self, kernel: FuncId, size: u64) -> f64 {
        let (plain, occupancy) = self.plain[&kernel];
        let lost = 1.0 - occupancy.waves(size) as f64 / occupancy.most_waves as f64;
        self.times("lds.frame-byte", size as usize)
            + self.times("lds.frame-growth", size.saturating_sub(plain) as usize)
            + self.costs.get("lds.lost-occupancy") * lost
    }

    fn code_price(&self, decisions: &BTreeSet<Decision>) -> f64 {
        let (mut numbered, mut copied) = (FxHashSet::<FuncId>::default(), 0);
        for &decision in decisions {
            match decision {
                Decision::KernelIds(function) => numbered.extend(self.program.kernels(function)),
                Decision::Clone(function) => copied += self.length(function),
                _ => {}
            }
        }
        self.times("lds.kernel-id", numbered.len()) + self.times("lds.cloned-instruction", copied)
    }
}

fn slots_hold_their_addresses(frame: &Frame) -> bool {
    let slots =
        frame.places.keys().filter_map(|cell| if let Cell::Slot(variable) = cell { Some(*variable) } else { None });
    slots.filter_map(|variable| frame.place(variable)).all(|place| u16::try_from(place.origin).is_ok())
}

impl Pricing for Prices<'_> {
    type Decision = Decision;

    fn kind(&self, decision: &Decision) -> Kind {
        match decision {
            Decision::CommonAddress(..) | Decision::Slot(_) => Kind::Scarce,
            Decision::KernelIds(_) | Decision::Clone(_) => Kind::Priced,
            Decision::Overlay(_) | Decision::Trim(_) | Decision::Drop(_) => Kind::Free,
        }
    }

    fn price(&self, decisions: &BTreeSet<Decision>) -> Option<f64> {
        let price = |(kernel, frame): (FuncId, Frame)| {
            (frame.size <= self.limit() && slots_hold_their_addresses(&frame))
                .then(|| self.frame_price(kernel, frame.size))
        };
        Some(self.frames(decisions).into_iter().map(price).sum::<Option<f64>>()? + self.code_price(decisions))
    }

    fn steps(&self) -> usize {
        self.steps.get()
    }
}

//! What each form costs, which shared decisions it needs, and what the frames under those cost.

use std::cell::{Cell as Counter, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::frame::{self, Cell, Frame, Frames, SLOT_BYTES};
use super::price_list::PriceList;
use super::program::{Cluster, Extent, Program, Site, Variable};
use super::storage::{OptionsByInstance, VariableInstance};
use super::theory::{Form, Storage};
use crate::engine::plan::{Candidate, Kind, Pricing};
use crate::gpu::occupancy::Occupancy;
use crate::gpu::pack::{self, Need, Tie};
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
    Overlay(VariableInstance),
    Trim(VariableInstance),
    Drop(VariableInstance),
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
    storage_options: &'a OptionsByInstance,
    list: &'a PriceList,
    /// Each kernel's frame with every variable whole and alone, which LLVM's is no smaller than.
    plain: BTreeMap<FuncId, (u64, Occupancy)>,
    chains: RefCell<FxHashMap<FuncId, Rc<Chain>>>,
    steps: Counter<usize>,
}

impl<'a> Prices<'a> {
    pub fn new(
        program: &'a Program<'a>,
        cluster: &'a Cluster,
        storage_options: &'a OptionsByInstance,
        list: &'a PriceList,
    ) -> Self {
        let prices = Self {
            program,
            cluster,
            storage_options,
            list,
            plain: BTreeMap::new(),
            chains: RefCell::default(),
            steps: Counter::new(0),
        };
        let plain = |(kernel, frame): (_, Frame)| (kernel, (frame.size, list.unit.occupancy(&program.module[kernel])));
        Self { plain: prices.frames(&BTreeSet::new()).into_iter().map(plain).collect(), ..prices }
    }

    pub fn limit(&self) -> u64 {
        (self.list.unit.frame_limit as u64).min(i32::MAX as u64)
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
        let list = self.list;
        let (cost, need) = match form {
            Form::Fixed => (list.fixed, (users > 1).then_some(Decision::CommonAddress(Reverse(users), site))),
            Form::Table => (list.table, Some(Decision::KernelIds(function))),
            Form::Slot => {
                let stores = self.program.kernels(function).len();
                (list.slot + list.slot_store * stores as f64, Some(Decision::Slot(site)))
            }
            Form::Cloned => (list.cloned + list.cloned_instruction * self.chain(function).copied as f64, None),
            Form::Argument => (list.argument + list.passed_address * self.chain(function).calls as f64, None),
        };
        Candidate { cost, needs: Vec::from_iter(need) }
    }

    pub fn storage(&self, instance: VariableInstance, storage: Storage) -> Candidate<Decision> {
        let options = &self.storage_options[&instance];
        let Storage::Kept { overlaid, trimmed } = storage else {
            let also_drops = |&kernel: &FuncId| {
                self.storage_options
                    .get(&VariableInstance { kernel, ..instance })
                    .is_some_and(|options| options.dead_writes.is_some())
            };
            let mut writers: BTreeSet<_> =
                options.dead_writes.iter().flatten().map(|&(function, _)| function).collect();
            writers.retain(|&function| !self.program.kernels(function).iter().all(also_drops));
            let copied = writers.into_iter().flat_map(|function| self.chain(function).functions.clone());
            let shared = copied.filter(|&function| self.program.kernels(function).len() > 1);
            return Candidate {
                cost: 0.0,
                needs: shared.map(Decision::Clone).chain([Decision::Drop(instance)]).collect(),
            };
        };
        let whole = 0..self.cluster.contents[&instance.kernel][&instance.variable].size;
        let bytes = options.touched.clone().filter(|_| trimmed).unwrap_or(whole);
        let per_byte = if overlaid { self.list.overlaid_byte } else { self.list.stored_byte };
        let needs = [overlaid.then_some(Decision::Overlay(instance)), trimmed.then_some(Decision::Trim(instance))];
        let cost = per_byte * (bytes.end - bytes.start).min(LARGEST_SIZE) as f64;
        Candidate { cost, needs: needs.into_iter().flatten().collect() }
    }

    fn need(&self, instance: VariableInstance, extent: Extent, decisions: &FxHashSet<Decision>) -> Option<Need<Cell>> {
        let mut need = frame::whole(instance.variable, Extent { size: extent.size.min(LARGEST_SIZE), ..extent });
        if decisions.contains(&Decision::Trim(instance)) {
            let touched = self.storage_options[&instance].touched.clone();
            need.bytes = touched.filter(|touched| touched.end <= LARGEST_SIZE).unwrap_or(need.bytes);
        }
        if decisions.contains(&Decision::Overlay(instance)) {
            need.sharing = self.storage_options[&instance].sharing;
        }
        (!decisions.contains(&Decision::Drop(instance))).then_some(need)
    }

    pub fn frames(&self, decisions: &BTreeSet<Decision>) -> Frames {
        let taken = decisions.iter().copied().collect();
        let list = |(&kernel, contents): (&FuncId, &BTreeMap<Variable, Extent>)| {
            let need =
                |(&variable, &extent): (_, &Extent)| self.need(VariableInstance { kernel, variable }, extent, &taken);
            (kernel, contents.iter().filter_map(need).collect())
        };
        let mut needs: BTreeMap<FuncId, Vec<Need<Cell>>> = self.cluster.contents.iter().map(list).collect();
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
            needs.entry(kernel).or_default().push(Need::new(cell, SLOT_BYTES, SLOT_BYTES));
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
    fn roomier(&self, kernel: FuncId, needs: &[Need<Cell>], tight: &Frame) -> Option<Frame> {
        if self.cluster.sites.iter().any(|site| site.function != kernel) {
            return None;
        }
        let occupancy = self.list.unit.occupancy(&self.program.module[kernel]);
        let is_as_good = |frame: &Frame| {
            frame.size <= self.limit()
                && occupancy.waves(frame.size) >= occupancy.waves(tight.size)
                && (frame.size as f64) < tight.size as f64 + self.list.least_saving
        };
        let kept = self.cluster.contents[&kernel].iter().filter(|&(&variable, _)| tight.place(variable).is_some());
        let mut whole = Vec::from_iter(kept.map(|(&variable, &extent)| frame::whole(variable, extent)));
        whole.sort_by_cached_key(|need| need.cell.label(self.program));
        let as_in_llvm = pack::llvm_layout(whole.into_iter());
        if is_as_good(&as_in_llvm) {
            return Some(as_in_llvm);
        }
        let widen = |need: &Need<Cell>| Need { align: pack::useful_alignment(need.size(), need.align), ..need.clone() };
        let widened = BTreeMap::from([(kernel, needs.iter().map(widen).collect())]);
        self.pack(&widened, &[]).into_values().find(is_as_good)
    }

    fn pack(&self, needs: &BTreeMap<FuncId, Vec<Need<Cell>>>, ties: &[Tie<'_, FuncId, Cell>]) -> Frames {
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
            + self.storage_options.keys().map(|&instance| self.storage(instance, whole).cost).sum::<f64>()
            + self.plain.iter().map(|(&kernel, &(size, _))| self.frame_price(kernel, size)).sum::<f64>()
            + self.code_price(&decisions)
    }

    fn frame_price(&self, kernel: FuncId, size: u64) -> f64 {
        let (plain, occupancy) = self.plain[&kernel];
        let lost = 1.0 - occupancy.waves(size) as f64 / occupancy.most_waves as f64;
        self.list.frame_byte * size as f64
            + self.list.frame_growth * size.saturating_sub(plain) as f64
            + self.list.lost_occupancy * lost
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
        self.list.kernel_id * numbered.len() as f64 + self.list.cloned_instruction * copied as f64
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

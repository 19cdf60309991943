//! What an innermost loop does to memory: which elements can stay in registers, and whether it is parallel.
//!
//! This looks at generated loops rather than terms, since peeling is often what separates two references.

use std::cell::Cell;

use indexmap::IndexMap;

use super::code::{Code, ForLoop, Instance, LANE, Lanes, Register, Site};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::model::{Nest, ScalarSlot, Storage, Zone};
use crate::families::loops::schedule::overlap;
use crate::ir::Type;
use crate::poly::inequalities::{System, equation, negated};

/// The test for clashes grows with the square of this.
const MAX_REFERENCES: usize = 160;

/// Hands out the registers of one nest.
pub struct Allocator<'a> {
    analyses: &'a FunctionAnalyses<'a>,
    nest: &'a Nest,
    registers: Cell<usize>,
}

/// The same element in each iteration, or an element that moves with the loop.
#[derive(PartialEq, Eq, Hash)]
struct Reference {
    storage: Storage,
    subscripts: Vec<Polynomial>,
    span: i64,
    /// If its subscripts differ from lane to lane.
    lanes: Option<Lanes>,
    /// It is an element of the panel for this read, which nothing writes.
    panel: Option<usize>,
}

struct Usage {
    /// Each with the position of its instance in the body.
    sites: Vec<(usize, Site)>,
    is_read_first: bool,
    is_written: bool,
    /// Every iteration reaches every site, and all have one type.
    is_regular: bool,
    ty: Type,
}

struct Innermost {
    counter: usize,
    references: IndexMap<Reference, Usage>,
    /// What holds of two iterations at once. The counter after the loop's own is that of the second.
    two_iterations: System,
}

impl<'a> Allocator<'a> {
    pub fn new(analyses: &'a FunctionAnalyses<'a>, nest: &'a Nest) -> Self {
        Self { analyses, nest, registers: Cell::new(0) }
    }

    /// The loop, marked parallel if it is, and with `hold` between the loads and stores of its registers.
    /// `known` is what holds in its body.
    pub fn improve(&self, mut own: ForLoop, known: &System, hold: bool) -> Code {
        match Innermost::read(self, &mut own, known) {
            Some(innermost) => innermost.improve(self, own, hold),
            None => Code::For(Box::new(own)),
        }
    }
}

impl Innermost {
    /// `None` for a loop with another inside.
    fn read(allocator: &Allocator<'_>, own: &mut ForLoop, known: &System) -> Option<Self> {
        let mut instances = Vec::new();
        collect(&mut own.body, true, &mut instances)?;
        let mut innermost = Self { counter: own.counter, references: IndexMap::new(), two_iterations: known.clone() };
        let others: Vec<_> = known.forms().iter().filter_map(|form| innermost.in_other_iteration(form)).collect();
        innermost.two_iterations = known.with(&others);
        for (position, (instance, always)) in instances.into_iter().enumerate() {
            innermost.add(allocator, position, instance, always)?;
        }
        (innermost.references.len() <= MAX_REFERENCES).then_some(innermost)
    }

    fn in_other_iteration(&self, form: &Polynomial) -> Option<Polynomial> {
        form.at(self.counter, &Polynomial::counter(self.counter + 1))?.at(LANE, &Polynomial::counter(LANE + 1))
    }

    /// Whether two references may share a byte: in one iteration, and in two.
    fn clashes(&self, a: &Reference, b: &Reference) -> [bool; 2] {
        let counter = self.counter;
        let stays = |subscript: &Polynomial| subscript.counters().all(|other| other != counter && other != LANE);
        let gap = |(x, y): (&Polynomial, &Polynomial)| y.plus(-1, x)?.as_constant();
        let mut pairs = a.subscripts.iter().zip(&b.subscripts);
        if a.storage != b.storage
            || a.panel.or(b.panel).is_some()
            || pairs.any(|pair| stays(pair.0) && gap(pair).is_some_and(|gap| gap.abs() >= a.span.max(b.span)))
        {
            return [false; 2];
        }
        let step = |subscript: &Polynomial| subscript.slope(counter).as_constant().map_or(0, i64::abs);
        if a == b && a.lanes.is_none() {
            return [true, a.subscripts.iter().all(|subscript| step(subscript) < a.span)];
        }
        let meeting = overlap([(&a.subscripts, a.span), (&b.subscripts, b.span)], |form| self.in_other_iteration(form));
        let [ours, theirs] = [a, b].map(|own| own.lanes.as_ref().and_then(Lanes::bounds).unwrap_or_default());
        let theirs = Vec::from_iter(theirs.iter().filter_map(|form| self.in_other_iteration(form)));
        let meetings = self.two_iterations.with(&meeting).with(&ours).with(&theirs);
        let [behind, ahead] = equation(Polynomial::counter(counter + 1).plus(-1, &Polynomial::counter(counter)));
        let apart = |side: &Option<Polynomial>| !meetings.with(&side.as_ref().and_then(negated)).is_empty();
        [!meetings.with(behind.iter().chain(&ahead)).is_empty(), apart(&behind) || apart(&ahead)]
    }

    fn add(&mut self, allocator: &Allocator<'_>, position: usize, instance: &Instance, always: bool) -> Option<()> {
        let Allocator { analyses, nest, .. } = *allocator;
        let counter = |level: usize| instance.counters.get(nest.loops[level].path.len() - 1).cloned();
        let statement = &nest.statements[instance.statement];
        // A vector reaches its rows without the statement's own loads from their tables.
        let live = Vec::from_iter(statement.live_accesses(instance.in_interior).map(std::ptr::from_ref));
        let accesses = statement
            .accesses
            .iter()
            .filter(|&own| instance.lanes.is_none() || live.contains(&std::ptr::from_ref(own)));
        for access in accesses.filter(|access| !instance.in_interior || access.zone != Zone::Border) {
            let slot = if let Storage::Slot(slot) = access.storage { Some(slot) } else { None };
            let index = slot.and_then(|slot| instance.buffer_indices.get(&slot));
            let own = access.subscripts.iter().map(|subscript| subscript.substitute(counter));
            let panel = access.sites.first().and_then(|&site| instance.panels.get(&Site::Access(site)));
            let subscripts: Vec<_> = match panel {
                Some((_, place)) => vec![place.clone()],
                None => index.cloned().map(Some).into_iter().chain(own).collect::<Option<_>>()?,
            };
            let (sites, is_read_first, conditional) = match slot.filter(|_| access.sites.is_empty()) {
                None => {
                    let sites = access.sites.iter().copied().map(Site::Access).collect();
                    (sites, access.read.first() == access.sites.first(), !access.is_certain(instance.in_interior))
                }
                Some(_) if index.is_none() => continue,
                // A guard is tested in memory.
                Some(slot @ ScalarSlot::Condition(_)) => (vec![Site::Buffer(slot)], access.reads(), true),
                Some(slot) => {
                    (vec![Site::Buffer(slot)], access.reads(), nest.is_partial_write(instance.statement, slot))
                }
            };
            let is_spread = subscripts.iter().flat_map(Polynomial::counters).any(|counter| counter == LANE);
            let (lanes, panel) = (instance.lanes.clone().filter(|_| is_spread), panel.map(|&(read, _)| read));
            let reference = Reference { storage: access.storage, subscripts, span: access.span, lanes, panel };
            let ty = sites.first()?.ty(analyses);
            let blank = Usage { sites: Vec::new(), is_read_first, is_written: false, is_regular: true, ty };
            let usage = self.references.entry(reference).or_insert(blank);
            usage.is_written |= access.writes();
            usage.is_regular &= always && !conditional && sites.iter().all(|site| site.ty(analyses) == usage.ty);
            usage.sites.extend(sites.into_iter().map(|site| (position, site)));
        }
        Some(())
    }

    fn improve(self, allocator: &Allocator<'_>, mut own: ForLoop, hold: bool) -> Code {
        // For each reference: whether it meets another in one iteration, another in two, or itself in two.
        let mut clashes = vec![[false; 3]; self.references.len()];
        for (first, (a, ours)) in self.references.iter().enumerate() {
            for (second, (b, theirs)) in self.references.iter().enumerate().take(first + 1) {
                if ours.is_written || theirs.is_written {
                    let [within, across] = self.clashes(a, b);
                    let found = if first == second { [false, false, across] } else { [within, across, false] };
                    for (index, kind) in
                        [first, second].into_iter().flat_map(|index| (0..3).map(move |kind| (index, kind)))
                    {
                        clashes[index][kind] |= found[kind];
                    }
                }
            }
        }
        // Told that a loop is parallel, LLVM regroups strided accesses with no regard for their order in one iteration.
        let is_strided = self.references.keys().any(|reference| reference.is_strided(self.counter));
        own.is_parallel = !own.body.has_lanes();
        let (mut for_loop, mut for_iteration, mut instances) = (Vec::new(), Vec::new(), Vec::new());
        collect(&mut own.body, true, &mut instances);
        for ((reference, usage), [within, across, itself]) in self.references.iter().zip(clashes) {
            let lanes = reference.lanes.iter().flat_map(|lanes| lanes.mask.iter().chain([&lanes.start]));
            let stays = reference
                .subscripts
                .iter()
                .chain(lanes)
                .flat_map(Polynomial::counters)
                .all(|other| other != self.counter);
            let can_hold = hold && usage.is_regular && !within;
            let is_resident = can_hold && stays && !across;
            let is_ordered =
                within || !can_hold && usage.is_written && usage.sites.len() > 1 + usize::from(usage.is_read_first);
            own.is_parallel &= is_resident || !(across || itself || is_strided && is_ordered);
            if !(is_resident || can_hold && usage.sites.len() > 1) {
                continue;
            }
            let ((position, site), number) = (usage.sites[0], allocator.registers.get());
            allocator.registers.set(number + 1);
            let mut instance = Instance { lanes: reference.lanes.clone(), ..instances[position].0.clone() };
            // Its address is the same for any value of these.
            for (counter, _) in
                [(self.counter, is_resident), (LANE, reference.lanes.is_none())].into_iter().filter(|own| own.1)
            {
                instance = instance.without(counter);
            }
            let register =
                Register { number, instance, site, is_loaded: usage.is_read_first, is_stored: usage.is_written };
            if is_resident { &mut for_loop } else { &mut for_iteration }.push(register);
            for &(position, site) in &usage.sites {
                instances[position].0.registers.insert(site, number);
            }
        }
        own.body = Code::Hold { registers: for_iteration, body: Box::new(own.body) };
        own.resident = for_loop;
        Code::For(Box::new(own))
    }
}

impl Reference {
    /// Whether it moves along a counter other than from each element to its neighbour.
    fn is_strided(&self, counter: usize) -> bool {
        let mut steps =
            self.subscripts.iter().rev().map(|subscript| subscript.slope(counter).as_constant().map(i64::abs));
        steps.next().is_some_and(|step| step != Some(0) && step != Some(self.span)) || steps.any(|step| step != Some(0))
    }
}

impl Site {
    pub fn ty(self, analyses: &FunctionAnalyses<'_>) -> Type {
        match self {
            Self::Buffer(slot) => slot.ty(analyses.function),
            Self::Access(id) if analyses.function[id].ty != Type::Void => analyses.function[id].ty,
            Self::Access(id) => analyses.module.type_of(analyses.function, analyses.function[id].operands[0]),
        }
    }
}

/// The instances in straight code, each with whether it always runs. `None` if there is a loop.
fn collect<'c>(code: &'c mut Code, always: bool, found: &mut Vec<(&'c mut Instance, bool)>) -> Option<()> {
    match code {
        Code::Instance(instance) => found.push((instance, always)),
        Code::At { body, .. } => collect(body, always, found)?,
        Code::Block(parts) => {
            for part in parts {
                collect(part, always, found)?;
            }
        }
        Code::If { then, otherwise, .. } => {
            collect(then, false, found)?;
            collect(otherwise, false, found)?;
        }
        Code::For(_) | Code::Hold { .. } | Code::Pack { .. } | Code::Fill(_) => return None,
    }
    Some(())
}

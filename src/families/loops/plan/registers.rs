//! What an innermost loop does to memory: which cells can stay in registers, and whether it is parallel.
//!
//! This looks at generated loops rather than terms, since peeling is often what separates two references.

use std::cell::Cell;

use indexmap::IndexMap;

use super::super::dependences::overlap;
use super::super::inequalities::{System, equation, negated};
use super::super::nest::{Facts, Nest};
use super::super::touches::{Place, Touches};
use super::code::{Code, Instance, Loop, Register, Site};
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::ir::Type;
use crate::poly::isl::{Expr, Operator};

/// The test for clashes grows with the square of this.
const MAX_REFERENCES: usize = 160;

/// Hands out the registers of one nest.
pub struct Allocator<'a> {
    facts: &'a Facts<'a>,
    nest: &'a Nest,
    touches: &'a Touches,
    registers: Cell<usize>,
}

/// The same element in each iteration, or an element that moves with the loop.
#[derive(PartialEq, Eq, Hash)]
struct Reference {
    place: Place,
    subscripts: Vec<Polynomial>,
    span: i64,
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
    pub fn new(facts: &'a Facts<'a>, nest: &'a Nest, touches: &'a Touches) -> Self {
        Self { facts, nest, touches, registers: Cell::new(0) }
    }

    /// The loop, marked parallel if it is, and with `hold` between the loads and stores of its registers.
    /// `known` is what holds in its body.
    pub fn improve(&self, mut own: Loop, known: &System, hold: bool) -> Code {
        match Innermost::read(self, &mut own, known) {
            Some(innermost) => innermost.improve(self, own, hold),
            None => Code::For(Box::new(own)),
        }
    }
}

impl Innermost {
    /// `None` for a loop with another inside.
    fn read(allocator: &Allocator<'_>, own: &mut Loop, known: &System) -> Option<Self> {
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
        form.at(self.counter, &Polynomial::counter(self.counter + 1))
    }

    /// Whether two references may share a byte: in one iteration, and in two.
    fn clashes(&self, a: &Reference, b: &Reference) -> [bool; 2] {
        let counter = self.counter;
        let stays = |subscript: &Polynomial| subscript.counters().all(|other| other != counter);
        let gap = |(x, y): (&Polynomial, &Polynomial)| y.plus(-1, x)?.as_constant();
        let mut pairs = a.subscripts.iter().zip(&b.subscripts);
        if a.place != b.place
            || pairs.any(|pair| stays(pair.0) && gap(pair).is_some_and(|gap| gap.abs() >= a.span.max(b.span)))
        {
            return [false; 2];
        }
        let step = |subscript: &Polynomial| subscript.slope(counter).as_constant().map_or(0, i64::abs);
        if a == b {
            return [true, a.subscripts.iter().all(|subscript| step(subscript) < a.span)];
        }
        let meeting = overlap([(&a.subscripts, a.span), (&b.subscripts, b.span)], |form| self.in_other_iteration(form));
        let meetings = self.two_iterations.with(&meeting);
        let [behind, ahead] = equation(Polynomial::counter(counter + 1).plus(-1, &Polynomial::counter(counter)));
        let apart = |side: &Option<Polynomial>| !meetings.with(&side.as_ref().and_then(negated)).is_empty();
        [!meetings.with(behind.iter().chain(&ahead)).is_empty(), apart(&behind) || apart(&ahead)]
    }

    fn add(&mut self, allocator: &Allocator<'_>, position: usize, instance: &Instance, always: bool) -> Option<()> {
        let Allocator { facts, nest, touches, .. } = *allocator;
        let counter = |level: usize| instance.counters.get(nest.levels[level].path.len() - 1).cloned();
        for touch in &touches.of[instance.statement] {
            let (subscripts, sites, is_read_first, conditional) = match touch.place {
                Place::Array(_) => {
                    let subscripts = touch
                        .subscripts
                        .iter()
                        .map(|subscript| subscript.substitute(counter))
                        .collect::<Option<_>>()?;
                    let sites = touch.sites.iter().copied().map(Site::Access).collect();
                    (subscripts, sites, touch.read.first() == touch.sites.first(), touch.conditional)
                }
                Place::Cell(cell) => {
                    let Some(slot) = instance.slots.get(&cell) else { continue };
                    let is_partial = touches.is_partial(nest, instance.statement, cell);
                    (vec![slot.clone()], vec![Site::Buffer(cell)], touch.reads(), is_partial)
                }
            };
            let reference = Reference { place: touch.place, subscripts, span: touch.span };
            let ty = sites.first()?.ty(facts);
            let blank = Usage { sites: Vec::new(), is_read_first, is_written: false, is_regular: true, ty };
            let usage = self.references.entry(reference).or_insert(blank);
            usage.is_written |= touch.writes();
            usage.is_regular &= always && !conditional && sites.iter().all(|site| site.ty(facts) == usage.ty);
            usage.sites.extend(sites.into_iter().map(|site| (position, site)));
        }
        Some(())
    }

    fn improve(self, allocator: &Allocator<'_>, mut own: Loop, hold: bool) -> Code {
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
        own.is_parallel = true;
        let (mut for_loop, mut for_iteration, mut instances) = (Vec::new(), Vec::new(), Vec::new());
        collect(&mut own.body, true, &mut instances);
        for ((reference, usage), [within, across, itself]) in self.references.iter().zip(clashes) {
            let stays = reference.subscripts.iter().flat_map(Polynomial::counters).all(|other| other != self.counter);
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
            let mut instance = instances[position].0.clone();
            if is_resident {
                // Its address is the same for any counter.
                for value in instance.counters.iter_mut().chain(instance.slots.values_mut()) {
                    *value = value.without(self.counter);
                }
            }
            let register =
                Register { number, instance, site, is_loaded: usage.is_read_first, is_stored: usage.is_written };
            if is_resident { &mut for_loop } else { &mut for_iteration }.push(register);
            for &(position, site) in &usage.sites {
                instances[position].0.registers.insert(site, number);
            }
        }
        own.body = Code::Hold { registers: for_iteration, body: Box::new(own.body) };
        if for_loop.is_empty() {
            return Code::For(Box::new(own));
        }
        // A loop that does not run must not touch memory.
        let test = Expr::Apply(Operator::Le, vec![own.first.clone(), own.last.clone()]);
        let held = Code::Hold { registers: for_loop, body: Box::new(Code::For(Box::new(own))) };
        Code::If { test, then: Box::new(held), otherwise: Box::new(Code::NOTHING) }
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
    pub fn ty(self, facts: &Facts<'_>) -> Type {
        match self {
            Self::Buffer(cell) => facts.function[cell.inst()].ty,
            Self::Access(id) if facts.function[id].ty != Type::Void => facts.function[id].ty,
            Self::Access(id) => facts.module.type_of(facts.function, facts.function[id].operands[0]),
        }
    }
}

/// The instances in straight code, each with whether it always runs. `None` if there is a loop.
fn collect<'c>(code: &'c mut Code, always: bool, found: &mut Vec<(&'c mut Instance, bool)>) -> Option<()> {
    match code {
        Code::Instance(instance) => found.push((instance, always)),
        Code::Block(parts) => parts.iter_mut().try_for_each(|part| collect(part, always, found))?,
        Code::If { then, otherwise, .. } => {
            [then, otherwise].into_iter().try_for_each(|arm| collect(arm, false, found))?
        }
        Code::For(_) | Code::Hold { .. } => return None,
    }
    Some(())
}

//! What an innermost loop does to memory: which cells can stay in registers, and whether it is parallel.
//!
//! This looks at generated loops rather than terms, since peeling is often what separates two references.

use indexmap::IndexMap;

use super::super::dependences::overlap;
use super::super::nest::Facts;
use super::super::notation::{affine, all, join, number_of};
use super::super::polyhedra::Polyhedra;
use super::super::touches::{Place, Touches};
use super::code::{Code, Instance, Loop, Register, Site};
use crate::analysis::polynomial::{Polynomial, Variable};
use crate::ir::Type;
use crate::isl::{Expr, Operator};

/// The test for clashes grows with the square of this.
const MAX_REFERENCES: usize = 160;

/// What is known at a place in the new code.
pub struct Region<'a, 'i> {
    pub facts: &'a Facts<'a>,
    pub polyhedra: &'a Polyhedra<'i>,
    pub touches: &'a Touches,
    /// `Counter(n)` stands for the `n`th: a new counter, or an expression that is not affine.
    unknowns: Vec<Expr>,
    /// Forms that are not negative. Leaving one out is safe.
    constraints: Vec<Polynomial>,
    registers: usize,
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

pub struct Innermost {
    /// The unknown that is the loop's counter.
    counter: usize,
    references: IndexMap<Reference, Usage>,
}

impl<'a, 'i> Region<'a, 'i> {
    pub fn new(facts: &'a Facts<'a>, polyhedra: &'a Polyhedra<'i>, touches: &'a Touches) -> Self {
        Self { facts, polyhedra, touches, unknowns: Vec::new(), constraints: Vec::new(), registers: 0 }
    }

    pub fn depth(&self) -> [usize; 2] {
        [self.unknowns.len(), self.constraints.len()]
    }

    pub fn forget(&mut self, [unknowns, constraints]: [usize; 2]) {
        self.unknowns.truncate(unknowns);
        self.constraints.truncate(constraints);
    }

    pub fn enter(&mut self, counter: &str, start: &Expr, test: &Expr) {
        self.order(start, 0, &Expr::Name(counter.to_owned()));
        self.assume(test);
    }

    pub fn assume(&mut self, test: &Expr) {
        match test {
            Expr::Apply(Operator::And, parts) => parts.iter().for_each(|part| self.assume(part)),
            Expr::Apply(operator, sides) => match (operator, &sides[..]) {
                (Operator::Le, [a, b]) | (Operator::Ge, [b, a]) => self.order(a, 0, b),
                (Operator::Lt, [a, b]) | (Operator::Gt, [b, a]) => self.order(a, 1, b),
                (Operator::Eq, [a, b]) => [(a, b), (b, a)].into_iter().for_each(|(a, b)| self.order(a, 0, b)),
                _ => {}
            },
            _ => {}
        }
    }

    /// Records that `low + gap <= high`.
    fn order(&mut self, low: &Expr, gap: i64, high: &Expr) {
        match (low, high) {
            (Expr::Apply(Operator::Max, lows), _) => lows.iter().for_each(|low| self.order(low, gap, high)),
            (_, Expr::Apply(Operator::Min, highs)) => highs.iter().for_each(|high| self.order(low, gap, high)),
            _ => {
                let room =
                    self.linear(high).zip(self.linear(low)).and_then(|(high, low)| high.plus(-1, &low)?.offset(-gap));
                self.constraints.extend(room);
            }
        }
    }

    fn linear(&mut self, expr: &Expr) -> Option<Polynomial> {
        match expr {
            Expr::Int(value) => return Polynomial::default().offset(*value),
            Expr::Name(name) => {
                if let Some(index) = number_of(name, 'p') {
                    return Some(Polynomial::term(1, &[Variable::Parameter(index)]));
                }
            }
            Expr::Apply(operator, operands) => match (operator, &operands[..]) {
                (Operator::Negate, [a]) => return self.linear(a)?.scaled(-1),
                (Operator::Add, [a, b]) => return self.linear(a)?.plus(1, &self.linear(b)?),
                (Operator::Sub, [a, b]) => return self.linear(a)?.plus(-1, &self.linear(b)?),
                (Operator::Mul, [Expr::Int(factor), a]) => return self.linear(a)?.scaled(*factor),
                _ => {}
            },
        }
        let index = self.unknowns.iter().position(|known| known == expr).unwrap_or_else(|| {
            self.unknowns.push(expr.clone());
            self.unknowns.len() - 1
        });
        Some(Polynomial::counter(index))
    }

    /// Whether a form is affine in the unknown `counter`: none of its other unknowns depends on that.
    fn is_affine_in(&self, form: &Polynomial, counter: usize) -> bool {
        form.counters().all(|other| other == counter || !self.unknowns[other].contains(&self.unknowns[counter]))
    }

    /// Whether two references may share a byte: in one iteration of the loop over `counter`, and in two.
    fn clashes(&self, counter: usize, a: &Reference, b: &Reference) -> [bool; 2] {
        let stays = |subscript: &Polynomial| subscript.counters().all(|other| other != counter);
        let gap = |(x, y): (&Polynomial, &Polynomial)| y.plus(-1, x)?.as_constant();
        let pairs = || a.subscripts.iter().zip(&b.subscripts);
        if a.place != b.place
            || pairs().any(|pair| stays(pair.0) && gap(pair).is_some_and(|gap| gap.abs() >= a.span.max(b.span)))
        {
            return [false; 2];
        }
        let step = |subscript: &Polynomial| subscript.slope(counter).as_constant().map_or(0, i64::abs);
        if a == b {
            return [true, a.subscripts.iter().all(|subscript| step(subscript) < a.span)];
        }
        let other = self.unknowns.len();
        let later = |form: &Polynomial| form.at(counter, &Polynomial::counter(other));
        let Some(moved) = b.subscripts.iter().map(later).collect::<Option<Vec<_>>>() else { return [true; 2] };
        let known = self.constraints.iter().filter(|form| self.is_affine_in(form, counter));
        let known = known.flat_map(|form| [Some(form.clone()), later(form).filter(|_| !stays(form))]).flatten();
        let known = all(known.map(|form| format!("{} >= 0", affine(&form, 'i'))));
        let (point, meet) = (
            join((0..=other).map(|at| format!("i{at}")), ", "),
            overlap([(&a.subscripts, a.span), (&moved, b.span)], ['i'; 2]),
        );
        let meetings = format!("[gap, {point}] : gap = i{other} - i{counter} and {meet} and {known}");
        let meetings = self.polyhedra.isl.set(&self.polyhedra.text([meetings]));
        let [same, after, before] =
            [meetings.clone().at_least(0, 0).at_most(0, 0), meetings.clone().at_least(0, 1), meetings.at_most(0, -1)]
                .map(|part| part.is_empty() != Some(true));
        [same, after || before]
    }
}

impl Innermost {
    /// `None` for a loop with another inside, or with subscripts that are not affine in its counter.
    pub fn read(region: &mut Region<'_, '_>, own: &mut Loop) -> Option<Self> {
        let counter = region.linear(&Expr::Name(own.counter.clone()))?.counters().next()?;
        let mut innermost = Self { counter, references: IndexMap::new() };
        let mut instances = Vec::new();
        collect(&mut own.body, true, &mut instances)?;
        for (position, (instance, always)) in instances.into_iter().enumerate() {
            innermost.add(region, position, instance, always)?;
        }
        (innermost.references.len() <= MAX_REFERENCES).then_some(innermost)
    }

    fn add(&mut self, region: &mut Region<'_, '_>, position: usize, instance: &Instance, always: bool) -> Option<()> {
        let (facts, nest) = (region.facts, region.polyhedra.nest);
        let counters: Vec<_> = instance.counters.iter().map(|value| region.linear(value)).collect::<Option<_>>()?;
        let counter = |level: usize| counters.get(nest.levels[level].path.len() - 1).cloned();
        for touch in &region.touches.of[instance.statement] {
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
                    let is_partial = region.touches.is_partial(nest, instance.statement, cell);
                    (vec![region.linear(slot)?], vec![Site::Buffer(cell)], touch.reads(), is_partial)
                }
            };
            subscripts.iter().all(|subscript| region.is_affine_in(subscript, self.counter)).then_some(())?;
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

    /// The loop, marked parallel if it is, and with `hold` between the loads and stores of its registers.
    pub fn improve(self, region: &mut Region<'_, '_>, mut own: Loop, hold: bool) -> Code {
        // For each reference: whether it meets another in one iteration, another in two, or itself in two.
        let mut clashes = vec![[false; 3]; self.references.len()];
        for (first, (a, ours)) in self.references.iter().enumerate() {
            for (second, (b, theirs)) in self.references.iter().enumerate().take(first + 1) {
                if ours.is_written || theirs.is_written {
                    let [within, across] = region.clashes(self.counter, a, b);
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
        let is_strided =
            own.step != Expr::Int(1) || self.references.keys().any(|reference| reference.is_strided(self.counter));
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
            let ((position, site), number) = (usage.sites[0], region.registers);
            region.registers += 1;
            let mut instance = instances[position].0.clone();
            if is_resident {
                let counter = Expr::Name(own.counter.clone());
                instance
                    .counters
                    .iter_mut()
                    .chain(instance.slots.values_mut())
                    .for_each(|value| value.replace(&counter, &own.start));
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
        let mut test = own.test.clone();
        test.replace(&Expr::Name(own.counter.clone()), &own.start);
        let held = Code::Hold { registers: for_loop, body: Box::new(Code::For(Box::new(own))) };
        Code::If { test, then: Box::new(held), otherwise: Box::new(Code::Block(Vec::new())) }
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

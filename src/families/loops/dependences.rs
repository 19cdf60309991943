//! Which instances must keep their order.
//!
//! isl is asked once for each pair of placed statements, for the directions in which their dependences
//! point. The tests on single terms only read those.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::nest::MAX_DEPTH;
use super::notation::{affine, all, counters, instance, join};
use super::placement::{Map, bounds};
use super::polyhedra::Polyhedra;
use super::touches::{Place, Touch, Touches};
use super::work::{Mask, PlacedId, Space, Work};
use crate::analysis::polynomial::Polynomial;
use crate::isl::{Schedule, Set};

/// The longest backward distance that is measured, and so the largest shift.
const MAX_REACH: i32 = 8;

/// How a coordinate changes from the earlier instance to the later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// By at most this much, if there is such a bound.
    Back(Option<i32>),
    Level,
    Forward,
}

/// Some pairs of instances that touch one cell, at least one of them writing.
pub struct Dependence {
    /// Which touches of the two statements meet.
    pub touches: [usize; 2],
    /// Both are the same commuting update, so it binds no schedule, but still ties iterations together.
    pub commutes: bool,
    /// For each coordinate that both statements have.
    pub directions: SmallVec<[Direction; MAX_DEPTH]>,
}

impl Dependence {
    /// Whether both instances can lie in one block that has these coordinates fixed.
    pub fn stays_within(&self, fixed: Mask) -> bool {
        self.directions.iter().enumerate().all(|(at, &direction)| fixed >> at & 1 == 0 || direction == Direction::Level)
    }
}

pub struct Dependences<'a, 'i> {
    pub polyhedra: &'a Polyhedra<'i>,
    touches: &'a Touches,
    known: RefCell<FxHashMap<[PlacedId; 2], Rc<[Dependence]>>>,
}

impl<'a, 'i> Dependences<'a, 'i> {
    pub fn new(polyhedra: &'a Polyhedra<'i>, touches: &'a Touches) -> Self {
        Self { polyhedra, touches, known: RefCell::default() }
    }

    /// Once isl's budget is spent, every direction counts as possible.
    pub fn between(&self, space: &Space<'_>, pair: [PlacedId; 2]) -> Rc<[Dependence]> {
        let find = || self.find(pair.map(|id| &space.placed[id].map)).into();
        self.known.borrow_mut().entry(pair).or_insert_with(find).clone()
    }

    /// Whether some dependence that binds schedules runs from one of `sources` to one of `sinks`, and passes `test`.
    pub fn any(&self, space: &Space<'_>, [sources, sinks]: [Work; 2], test: impl Fn(&Dependence) -> bool) -> bool {
        let fixed = sources.fixed();
        let binds = |found: &Dependence| !found.commutes && found.stays_within(fixed) && test(found);
        let leads = |source, sink| self.between(space, [source, sink]).iter().any(binds);
        self.polyhedra.nest.ordered.is_some()
            || space.members(sources).iter().any(|&source| space.members(sinks).iter().any(|&sink| leads(source, sink)))
    }

    /// Whether `work` may be walked along a coordinate: no dependence inside it runs backwards there.
    pub fn allow_walk(&self, space: &Space<'_>, work: Work, coordinate: usize) -> bool {
        space.walks_in_order(work, coordinate)
            || !self.any(space, [work; 2], |found| matches!(found.directions[coordinate], Direction::Back(_)))
    }

    /// Whether a whole schedule breaks a dependence. This uses neither directions nor terms.
    pub fn is_broken_by(&self, maps: &[&Map], schedule: &Schedule<'i>) -> Option<bool> {
        let nest = self.polyhedra.nest;
        let mut pairs = Vec::new();
        for [source, sink] in maps.iter().flat_map(|&source| maps.iter().map(move |&sink| [source, sink])) {
            let (from, to) = (instance(nest, source.statement, 'i'), instance(nest, sink.statement, 'j'));
            let binding = self.conflicts([source, sink]).into_iter().filter(|(found, _)| !found.commutes);
            pairs.extend(binding.map(|(_, constraints)| format!("{from} -> {to} : {constraints}")));
        }
        let pairs = self.polyhedra.isl.relation(&self.polyhedra.text(pairs));
        pairs.runs_backwards_under(&schedule.times())
    }

    fn find(&self, maps @ [source, sink]: [&Map; 2]) -> Vec<Dependence> {
        let nest = self.polyhedra.nest;
        let depth = source.axes.len().min(sink.axes.len());
        let names = [(source, 'i'), (sink, 'j')]
            .map(|(map, letter)| counters(nest, nest.statements[map.statement].scope, letter));
        let distance =
            |at: usize| format!("{} - {}", affine(&sink.axes[at].value, 'j'), affine(&source.axes[at].value, 'i'));
        let point = join((0..depth).map(|at| format!("d{at}")).chain(names).filter(|name| !name.is_empty()), ", ");
        let distances = all((0..depth).map(|at| format!("d{at} = {}", distance(at))));
        let mut found = Vec::new();
        for (conflict, constraints) in self.conflicts(maps) {
            let pairs = self.polyhedra.text([format!("[{point}] : {distances} and {constraints}")]);
            let directions = split(&self.polyhedra.isl.set(&pairs), 0, depth);
            found.extend(directions.into_iter().map(|directions| Dependence { directions, ..conflict }));
        }
        found
    }

    /// For each pair of touches that may meet, the constraints on an earlier instance `i` and a later one `j`.
    fn conflicts(&self, [source, sink]: [&Map; 2]) -> Vec<(Dependence, String)> {
        let nest = self.polyhedra.nest;
        let loops = nest.loops_of(source.statement).iter().zip(nest.loops_of(sink.statement));
        let shared: Vec<usize> = loops.take_while(|(a, b)| a == b).map(|(&level, _)| level).collect();
        let same = |levels: &[usize]| all(levels.iter().map(|level| format!("i{level} = j{level}")));
        let carried =
            shared.iter().enumerate().map(|(at, level)| format!("({} and i{level} < j{level})", same(&shared[..at])));
        let before =
            join(carried.chain((source.statement < sink.statement).then(|| format!("({})", same(&shared)))), " or ");
        if before.is_empty() {
            return Vec::new();
        }
        let domain = |map: &Map, letter| {
            all(bounds(nest, map.statement).iter().flatten().map(|bound| format!("{} >= 0", affine(bound, letter))))
        };
        let pairs = format!("{} and {} and ({before})", domain(source, 'i'), domain(sink, 'j'));

        let meet = |a: &Touch, b: &Touch| match a.place {
            Place::Array(_) => overlap([(&a.subscripts, a.span), (&b.subscripts, b.span)], ['i', 'j']),
            Place::Cell(cell) => match &self.touches.scalars[&cell] {
                scalar if scalar.final_only => all(shared.iter().map(|&level| {
                    let test = &nest.levels[level].test;
                    format!("{} + {} < 0", affine(test, 'j'), affine(&test.slope(level), 'j'))
                })),
                scalar => same(nest.path(scalar.home.filter(|_| source.expanded && sink.expanded))),
            },
        };
        let mut found = Vec::new();
        for (first, a) in self.touches.of[source.statement].iter().enumerate() {
            for (second, b) in self.touches.of[sink.statement].iter().enumerate() {
                if a.place == b.place && (a.writes() || b.writes()) {
                    let commutes = a.commutes && std::ptr::eq(a, b);
                    let conflict = Dependence { touches: [first, second], commutes, directions: SmallVec::new() };
                    found.push((conflict, format!("{} and {pairs}", meet(a, b))));
                }
            }
        }
        found
    }
}

/// The constraints under which two references, each with subscripts and a span, share a byte.
pub fn overlap(references: [(&[Polynomial], i64); 2], letters: [char; 2]) -> String {
    let [(a, a_span), (b, b_span)] = references;
    all(a.iter().zip(b).enumerate().map(|(dimension, (x, y))| {
        let gap = format!("{} - {}", affine(y, letters[1]), affine(x, letters[0]));
        let is_point = dimension + 1 < a.len() || (a_span, b_span) == (1, 1);
        if is_point { format!("{gap} = 0") } else { format!("{} < {gap} < {a_span}", -b_span) }
    }))
}

/// The directions that occur in dimensions `at..depth` of a set whose first dimensions are distances.
fn split(pairs: &Set<'_>, at: usize, depth: usize) -> Vec<SmallVec<[Direction; MAX_DEPTH]>> {
    let occurs = |set: &Set<'_>| set.is_empty() != Some(true);
    if !occurs(pairs) {
        return Vec::new();
    } else if at == depth {
        return vec![SmallVec::new()];
    }
    let beyond = |reach: i32| pairs.clone().at_most(at, -reach - 1);
    let parts = [beyond(0), pairs.clone().at_least(at, 0).at_most(at, 0), pairs.clone().at_least(at, 1)];
    let [back, level, forward] = parts.map(|part| split(&part, at + 1, depth));
    let is_near = !back.is_empty() && !occurs(&beyond(MAX_REACH));
    let reach = (1..=MAX_REACH).find(|&reach| is_near && !occurs(&beyond(reach)));
    let labelled = [(Direction::Back(reach), back), (Direction::Level, level), (Direction::Forward, forward)];
    let prefixed = labelled.into_iter().flat_map(|(direction, tails)| {
        tails.into_iter().map(move |tail| std::iter::once(direction).chain(tail).collect())
    });
    prefixed.collect()
}

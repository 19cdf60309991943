//! Which instances must keep their order.
//!
//! The directions in which dependences point are found once for each pair of placed statements. The tests on
//! single terms only read those. The final check, in [`verify`](super::super::codegen::verify), uses none of this.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::directions::{Direction, Directions, directions};
use super::placement::Map;
use super::tile::{MAX_LANES, Mask, PlacedId, StatementTable, Tile};
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::model::{Access, MAX_DEPTH, Nest, Storage};
use crate::poly::inequalities::{System, equation, negated};

/// Some pairs of instances that access one location, at least one of them writing.
pub struct Dependence {
    /// Which accesses of the two statements meet.
    pub accesses: [usize; 2],
    /// Both are the same commuting update, so it binds no schedule, but still ties iterations together.
    pub commutes: bool,
    /// For each coordinate that both statements have.
    pub directions: Directions,
}

impl Dependence {
    /// Whether both instances can lie in one block that has these coordinates fixed.
    pub fn stays_within(&self, fixed: Mask) -> bool {
        self.directions.iter().enumerate().all(|(at, &direction)| fixed >> at & 1 == 0 || direction == Direction::Level)
    }
}

/// The pairs of an earlier and a later instance that access one location. The later one's counters are
/// [`Dependences::later`].
struct Conflict {
    accesses: [usize; 2],
    commutes: bool,
    /// The forms that are not negative where the accesses meet.
    meeting: Vec<Polynomial>,
}

pub struct Dependences<'a> {
    nest: &'a Nest,
    known: RefCell<FxHashMap<[PlacedId; 2], Rc<[Dependence]>>>,
    /// The systems that have been solved, for the budget.
    pub steps: Cell<usize>,
}

impl<'a> Dependences<'a> {
    pub fn new(nest: &'a Nest) -> Self {
        Self { nest, known: RefCell::default(), steps: Cell::new(0) }
    }

    pub fn between(&self, table: &StatementTable<'_>, pair: [PlacedId; 2]) -> Rc<[Dependence]> {
        let find = || self.find(pair.map(|id| &table.placed[id].map)).into();
        self.known.borrow_mut().entry(pair).or_insert_with(find).clone()
    }

    /// Whether some dependence that binds schedules runs from one of `sources` to one of `sinks`, and passes `test`.
    pub fn any(
        &self,
        table: &StatementTable<'_>,
        [sources, sinks]: [Tile; 2],
        test: impl Fn(&Dependence) -> bool,
    ) -> bool {
        let fixed = sources.fixed();
        let binds = |found: &Dependence| !found.commutes && found.stays_within(fixed) && test(found);
        let leads = |source, sink| self.between(table, [source, sink]).iter().any(binds);
        self.nest.ordered.is_some()
            || table.members(sources).iter().any(|&source| table.members(sinks).iter().any(|&sink| leads(source, sink)))
    }

    /// Whether `tile` may be walked along a coordinate: no dependence inside it runs backwards there.
    pub fn allow_walk(&self, table: &StatementTable<'_>, tile: Tile, coordinate: usize) -> bool {
        table.walks_in_order(tile, coordinate)
            || !self.any(table, [tile; 2], |found| matches!(found.directions[coordinate], Direction::Back(_)))
    }

    /// Whether any two instances of one block of `tile` that meet pass `test`, even if their updates commute.
    pub fn any_meeting(&self, table: &StatementTable<'_>, tile: Tile, test: impl Fn(&[Direction]) -> bool) -> bool {
        let passes = |found: &Dependence| found.stays_within(tile.fixed()) && test(&found.directions);
        let (members, meet) =
            (table.members(tile), |source, sink| self.between(table, [source, sink]).iter().any(passes));
        self.nest.ordered.is_some() || members.iter().any(|&source| members.iter().any(|&sink| meet(source, sink)))
    }

    /// Whether a block of `tile` may write an element that its steady iterations get by a read.
    ///
    /// Along a coordinate in which the block is no larger than a register tile, such an iteration keeps its bounds at
    /// every value in the block, and so at the writer's.
    pub fn may_overwrite(&self, table: &StatementTable<'_>, tile: Tile, read: usize) -> bool {
        let (Some(reader), access) = (table.reader(tile, read), table.reads[read].access) else { return true };
        let is_near = |at: usize| (1..=MAX_LANES).contains(&tile.block[at]);
        let readers = |form: &Polynomial| form.substitute(|at| Some(Polynomial::counter(MAX_DEPTH + at)));
        let mixed = |form: &Polynomial| {
            form.substitute(|at| Some(Polynomial::counter(at + if is_near(at) { 0 } else { MAX_DEPTH })))
        };
        let same = (0..MAX_DEPTH)
            .filter(|&at| tile.block[at] == 1)
            .flat_map(|at| equation(Polynomial::counter(at).plus(-1, &Polynomial::counter(MAX_DEPTH + at))));
        let bounds = reader.bounds.iter().flat_map(|bound| [readers(bound), mixed(bound)]);
        let known = System::default().with(&Vec::from_iter(same.chain(bounds).flatten()));
        let subscripts = access.subscripts.iter().map(|subscript| readers(&reader.in_coordinates(subscript)?));
        subscripts
            .collect::<Option<Vec<_>>>()
            .is_none_or(|subscripts| is_written(table, tile, access, &subscripts, &known))
    }

    /// The coordinates of a jammed loop's copies and then its own, if the copies may each have a loop of their own.
    pub fn unjammed_order(
        &self,
        table: &StatementTable<'_>,
        mut tile: Tile,
        coordinate: usize,
        body: Tile,
    ) -> Option<Vec<usize>> {
        let is_copied = |&at: &usize| body.block[at] > 1 && !body.has_lanes(at);
        let order: Vec<_> = (0..MAX_DEPTH).filter(is_copied).chain([coordinate]).collect();
        for &at in &order {
            if !self.allow_walk(table, tile, at) {
                return None;
            }
            tile = tile.with_block(at, 1);
        }
        // A buffer that holds one block of the body would be overwritten by the next.
        let splits = |(_, home)| order.iter().any(|&at| at >= home) && order.iter().any(|&at| at < home);
        (!table.private_slots(tile).any(splits)).then_some(order)
    }

    pub(super) fn find(&self, maps @ [source, sink]: [&Map; 2]) -> Vec<Dependence> {
        // The distances along the coordinates are counters too, after those of the two instances.
        let first = 2 * self.nest.loops.len();
        let distances = first..first + source.axes.len().min(sink.axes.len());
        let definitions = distances.clone().zip(source.axes.iter().zip(&sink.axes)).flat_map(|(own, (from, to))| {
            equation(self.later(&to.value).and_then(|to| to.plus(-1, &from.value)?.plus(-1, &Polynomial::counter(own))))
        });
        let pairs = System::default().with(&self.domains(maps)).with(&Vec::from_iter(definitions.flatten()));
        let (orders, mut found) = (self.orders(maps), Vec::new());
        for Conflict { accesses, commutes, meeting } in self.conflicts(maps) {
            let meetings = pairs.with(&meeting);
            for order in &orders {
                self.steps.set(self.steps.get() + 1);
                let shadow = meetings.with(order).without(|own| !matches!(own, Variable::Counter(at) if at >= first));
                let directions = directions(shadow, distances.clone()).into_iter();
                found.extend(directions.map(|directions| Dependence { accesses, commutes, directions }));
            }
        }
        found
    }

    /// A form in the counters of the later of two instances.
    fn later(&self, form: &Polynomial) -> Option<Polynomial> {
        form.substitute(|level| Some(Polynomial::counter(self.nest.loops.len() + level)))
    }

    /// The forms that are not negative where both instances exist.
    fn domains(&self, maps: [&Map; 2]) -> Vec<Polynomial> {
        let [source, sink] = maps.map(|map| &self.nest.statements[map.statement].domain);
        source.iter().cloned().chain(sink.iter().filter_map(|bound| self.later(bound))).collect()
    }

    /// The levels that are around both statements.
    fn shared(&self, maps: [&Map; 2]) -> &'a [usize] {
        let [source, sink] = maps.map(|map| self.nest.loops_of(map.statement));
        &source[..source.iter().zip(sink).take_while(|(a, b)| a == b).count()]
    }

    /// How far the later instance is ahead in a loop.
    fn lead(&self, level: usize) -> Option<Polynomial> {
        self.later(&Polynomial::counter(level))?.plus(-1, &Polynomial::counter(level))
    }

    fn same_iteration(&self, levels: &[usize]) -> Vec<Polynomial> {
        levels.iter().flat_map(|&level| equation(self.lead(level))).flatten().collect()
    }

    /// The ways in which the program can run an instance of the first statement before one of the second.
    fn orders(&self, maps @ [source, sink]: [&Map; 2]) -> Vec<Vec<Polynomial>> {
        let shared = self.shared(maps);
        let carried = (0..shared.len()).map(|at| {
            let ahead = self.lead(shared[at]).and_then(|lead| lead.offset(-1));
            self.same_iteration(&shared[..at]).into_iter().chain(ahead).collect()
        });
        carried.chain((source.statement < sink.statement).then(|| self.same_iteration(shared))).collect()
    }

    fn conflicts(&self, maps @ [source, sink]: [&Map; 2]) -> Vec<Conflict> {
        let meeting = |a: &Access, b: &Access| match a.storage {
            Storage::Array(_) => {
                let mut forms = overlap([(&a.subscripts, a.span), (&b.subscripts, b.span)], |form| self.later(form));
                forms.extend(
                    a.conditions.iter().cloned().chain(b.conditions.iter().filter_map(|form| self.later(form))),
                );
                forms
            }
            Storage::Slot(slot) => match &self.nest.scalars[&slot] {
                scalar if scalar.final_only => {
                    let is_last = |&level: &usize| {
                        let test = &self.nest.loops[level].test;
                        self.later(&negated(&test.plus(1, &test.slope(level))?)?)
                    };
                    self.shared(maps).iter().filter_map(is_last).collect()
                }
                scalar => {
                    let home = self.nest.loops.path(scalar.home.filter(|_| source.expanded && sink.expanded));
                    let element = overlap([(&a.subscripts, a.span), (&b.subscripts, b.span)], |form| self.later(form));
                    [self.same_iteration(home), element].concat()
                }
            },
        };
        let mut found = Vec::new();
        for (first, a) in self.nest.statements[source.statement].accesses.iter().enumerate() {
            for (second, b) in self.nest.statements[sink.statement].accesses.iter().enumerate() {
                if a.storage == b.storage && (a.writes() || b.writes()) {
                    let commutes = a.commutes && std::ptr::eq(a, b);
                    found.push(Conflict { accesses: [first, second], commutes, meeting: meeting(a, b) });
                }
            }
        }
        found.retain(|conflict| !System::default().with(&conflict.meeting).is_empty());
        found
    }
}

/// The forms that are not negative where two references, each with subscripts and a span, share a byte.
/// `rename` gives the second its own counters.
pub fn overlap(
    [(a, a_span), (b, b_span)]: [(&[Polynomial], i64); 2],
    rename: impl Fn(&Polynomial) -> Option<Polynomial>,
) -> Vec<Polynomial> {
    let sides = a.iter().zip(b).enumerate().filter_map(|(dimension, (x, y))| {
        let gap = rename(y)?.plus(-1, x)?;
        let [behind, ahead] = if dimension + 1 < a.len() { [0, 0] } else { [b_span - 1, a_span - 1] };
        Some([gap.offset(behind)?, gap.scaled(-1)?.offset(ahead)?])
    });
    sides.flatten().filter(Polynomial::is_affine).collect()
}

/// Whether an instance of `tile`, at coordinates of which `known` holds, may write what `read` gets at `subscripts`.
pub fn is_written(
    table: &StatementTable<'_>,
    tile: Tile,
    read: &Access,
    subscripts: &[Polynomial],
    known: &System,
) -> bool {
    table.statements(tile).any(|writer| {
        let accesses = table.nest.statements[writer.map.statement].accesses.iter();
        accesses.filter(|write| write.writes() && write.storage == read.storage).any(|write| {
            let meeting =
                overlap([(subscripts, read.span), (&write.subscripts, write.span)], |form| writer.in_coordinates(form));
            !known.with(&meeting).with(&writer.domain().unwrap_or_default()).is_empty()
        })
    })
}

//! From a chosen term to the loops that visit its instances.
//!
//! Each `for` narrows the *window* of one coordinate. For `(for 0 0 4 (for 1 0 1 (copies 0 4 S)))` on `0 <= j < i < n`:
//!
//! ```text
//! for t in 0 ..= (n - 1) / 4             i is in 4t ..= 4t + 3
//!   for j in 0 ..= min(4t + 2, n - 2)    the shadow of the domain on t and j
//!     if 4t > j { S(4t, j) }             what the loops have not shown is tested
//!     ...
//!     if 4t + 3 < n { S(4t + 3, j) }
//! ```
//!
//! The windows of a loop's iterations partition the window around it, a shadow never lacks a point, and an instance
//! is tested for each bound that is not proved. So each instance runs once, however little can be proved.

mod cursor;
mod guards;
mod lanes;
mod panels;
mod peel;

use std::collections::BTreeMap;

use egg::Id;

use super::bounds::{Bounds, Clause, LOWER, UPPER};
use super::code::{Clock, Code, Finishing, ForLoop, GuardTest, Instance, Pace};
use super::memory::Memory;
use super::registers::Allocator;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::model::Guard;
use crate::families::loops::schedule::{Dependences, Hardware, LoopKind, Placed, Schedule, ScheduleNode, Tile};
use crate::poly::inequalities::{System, irredundant};
use cursor::{Cursor, Walk};

/// `Counter(d)` is coordinate `d` below `MAX_DEPTH`, and from there on the counter of a new loop.
pub struct Scanner<'a> {
    schedule: &'a Schedule<'a>,
    dependences: &'a Dependences<'a>,
    hardware: &'a Hardware,
    memory: &'a Memory,
    /// `None` unless the run-time test tells arrays apart, without which nothing is known of memory.
    allocator: Option<Allocator<'a>>,
}

/// An instance, after the tests of its bounds and of its guards.
type Tested = (Vec<Polynomial>, Vec<GuardTest>, Instance);

type Body<'b, 'a> = &'b dyn Fn(&Scanner<'a>, &Cursor) -> Option<Code>;

impl<'a> Scanner<'a> {
    /// `None` if a number grows too large.
    pub fn scan(
        analyses: &'a FunctionAnalyses<'a>,
        schedule: &'a Schedule<'a>,
        dependences: &'a Dependences<'a>,
        hardware: &'a Hardware,
        memory: &'a Memory,
    ) -> Option<Code> {
        let table = schedule.table;
        let allocator = (!schedule.keeps_order()).then(|| Allocator::new(analyses, table.nest));
        let (scanner, mut cursor) = (Self { schedule, dependences, hardware, memory, allocator }, Cursor::default());
        // The run-time test has shown that each statement has an instance, if it is switched on.
        for statement in table.nest.scheduled() {
            let extent = System::default().with(&table.nest.statements[statement].extent());
            cursor.known = cursor.known.with(&extent.without(|own| matches!(own, Variable::Counter(_))).forms());
        }
        scanner.term(schedule.code, &cursor)
    }

    fn term(&self, class: Id, cursor: &Cursor) -> Option<Code> {
        let (table, tile) = (self.schedule.table, self.schedule.tile(class));
        match self.schedule.node(class) {
            ScheduleNode::Statement => Some(match self.instance(table.statements(tile).next()?, cursor)? {
                Some((tests, guards, instance)) => {
                    Code::guarded(tests, guards, Code::Instance(instance), Code::NOTHING)
                }
                None => Code::NOTHING,
            }),
            ScheduleNode::Steady(body)
            | ScheduleNode::Held(body)
            | ScheduleNode::Packed(_, body)
            | ScheduleNode::Nest(body) => self.term(body, cursor),
            ScheduleNode::Pack(read, code) => self.pack(class, read, code, cursor),
            ScheduleNode::Seq(first, second) => {
                let part = |place, class| {
                    Some(Code::at(Clock::Sequence, Polynomial::constant(place), self.term(class, cursor)?))
                };
                Some(Code::sequence([part(0, first)?, part(1, second)?]))
            }
            ScheduleNode::Loop { coordinate, body, .. } if cursor.settled >> coordinate & 1 == 1 => {
                self.term(body, cursor)
            }
            ScheduleNode::Loop { coordinate, body, kind: LoopKind::Vector, .. } => {
                self.vector(Walk::new(tile, coordinate, 1), body, cursor)
            }
            ScheduleNode::Loop { coordinate, step, body, kind, .. } => {
                let (copies, pace) = match kind {
                    LoopKind::Copies if !cursor.is_rolled => (table.trips(tile, coordinate)?, Pace::InOrder),
                    LoopKind::Threads => (0, Pace::Threads),
                    LoopKind::Wavefront => (0, Pace::Wavefront),
                    _ => (1, Pace::InOrder),
                };
                let walk = Walk { tile, coordinate, step, copies, pace };
                self.unswitch(tile, cursor, &|scanner, cursor| match scanner.schedule.tile(body).steady {
                    true => scanner.peel(walk, body, cursor),
                    false => scanner.repeat(walk, body, &[], cursor),
                })
            }
        }
    }

    /// The inner `None` is for a statement that has no instance here.
    fn instance(&self, placed: &Placed, cursor: &Cursor) -> Option<Option<Tested>> {
        let here = |form: &Polynomial| cursor.here(form);
        let bounds: Vec<_> = placed.domain()?.iter().map(here).collect::<Option<_>>()?;
        let known = cursor.known.with(&bounds);
        if known.is_empty() {
            return Some(None);
        }
        let is_shown = |form: &Polynomial| here(form).is_some_and(|form| known.implies(&form));
        let (statement, scalars) = (placed.map.statement, &self.schedule.table.nest.scalars);
        let buffers = self.memory.buffers.iter().filter(|(slot, _)| scalars[slot].statements.contains(&statement));
        let instance = Instance {
            statement,
            counters: placed.counters.iter().map(|(_, counter)| here(counter)).collect::<Option<_>>()?,
            in_interior: !placed.interior.is_empty() && placed.interior.iter().all(is_shown),
            buffer_indices: buffers
                .map(|(&slot, buffer)| Some((slot, cursor.buffer_index(buffer)?)))
                .collect::<Option<_>>()?,
            panels: self.panels(placed, &known, cursor)?,
            registers: BTreeMap::new(),
            lanes: None,
        };
        let test = |&guard: &Guard| GuardTest { guard, index: instance.buffer_indices.get(&guard.slot).cloned() };
        let guards = self.schedule.table.guards(placed).iter().map(test).filter(|test| !cursor.passed.contains(test));
        let guards = guards.collect();
        Some(Some((irredundant(&cursor.known, bounds), guards, instance)))
    }

    /// The iterations of a loop around the term `body` that satisfy `limits`.
    fn repeat(&self, walk: Walk, body: Id, limits: &[Clause], cursor: &Cursor) -> Option<Code> {
        let holds = cursor.holds || self.schedule.tile(body).held && !cursor.is_rolled;
        self.walk(walk, limits, &Cursor { holds, ..cursor.clone() }, &|scanner, inside| scanner.term(body, inside))
    }

    fn walk(&self, walk: Walk, limits: &[Clause], cursor: &Cursor, body: Body<'_, 'a>) -> Option<Code> {
        let (counter, window) = (cursor.next_counter(), cursor.limits(walk)?);
        let clock = Clock::Walk { coordinate: walk.coordinate, step: walk.step };
        let clauses = [&window[..], limits].concat();
        let shadows = self.shadows(walk, &clauses, cursor)?;
        if shadows.is_empty() {
            return Some(Code::NOTHING);
        }
        let bounds = Bounds::new(counter, &cursor.known, &clauses, &shadows)?;
        let start = bounds.start_of_at_most(walk.copies, &cursor.known, window.first().map(|lower| &lower[0]));
        if let Some(start) = start.filter(|_| limits.iter().all(|clause| clause.len() == 1)) {
            let copy = |offset: i64| {
                let value = start.offset(offset)?;
                let tests: Vec<_> = bounds.forms.iter().map(|form| form.at(counter, &value)).collect::<Option<_>>()?;
                let tests = irredundant(&cursor.known, tests);
                let body = body(self, &cursor.enter(walk, &value, &tests)?)?;
                Some(Code::choice(tests, Code::at(clock, value, body), Code::NOTHING))
            };
            return Some(Code::sequence((0..walk.copies).map(copy).collect::<Option<Vec<_>>>()?));
        }

        let inside = cursor.enter(walk, &Polynomial::counter(counter), &bounds.forms)?;
        let (body, first, last) = (body(self, &inside)?, bounds.end(LOWER)?, bounds.end(UPPER)?);
        let left_to_llvm = match cursor.finishing {
            _ if body.has_lanes() => Finishing::Nothing,
            finishing if self.is_minor(walk.tile) => finishing.min(Finishing::Vectorize),
            finishing => finishing,
        };
        let body = Code::at(clock, Polynomial::counter(counter), body);
        let own = ForLoop {
            counter,
            first,
            last,
            body,
            resident: Vec::new(),
            is_parallel: false,
            left_to_llvm,
            pace: walk.pace,
        };
        let code = match &self.allocator {
            _ if own.body.is_nothing() => Code::NOTHING,
            Some(allocator) if cursor.finishing > Finishing::Nothing && walk.pace == Pace::InOrder => {
                allocator.improve(own, &inside.known, cursor.holds)
            }
            _ => Code::For(Box::new(own)),
        };
        Some(Code::choice(bounds.tests(), code, Code::NOTHING))
    }

    /// Whether other statements have more loops around them, and so take nearly all the time.
    fn is_minor(&self, tile: Tile) -> bool {
        let table = self.schedule.table;
        let depth = |tile| table.deepest(tile).next().map(|placed| table.nest.loops_of(placed.map.statement).len());
        depth(tile) < depth(self.schedule.tile(self.schedule.code))
    }

    /// For each statement that may run in a walk, what holds of the counter where it does.
    fn shadows(&self, walk: Walk, clauses: &[Clause], cursor: &Cursor) -> Option<Vec<Vec<Polynomial>>> {
        let certain: Vec<_> = clauses.iter().filter(|clause| clause.len() == 1).flatten().cloned().collect();
        let inside = cursor.enter(walk, &Polynomial::counter(cursor.next_counter()), &certain)?;
        let statements = self.schedule.table.statements(walk.tile);
        let mut shadows: Vec<_> = statements.map(|placed| inside.shadow(placed)).collect::<Option<_>>()?;
        shadows.retain(|shadow| !inside.known.with(shadow).is_empty());
        Some(shadows)
    }
}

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

use std::collections::BTreeMap;

use egg::Id;

use super::bounds::{Bounds, Clause, LOWER, UPPER};
use super::code::{Buffers, Clock, Code, Finishing, ForLoop, GuardTest, Instance};
use super::registers::Allocator;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::model::{Guard, MAX_DEPTH};
use crate::families::loops::schedule::{Dependences, Mask, Placed, Schedule, ScheduleNode, Tile};
use crate::poly::inequalities::{System, equation, irredundant, negated};

/// `Counter(d)` is coordinate `d` below [`MAX_DEPTH`], and from there on the counter of a new loop.
pub struct Scanner<'a> {
    schedule: &'a Schedule<'a>,
    dependences: &'a Dependences<'a>,
    buffers: &'a Buffers,
    /// `None` unless the run-time test tells arrays apart, without which nothing is known of memory.
    allocator: Option<Allocator<'a>>,
}

/// The values of a coordinate that some code covers.
#[derive(Clone)]
struct Window {
    coordinate: usize,
    start: Polynomial,
    size: i64,
}

/// A place in the new code.
#[derive(Clone, Default)]
struct Cursor {
    known: System,
    /// One for each loop around it, outermost first.
    windows: Vec<Window>,
    finishing: Finishing,
    /// Innermost loops keep array elements in registers.
    holds: bool,
    /// Copies become loops.
    is_rolled: bool,
    /// Coordinates that loops further out have taken over.
    settled: Mask,
    /// The guards that are known to hold.
    passed: Vec<GuardTest>,
}

/// One walk along a coordinate.
#[derive(Clone, Copy)]
struct Walk {
    tile: Tile,
    coordinate: usize,
    step: i64,
    /// It becomes straight code if it has no more iterations than this.
    copies: i64,
}

type Body<'b, 'a> = &'b dyn Fn(&Scanner<'a>, &Cursor) -> Option<Code>;

impl<'a> Scanner<'a> {
    /// `None` if a number grows too large.
    pub fn scan(
        analyses: &'a FunctionAnalyses<'a>,
        schedule: &'a Schedule<'a>,
        dependences: &'a Dependences<'a>,
        buffers: &'a Buffers,
    ) -> Option<Code> {
        let table = schedule.table;
        let allocator = (!schedule.keeps_order()).then(|| Allocator::new(analyses, table.nest));
        let (scanner, mut cursor) = (Self { schedule, dependences, buffers, allocator }, Cursor::default());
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
            ScheduleNode::Statement => self.instance(table.statements(tile).next()?, cursor),
            ScheduleNode::Steady(body) | ScheduleNode::Held(body) | ScheduleNode::Nest(body) => self.term(body, cursor),
            ScheduleNode::Seq(first, second) => {
                let part = |place, class| {
                    Some(Code::at(Clock::Sequence, Polynomial::constant(place), self.term(class, cursor)?))
                };
                Some(Code::sequence([part(0, first)?, part(1, second)?]))
            }
            ScheduleNode::Loop { coordinate, body, .. } if cursor.settled >> coordinate & 1 == 1 => {
                self.term(body, cursor)
            }
            ScheduleNode::Loop { coordinate, step, body, unrolled, .. } => {
                let copies = table.trips(tile, coordinate).filter(|_| unrolled && !cursor.is_rolled).unwrap_or(1);
                let walk = Walk { tile, coordinate, step, copies };
                self.unswitch(tile, cursor, &|scanner, cursor| match scanner.schedule.tile(body).steady {
                    true => scanner.peel(walk, body, cursor),
                    false => scanner.repeat(walk, body, &[], cursor),
                })
            }
        }
    }

    /// Tests ahead of `code` the guards that all the instances of `tile` share.
    fn unswitch(&self, tile: Tile, cursor: &Cursor, code: Body<'_, 'a>) -> Option<Code> {
        let table = self.schedule.table;
        let is_shared = |guard: &Guard| table.statements(tile).all(|placed| table.guards(placed).contains(guard));
        let shared = table.guards(table.statements(tile).next()?).iter().copied().filter(is_shared);
        let guards = self.steady_guards(shared, tile, 0, cursor);
        let code = if guards.is_empty() { code(self, cursor)? } else { code(self, &cursor.passing(&guards))? };
        Some(Code::guarded(Vec::new(), guards, code, Code::NOTHING))
    }

    fn instance(&self, placed: &Placed, cursor: &Cursor) -> Option<Code> {
        let here = |form: &Polynomial| form.substitute(|at| Some(cursor.window(at)?.start.clone()));
        let bounds: Vec<_> = placed.domain()?.iter().map(here).collect::<Option<_>>()?;
        let known = cursor.known.with(&bounds);
        if known.is_empty() {
            return Some(Code::NOTHING);
        }
        let is_shown = |form: &Polynomial| here(form).is_some_and(|form| known.implies(&form));
        let (statement, scalars) = (placed.map.statement, &self.schedule.table.nest.scalars);
        let buffers = self.buffers.iter().filter(|(slot, _)| scalars[slot].statements.contains(&statement));
        let instance = Instance {
            statement,
            counters: placed.counters.iter().map(|(_, counter)| here(counter)).collect::<Option<_>>()?,
            in_interior: !placed.interior.is_empty() && placed.interior.iter().all(is_shown),
            buffer_indices: buffers
                .map(|(&slot, block)| Some((slot, cursor.buffer_index(block)?)))
                .collect::<Option<_>>()?,
            registers: BTreeMap::new(),
        };
        let test = |&guard: &Guard| GuardTest { guard, index: instance.buffer_indices.get(&guard.slot).cloned() };
        let guards = self.schedule.table.guards(placed).iter().map(test).filter(|test| !cursor.passed.contains(test));
        Some(Code::guarded(
            irredundant(&cursor.known, bounds),
            guards.collect(),
            Code::Instance(instance),
            Code::NOTHING,
        ))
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
        let left_to_llvm =
            if self.is_minor(walk.tile) { cursor.finishing.min(Finishing::Vectorize) } else { cursor.finishing };
        let body = Code::at(clock, Polynomial::counter(counter), body);
        let own = ForLoop { counter, first, last, body, resident: Vec::new(), is_parallel: false, left_to_llvm };
        let code = match &self.allocator {
            _ if own.body.is_nothing() => Code::NOTHING,
            Some(allocator) if cursor.finishing > Finishing::Nothing => {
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

    /// A loop in up to four parts: for blocks that never run all of the body, and for the others the
    /// iterations before, during and after which they do.
    fn peel(&self, walk: Walk, body: Id, cursor: &Cursor) -> Option<Code> {
        let (counter, window) = (cursor.next_counter(), cursor.limits(walk)?);
        let shadows = self.shadows(walk, &window, cursor)?;
        if shadows.is_empty() {
            return Some(Code::NOTHING);
        }
        let whole = Bounds::new(counter, &cursor.known, &window, &shadows)?;
        let inside = cursor.enter(walk, &Polynomial::counter(counter), &whole.forms)?;
        let (table, block) = (self.schedule.table, self.schedule.tile(body));
        let edges = table.edges(block).into_iter().map(|edge| inside.least(&edge));
        let edges = irredundant(&inside.known, edges.collect::<Option<_>>()?);
        let [full, lower, upper] =
            [0, LOWER, UPPER].map(|side| Vec::from_iter(edges.iter().filter(|edge| whole.side(edge) == side).cloned()));

        let each = |forms: &[Polynomial]| Vec::from_iter(forms.iter().map(|form| vec![form.clone()]));
        let not_all = |forms: &[Polynomial]| Some(vec![forms.iter().map(negated).collect::<Option<Clause>>()?]);
        let brief = |cursor: &Cursor| Cursor { finishing: Finishing::Nothing, is_rolled: true, ..cursor.clone() };
        // Where all the guards of a block hold, its loop needs no tests.
        let jammed = (0..MAX_DEPTH).filter(|&at| block.block[at] > 1).fold(0, |mask, at| mask | 1 << at);
        let guards = table.deepest(block).flat_map(|placed| table.guards(placed)).copied();
        let guards = self.steady_guards(guards, walk.tile, jammed, cursor);
        let (filled, mut parts) = (Cursor { known: cursor.known.with(&full), ..cursor.passing(&guards) }, Vec::new());
        if !lower.is_empty() {
            parts.push(self.repeat(walk, body, &not_all(&lower)?, &brief(&filled))?);
        }
        for part in self.around_crossing(walk, body, &inside)? {
            parts.push(self.repeat(walk, body, &[each(&lower), each(&upper), each(&part)].concat(), &filled)?);
        }
        if !upper.is_empty() {
            parts.push(self.repeat(walk, body, &[each(&lower), not_all(&upper)?].concat(), &brief(&filled))?);
        }
        let partial = match self.dependences.unjammed_order(table, walk.tile, walk.coordinate, block) {
            _ if full.is_empty() && guards.is_empty() => Code::NOTHING,
            Some(order) => self.unjammed(walk.tile, &order, body, cursor)?,
            None => self.repeat(walk, body, &[], &brief(cursor))?,
        };
        Some(Code::guarded(full, guards, Code::sequence(parts), partial))
    }

    /// What holds before, at and after the iteration in which a row meets a fixed element. One part if there is none.
    fn around_crossing(&self, walk: Walk, body: Id, inside: &Cursor) -> Option<Vec<Vec<Polynomial>>> {
        let Some(gap) = self.schedule.table.crossing(self.schedule.tile(body), walk.coordinate) else {
            return Some(vec![Vec::new()]);
        };
        let gap = inside.least(&gap)?;
        let (before, after) = (negated(&gap)?, gap.offset(-1)?);
        Some(vec![vec![before], equation(Some(gap)).into_iter().collect::<Option<_>>()?, vec![after]])
    }

    /// The tests of a guard for all the instances of a block in which only the coordinates of `varying` take several values.
    fn guard_tests(&self, guard: Guard, varying: Mask, cursor: &Cursor) -> Option<Vec<GuardTest>> {
        let Some(block) = self.buffers.get(&guard.slot) else { return Some(vec![GuardTest { guard, index: None }]) };
        let mut points = vec![cursor.clone()];
        for coordinate in (0..block.len()).filter(|&at| block[at] > 1) {
            let window = cursor.window(coordinate).filter(|own| own.size == 1 || varying >> coordinate & 1 == 1)?;
            let narrow = |(point, offset): (&Cursor, i64)| {
                let own = Window { coordinate, start: window.start.offset(offset)?, size: 1 };
                Some(Cursor { windows: [&point.windows[..], &[own]].concat(), ..point.clone() })
            };
            let offsets = points.iter().flat_map(|point| (0..window.size).map(move |offset| (point, offset)));
            points = offsets.map(narrow).collect::<Option<_>>()?;
        }
        points.iter().map(|point| Some(GuardTest { guard, index: Some(point.buffer_index(block)?) })).collect()
    }

    /// The tests, not yet made, of those `guards` that keep their values throughout `tile`.
    fn steady_guards(
        &self,
        guards: impl Iterator<Item = Guard>,
        tile: Tile,
        varying: Mask,
        cursor: &Cursor,
    ) -> Vec<GuardTest> {
        let mut tests = Vec::new();
        for guard in guards.filter(|&guard| !self.schedule.table.sets(tile, guard)) {
            for test in self.guard_tests(guard, varying, cursor).into_iter().flatten() {
                if !cursor.passed.contains(&test) && !tests.contains(&test) {
                    tests.push(test);
                }
            }
        }
        tests
    }

    fn unjammed(&self, tile: Tile, order: &[usize], body: Id, cursor: &Cursor) -> Option<Code> {
        let Some((&coordinate, rest)) = order.split_first() else { return self.term(body, cursor) };
        let settled = cursor.settled | 1 << coordinate;
        let cursor = Cursor { finishing: Finishing::Vectorize, is_rolled: true, settled, ..cursor.clone() };
        let walk = Walk { tile, coordinate, step: 1, copies: 1 };
        let inner: Body<'_, 'a> = &|scanner, inside| scanner.unjammed(tile, rest, body, inside);
        self.unswitch(tile, &cursor, &|scanner, cursor| scanner.walk(walk, &[], cursor, inner))
    }
}

impl Cursor {
    fn next_counter(&self) -> usize {
        MAX_DEPTH + self.windows.len()
    }

    /// `None` where all of the coordinate is still to be walked.
    fn window(&self, coordinate: usize) -> Option<&Window> {
        self.windows.iter().rfind(|window| window.coordinate == coordinate)
    }

    /// Inside the iteration of a walk in which its counter has `value`, and `holding` are not negative.
    fn enter(&self, walk: Walk, value: &Polynomial, holding: &[Polynomial]) -> Option<Self> {
        let window = Window { coordinate: walk.coordinate, start: value.scaled(walk.step)?, size: walk.step };
        let (windows, passed) = ([&self.windows[..], &[window]].concat(), self.passed.clone());
        Some(Self { known: self.known.with(holding), windows, passed, ..*self })
    }

    fn passing(&self, guards: &[GuardTest]) -> Self {
        Self { passed: [&self.passed[..], guards].concat(), ..self.clone() }
    }

    /// What keeps a walk's counter within the window: its lower bound, then its upper one.
    fn limits(&self, walk: Walk) -> Option<Vec<Clause>> {
        let Some(window) = self.window(walk.coordinate) else { return Some(Vec::new()) };
        let done = Polynomial::counter(self.next_counter()).plus(-1, &window.start.divided(walk.step)?)?;
        let left = done.scaled(-1)?.offset(window.size / walk.step - 1)?;
        Some(vec![vec![done], vec![left]])
    }

    /// What holds of the parameters and the counters if a statement has an instance in the windows.
    fn shadow(&self, placed: &Placed) -> Option<Vec<Polynomial>> {
        let mut forms = placed.domain()?;
        for window in (0..placed.map.axes.len()).filter_map(|at| self.window(at)) {
            let offset = Polynomial::counter(window.coordinate).plus(-1, &window.start)?;
            forms.extend([offset.scaled(-1)?.offset(window.size - 1)?, offset]);
        }
        let is_coordinate = |variable| matches!(variable, Variable::Counter(at) if at < MAX_DEPTH);
        Some(System::default().with(&forms).without(is_coordinate).forms())
    }

    /// The least value that a form in coordinates takes in the windows.
    fn least(&self, form: &Polynomial) -> Option<Polynomial> {
        form.substitute(|at| {
            let window = self.window(at)?;
            window.start.offset(if form.slope(at).as_constant()? < 0 { window.size - 1 } else { 0 })
        })
    }

    /// The place of the current instance in a buffer that holds `block`.
    fn buffer_index(&self, block: &[i64]) -> Option<Polynomial> {
        block.iter().enumerate().filter(|&(_, &size)| size > 1).try_fold(Polynomial::default(), |outer, (at, &size)| {
            let outer_window = self.windows.iter().rfind(|window| (window.coordinate, window.size) == (at, size))?;
            self.window(at)?.start.plus(-1, &outer_window.start)?.plus(size, &outer)
        })
    }
}

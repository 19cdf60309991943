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

use std::collections::{BTreeMap, BTreeSet};

use egg::Id;

use super::super::dependences::Dependences;
use super::super::inequalities::{System, equation, negated};
use super::super::nest::{Cell, Facts, MAX_DEPTH};
use super::super::placement::Placed;
use super::super::terms::Node;
use super::super::work::{Mask, WHOLE, Work};
use super::bounds::{Bounds, Clause, LOWER, UPPER, irredundant};
use super::choice::Choice;
use super::code::{Code, Finishing, Instance, Loop};
use super::registers::Allocator;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};

/// For each cell that needs a buffer, the block of its home's coordinates that the buffer holds.
pub type Buffers = BTreeMap<Cell, Vec<i64>>;

/// `Counter(d)` is coordinate `d` below [`MAX_DEPTH`], and from there on the counter of a new loop.
pub struct Scanner<'a> {
    choice: &'a Choice<'a>,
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
struct Scope {
    known: System,
    /// One for each loop around it, outermost first.
    windows: Vec<Window>,
    finishing: Finishing,
    /// Innermost loops keep their cells in registers.
    holds: bool,
    /// Copies become loops.
    is_rolled: bool,
    /// Coordinates that loops further out have taken over.
    settled: Mask,
}

/// One walk along a coordinate.
#[derive(Clone, Copy)]
struct Walk {
    work: Work,
    coordinate: usize,
    step: i64,
    /// It becomes straight code if it has no more iterations than this.
    copies: i64,
}

type Body<'b, 'a> = &'b dyn Fn(&Scanner<'a>, &Scope) -> Option<Code>;

impl<'a> Scanner<'a> {
    /// `None` if a number grows too large.
    pub fn scan(
        facts: &'a Facts<'a>,
        choice: &'a Choice<'a>,
        dependences: &'a Dependences<'a>,
        buffers: &'a Buffers,
    ) -> Option<Code> {
        let space = choice.space;
        let allocator = (!choice.keeps_order()).then(|| Allocator::new(facts, space.nest, space.touches));
        let (scanner, mut scope) = (Self { choice, dependences, buffers, allocator }, Scope::default());
        // The run-time test has shown that no loop is always empty.
        for placed in space.statements(choice.work(choice.code)) {
            scope.known = scope.known.with(&scope.shadow(placed)?);
        }
        scanner.term(choice.code, &scope)
    }

    fn term(&self, class: Id, scope: &Scope) -> Option<Code> {
        let (space, work) = (self.choice.space, self.choice.work(class));
        match self.choice.node(class) {
            Node::Statement => self.instance(space.statements(work).next()?, scope),
            Node::Steady(body) | Node::Held(body) | Node::Nest(body) => self.term(body, scope),
            Node::Seq(first, second) => Some(Code::sequence([self.term(first, scope)?, self.term(second, scope)?])),
            Node::Loop { coordinate, body, .. } if scope.settled >> coordinate & 1 == 1 => self.term(body, scope),
            Node::Loop { coordinate, step, body, unrolled, .. } => {
                let copies = space.trips(work, coordinate).filter(|_| unrolled && !scope.is_rolled).unwrap_or(1);
                let walk = Walk { work, coordinate, step, copies };
                if self.choice.work(body).steady {
                    self.peel(walk, body, scope)
                } else {
                    self.repeat(walk, body, &[], scope)
                }
            }
        }
    }

    fn instance(&self, placed: &Placed, scope: &Scope) -> Option<Code> {
        let here = |form: &Polynomial| form.substitute(|at| Some(scope.window(at)?.start.clone()));
        let bounds: Vec<_> = placed.domain()?.iter().map(here).collect::<Option<_>>()?;
        if scope.known.with(&bounds).is_empty() {
            return Some(Code::NOTHING);
        }
        let (statement, scalars) = (placed.map.statement, &self.choice.space.touches.scalars);
        let buffers = self.buffers.iter().filter(|(cell, _)| scalars[cell].statements.contains(&statement));
        let instance = Instance {
            statement,
            counters: placed.counters.iter().map(|(_, counter)| here(counter)).collect::<Option<_>>()?,
            slots: buffers.map(|(&cell, block)| Some((cell, scope.slot(block)?))).collect::<Option<_>>()?,
            registers: BTreeMap::new(),
        };
        Some(Code::choice(&irredundant(&scope.known, bounds), Code::Instance(instance), Code::NOTHING))
    }

    /// The iterations of a loop around the term `body` that satisfy `limits`.
    fn repeat(&self, walk: Walk, body: Id, limits: &[Clause], scope: &Scope) -> Option<Code> {
        let holds = scope.holds || self.choice.work(body).held && !scope.is_rolled;
        self.walk(walk, limits, &Scope { holds, ..scope.clone() }, &|scanner, inside| scanner.term(body, inside))
    }

    fn walk(&self, walk: Walk, limits: &[Clause], scope: &Scope, body: Body<'_, 'a>) -> Option<Code> {
        let (counter, window) = (scope.next_counter(), scope.limits(walk)?);
        let clauses = [&window[..], limits].concat();
        let shadows = self.shadows(walk, &clauses, scope)?;
        if shadows.is_empty() {
            return Some(Code::NOTHING);
        }
        let bounds = Bounds::new(counter, &scope.known, &clauses, &shadows)?;
        let start = bounds.start_of_at_most(walk.copies, &scope.known, window.first().map(|lower| &lower[0]));
        if let Some(start) = start.filter(|_| limits.iter().all(|clause| clause.len() == 1)) {
            let copy = |offset: i64| {
                let value = start.offset(offset)?;
                let tests: Vec<_> = bounds.forms.iter().map(|form| form.at(counter, &value)).collect::<Option<_>>()?;
                let tests = irredundant(&scope.known, tests);
                Some(Code::choice(&tests, body(self, &scope.enter(walk, &value, &tests)?)?, Code::NOTHING))
            };
            return Some(Code::sequence((0..walk.copies).map(copy).collect::<Option<Vec<_>>>()?));
        }

        let inside = scope.enter(walk, &Polynomial::counter(counter), &bounds.forms)?;
        let (body, first, last) = (body(self, &inside)?, bounds.end(LOWER)?, bounds.end(UPPER)?);
        let left_to_llvm =
            if self.is_minor(walk.work) { scope.finishing.min(Finishing::Vectorize) } else { scope.finishing };
        let own = Loop { counter, first, last, body, is_parallel: false, left_to_llvm };
        let code = match &self.allocator {
            _ if own.body.is_nothing() => Code::NOTHING,
            Some(allocator) if scope.finishing > Finishing::Nothing => {
                allocator.improve(own, &inside.known, scope.holds)
            }
            _ => Code::For(Box::new(own)),
        };
        Some(Code::choice(&bounds.tests(), code, Code::NOTHING))
    }

    /// Whether other statements have more loops around them, and so take nearly all the time.
    fn is_minor(&self, work: Work) -> bool {
        let space = self.choice.space;
        let depth = |work| space.deepest(work).next().map(|placed| space.nest.loops_of(placed.map.statement).len());
        depth(work) < depth(self.choice.work(self.choice.code))
    }

    /// For each statement that may run in a walk, what holds of the counter where it does.
    fn shadows(&self, walk: Walk, clauses: &[Clause], scope: &Scope) -> Option<Vec<Vec<Polynomial>>> {
        let certain: Vec<_> = clauses.iter().filter(|clause| clause.len() == 1).flatten().cloned().collect();
        let inside = scope.enter(walk, &Polynomial::counter(scope.next_counter()), &certain)?;
        let statements = self.choice.space.statements(walk.work);
        let mut shadows: Vec<_> = statements.map(|placed| inside.shadow(placed)).collect::<Option<_>>()?;
        shadows.retain(|shadow| !inside.known.with(shadow).is_empty());
        Some(shadows)
    }

    /// A loop in up to four parts: for blocks that never run all of the body, and for the others the
    /// iterations before, during and after which they do.
    fn peel(&self, walk: Walk, body: Id, scope: &Scope) -> Option<Code> {
        let (counter, window) = (scope.next_counter(), scope.limits(walk)?);
        let shadows = self.shadows(walk, &window, scope)?;
        if shadows.is_empty() {
            return Some(Code::NOTHING);
        }
        let whole = Bounds::new(counter, &scope.known, &window, &shadows)?;
        let inside = scope.enter(walk, &Polynomial::counter(counter), &whole.forms)?;
        let edges = self.edges(self.choice.work(body)).into_iter().map(|edge| inside.least(edge));
        let edges = irredundant(&inside.known, edges.collect::<Option<_>>()?);
        let [full, lower, upper] =
            [0, LOWER, UPPER].map(|side| Vec::from_iter(edges.iter().filter(|edge| whole.side(edge) == side).cloned()));

        let each = |forms: &[Polynomial]| Vec::from_iter(forms.iter().map(|form| vec![form.clone()]));
        let not_all = |forms: &[Polynomial]| Some(vec![forms.iter().map(negated).collect::<Option<Clause>>()?]);
        let brief = |scope: &Scope| Scope { finishing: Finishing::Nothing, is_rolled: true, ..scope.clone() };
        let (filled, mut parts) = (Scope { known: scope.known.with(&full), ..scope.clone() }, Vec::new());
        if !lower.is_empty() {
            parts.push(self.repeat(walk, body, &not_all(&lower)?, &brief(&filled))?);
        }
        for part in self.around_crossing(walk, body, &inside)? {
            parts.push(self.repeat(walk, body, &[each(&lower), each(&upper), each(&part)].concat(), &filled)?);
        }
        if !upper.is_empty() {
            parts.push(self.repeat(walk, body, &[each(&lower), not_all(&upper)?].concat(), &brief(&filled))?);
        }
        let partial = match self.unjammed_order(walk, body) {
            _ if full.is_empty() => Code::NOTHING,
            Some(order) => self.unjammed(walk.work, &order, body, scope)?,
            None => self.repeat(walk, body, &[], &brief(scope))?,
        };
        Some(Code::choice(&full, Code::sequence(parts), partial))
    }

    /// The bounds of the deepest statements that may cut through a block, or hold for only some statements.
    fn edges(&self, body: Work) -> BTreeSet<&'a Polynomial> {
        let space = self.choice.space;
        let may_cut = |bound: &&Polynomial| {
            bound.counters().all(|at| body.block[at] != WHOLE)
                && (bound.counters().any(|at| body.block[at] > 1)
                    || !space.statements(body).all(|other| other.bounds.contains(bound)))
        };
        space.deepest(body).flat_map(|placed| &placed.bounds).filter(may_cut).collect()
    }

    /// What holds before, at and after the iteration in which a row meets a fixed element. One part if there is none.
    fn around_crossing(&self, walk: Walk, body: Id, inside: &Scope) -> Option<Vec<Vec<Polynomial>>> {
        let Some(gap) = self.choice.space.crossing(self.choice.work(body), walk.coordinate) else {
            return Some(vec![Vec::new()]);
        };
        let gap = inside.least(&gap)?;
        let (before, after) = (negated(&gap)?, gap.offset(-1)?);
        Some(vec![vec![before], equation(Some(gap)).into_iter().collect::<Option<_>>()?, vec![after]])
    }

    /// The coordinates of a partial block with the loop's own last, where it can still run in vectors, if that is legal.
    fn unjammed_order(&self, walk: Walk, body: Id) -> Option<Vec<usize>> {
        let (space, block) = (self.choice.space, self.choice.work(body).block);
        let order: Vec<_> = (0..MAX_DEPTH).filter(|&at| block[at] > 1).chain([walk.coordinate]).collect();
        let mut work = walk.work;
        for &at in &order {
            self.dependences.allow_walk(space, work, at).then_some(())?;
            work = work.with_block(at, 1);
        }
        // A buffer that holds one block of the body would be overwritten by the next.
        let splits = |(_, home)| order.iter().any(|&at| at >= home) && order.iter().any(|&at| at < home);
        (!space.own_cells(work).any(splits)).then_some(order)
    }

    fn unjammed(&self, work: Work, order: &[usize], body: Id, scope: &Scope) -> Option<Code> {
        let Some((&coordinate, rest)) = order.split_first() else { return self.term(body, scope) };
        let settled = scope.settled | 1 << coordinate;
        let scope = Scope { finishing: Finishing::Vectorize, is_rolled: true, settled, ..scope.clone() };
        let walk = Walk { work, coordinate, step: 1, copies: 1 };
        self.walk(walk, &[], &scope, &|scanner, inside| scanner.unjammed(work, rest, body, inside))
    }
}

impl Scope {
    fn next_counter(&self) -> usize {
        MAX_DEPTH + self.windows.len()
    }

    /// `None` where all of the coordinate is still to be walked.
    fn window(&self, coordinate: usize) -> Option<&Window> {
        self.windows.iter().rfind(|window| window.coordinate == coordinate)
    }

    /// Inside the iteration of a walk in which its counter has `value`, and `facts` are not negative.
    fn enter(&self, walk: Walk, value: &Polynomial, facts: &[Polynomial]) -> Option<Self> {
        let window = Window { coordinate: walk.coordinate, start: value.scaled(walk.step)?, size: walk.step };
        Some(Self { known: self.known.with(facts), windows: [&self.windows[..], &[window]].concat(), ..*self })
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
    fn slot(&self, block: &[i64]) -> Option<Polynomial> {
        block.iter().enumerate().filter(|&(_, &size)| size > 1).try_fold(Polynomial::default(), |outer, (at, &size)| {
            let tile = self.windows.iter().rfind(|window| (window.coordinate, window.size) == (at, size))?;
            self.window(at)?.start.plus(-1, &tile.start)?.plus(size, &outer)
        })
    }
}

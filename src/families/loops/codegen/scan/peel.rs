//! Loops around a `steady` body, cut into the part that runs all of the body and the parts that need tests.

use egg::Id;

use super::cursor::{Cursor, Walk};
use super::{Body, Scanner};
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::codegen::bounds::{Bounds, Clause, LOWER, UPPER};
use crate::families::loops::codegen::code::{Code, Finishing};
use crate::families::loops::model::MAX_DEPTH;
use crate::families::loops::schedule::Placed;
use crate::poly::inequalities::{equation, irredundant, negated};

/// The edges of a domain that cut through a loop's body.
struct Edges {
    /// Those that do so in all iterations or in none.
    constant: Vec<Polynomial>,
    /// Those that do so at the start of the loop, and at its end.
    lower: Vec<Polynomial>,
    upper: Vec<Polynomial>,
    /// The values of the form that is zero where a row meets a fixed element.
    crossing: Option<Polynomial>,
}

impl<'a> Scanner<'a> {
    /// One version of a loop for the blocks that run all of its body in some iterations, and one for the others. If
    /// the statements of a body are rivals for a block, each has a version of the first kind.
    pub(super) fn peel(&self, walk: Walk, body: Id, cursor: &Cursor) -> Option<Code> {
        let (table, block) = (self.schedule.table, self.schedule.tile(body));
        let rivals = match block.lanes != 0 && table.has_rivals(block, walk.coordinate) {
            true => table.deepest(block).map(Some).collect(),
            false => vec![None],
        };
        // Where all the guards of a block hold, its loop needs no tests.
        let jammed = (0..MAX_DEPTH).filter(|&at| block.block[at] > 1 && at != walk.coordinate);
        let jammed = jammed.fold(0, |mask, at| mask | 1 << at);
        let guards = table.deepest(block).flat_map(|placed| table.guards(placed)).copied();
        let guards = self.steady_guards(guards, walk.tile, jammed, cursor);
        let mut versions = Vec::new();
        for only in rivals {
            let Some(edges) = self.edges(walk, body, only, cursor)? else { return Some(Code::NOTHING) };
            let filled = Cursor { known: cursor.known.with(&edges.constant), ..cursor.passing(&guards) };
            let full = self.in_parts(walk, body, &edges, &filled)?;
            if edges.constant.is_empty() && guards.is_empty() {
                return Some(full);
            }
            versions.push((edges.constant, full));
        }
        let partial = match self.dependences.unjammed_order(table, walk.tile, walk.coordinate, block) {
            Some(order) => self.unjammed(walk, &order, body, cursor)?,
            None => self.repeat(walk, body, &[], &brief(cursor))?,
        };
        Some(
            versions.into_iter().rfold(partial, |rest, (tests, full)| Code::guarded(tests, guards.clone(), full, rest)),
        )
    }

    /// The inner `None` is for a loop without iterations.
    fn edges(&self, walk: Walk, body: Id, only: Option<&Placed>, cursor: &Cursor) -> Option<Option<Edges>> {
        let (counter, window) = (cursor.next_counter(), cursor.limits(walk)?);
        let shadows = self.shadows(walk, &window, cursor)?;
        if shadows.is_empty() {
            return Some(None);
        }
        let whole = Bounds::new(counter, &cursor.known, &window, &shadows)?;
        let inside = cursor.enter(walk, &Polynomial::counter(counter), &whole.forms)?;
        let (table, block) = (self.schedule.table, self.schedule.tile(body));
        let masked = table.masked(self.hardware, block, walk.coordinate);
        let edges = table.edges(block, only, masked).into_iter().map(|edge| inside.least(&edge));
        let edges = irredundant(&inside.known, edges.collect::<Option<_>>()?);
        let [constant, lower, upper] =
            [0, LOWER, UPPER].map(|side| Vec::from_iter(edges.iter().filter(|edge| whole.side(edge) == side).cloned()));
        let crossing = table.crossing(block, walk.coordinate).and_then(|gap| inside.least(&gap));
        Some(Some(Edges { constant, lower, upper, crossing }))
    }

    /// The iterations before, during and after which the edges leave the body alone.
    fn in_parts(&self, walk: Walk, body: Id, edges: &Edges, cursor: &Cursor) -> Option<Code> {
        let Edges { lower, upper, crossing, .. } = edges;
        let each = |forms: &[Polynomial]| Vec::from_iter(forms.iter().map(|form| vec![form.clone()]));
        let not_all = |forms: &[Polynomial]| Some(vec![forms.iter().map(negated).collect::<Option<Clause>>()?]);
        let stretches = match crossing {
            Some(gap) => {
                let at = equation(Some(gap.clone())).into_iter().collect::<Option<_>>()?;
                vec![vec![negated(gap)?], at, vec![gap.offset(-1)?]]
            }
            None => vec![Vec::new()],
        };
        let mut parts = Vec::new();
        if !lower.is_empty() {
            parts.push(self.repeat(walk, body, &not_all(lower)?, &brief(cursor))?);
        }
        // The crossing has kept LLVM from vectorizing the original, whose branches may be the faster way.
        let stays_scalar = crossing.is_some() && self.hardware.has_slow_masked_stores && self.may_skip_a_store(walk);
        let finishing = if stays_scalar { cursor.finishing.min(Finishing::Unroll) } else { cursor.finishing };
        let steady = Cursor { finishing, ..cursor.clone() };
        for stretch in stretches {
            parts.push(self.repeat(walk, body, &[each(lower), each(upper), each(&stretch)].concat(), &steady)?);
        }
        if !upper.is_empty() {
            parts.push(self.repeat(walk, body, &[each(lower), not_all(upper)?].concat(), &brief(cursor))?);
        }
        Some(Code::sequence(parts))
    }

    fn may_skip_a_store(&self, walk: Walk) -> bool {
        let table = self.schedule.table;
        let statements = table.statements(walk.tile).map(|placed| &table.nest.statements[placed.map.statement]);
        statements.flat_map(|own| own.live_accesses(true)).any(|access| access.writes() && !access.is_certain(true))
    }

    /// One row of a partial register tile. Its cells stay in registers, so it is nearly as fast as a whole tile.
    fn row(&self, walk: Walk, body: Id, cursor: &Cursor) -> Option<Code> {
        let Some(edges) = self.edges(walk, body, None, cursor)? else { return Some(Code::NOTHING) };
        let (table, partial) = (self.schedule.table, self.in_parts(walk, body, &edges, cursor)?);
        let can_mask = |placed: &Placed| {
            let bytes = table.nest.statements[placed.map.statement].shortcuts(true).lane_bytes;
            bytes.is_some_and(|bytes| self.hardware.can_mask(bytes))
        };
        if edges.constant.is_empty() || table.deepest(self.schedule.tile(body)).all(can_mask) {
            return Some(partial);
        }
        // Without masks, only a row that is known to be full has vectors.
        let filled = Cursor { known: cursor.known.with(&edges.constant), ..cursor.clone() };
        let full = self.in_parts(walk, body, &edges, &filled)?;
        Some(Code::guarded(edges.constant, Vec::new(), full, partial))
    }

    /// Each copy of a partial block in a loop of its own. `order` ends with the coordinate of that loop.
    fn unjammed(&self, walk: Walk, order: &[usize], body: Id, cursor: &Cursor) -> Option<Code> {
        let Some((&coordinate, rest)) = order.split_first() else { return self.term(body, cursor) };
        let lanes = self.schedule.tile(body).lanes;
        let inner: Body<'_, 'a> = &|scanner, inside| scanner.unjammed(walk, rest, body, inside);
        let row: Body<'_, 'a> = &|scanner, cursor| scanner.row(walk, body, cursor);
        if rest.is_empty() && lanes != 0 {
            return self.unswitch(walk.tile, &Cursor { is_rolled: lanes.count_ones() > 1, ..cursor.clone() }, row);
        }
        let settled = cursor.settled | 1 << coordinate;
        let cursor = Cursor { finishing: Finishing::Vectorize, is_rolled: true, settled, ..cursor.clone() };
        let own = Walk::new(walk.tile, coordinate, 1);
        self.unswitch(walk.tile, &cursor, &|scanner, cursor| scanner.walk(own, &[], cursor, inner))
    }
}

/// For a few iterations, which are worth little code.
fn brief(cursor: &Cursor) -> Cursor {
    Cursor { finishing: Finishing::Nothing, is_rolled: true, ..cursor.clone() }
}

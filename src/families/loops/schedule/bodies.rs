//! The functions that build straight code with vectors in it. What they build is admitted as any other term is.

use egg::Id;

use super::directions::Direction;
use super::placement::Placed;
use super::reads::Motion;
use super::shapes::{Axes, lanes_of, register_tiles};
use super::terms::{Atom, Graph, Schedules};
use super::tile::{MAX_LANES, PlacedId, Tile, WHOLE};
use crate::engine::terms::Term;
use crate::families::loops::model::{MAX_DEPTH, Storage};

/// The instructions for each access from which on a statement is bound by its arithmetic.
const DENSE: usize = 4;

/// A statement, and the coordinate along which it gets its lanes.
type Member = (PlacedId, usize);

impl<'a> Schedules<'a> {
    /// `body` in each shape of register tile that is worth pricing.
    pub(super) fn jammed(&mut self, graph: &mut Graph<'a>, body: Tile, axes: Axes) -> Vec<Id> {
        let is_single = body == Tile::new(body.group, body.block) && body.block.iter().all(|&size| size <= 1);
        let are_apart = axes.rows != axes.columns && ![axes.rows, axes.columns].contains(&axes.reduction);
        let are_walked = [axes.rows, axes.columns, axes.reduction].iter().all(|&at| body.block[at] == 1);
        if !(is_single && are_apart && are_walked && self.table.is_small(body)) || self.hardware.vector_bytes == 0 {
            return Vec::new();
        }
        if let Some(known) = self.register_tiles.get(&(body, axes)) {
            return known.clone();
        }
        let member = |&id: &PlacedId| (id, lanes_of(self.table.nest, &self.table.placed[id], axes));
        let members = Vec::from_iter(self.table.members(body).iter().map(member));
        let tiles = register_tiles(&self.table, &self.hardware, body, axes);
        let terms =
            Vec::from_iter(tiles.into_iter().filter_map(|tile| self.straight(graph, tile, &members, axes.reduction)));
        self.register_tiles.insert((body, axes), terms.clone());
        terms
    }

    /// `body` with one register's worth of instances along `coordinate`, where that is more than LLVM would do.
    pub(super) fn widened(&mut self, graph: &mut Graph<'a>, body: Tile, coordinate: usize) -> Option<Id> {
        let (table, nest) = (&self.table, self.table.nest);
        if body.lanes != 0 || body.packed != 0 || body.block[coordinate] != 1 || !table.is_small(body) {
            return None;
        }
        let statement = |placed: &Placed| &nest.statements[placed.map.statement];
        let bytes = table.deepest(body).map(|placed| statement(placed).shortcuts(body.steady).lane_bytes);
        let bytes: Vec<_> = bytes.collect::<Option<_>>()?;
        let has_stride = table.deepest(body).any(|placed| {
            let mut accesses = statement(placed).live_accesses(body.steady);
            accesses.any(|access| placed.motion(nest, access, coordinate) == Motion::Strided)
        });
        // A wide store to an array nearly always lies across two lines, and takes as long as much arithmetic.
        let is_dense = |placed: &Placed| {
            let accesses = Vec::from_iter(statement(placed).live_accesses(body.steady));
            statement(placed).shortcuts(body.steady).instructions.len() >= DENSE * accesses.len()
                || !accesses.iter().any(|access| access.writes() && matches!(access.storage, Storage::Array(_)))
        };
        // LLVM does not vectorize the diagonals of a wavefront at all.
        let is_wanted = match has_stride {
            true => {
                body.steady
                    && body.block.iter().all(|&size| size <= 1)
                    && table.deepest(body).all(|placed| placed.map.is_skewed())
            }
            false => {
                self.hardware.is_wider_than_llvm
                    && table.regular(body).all(is_dense)
                    && bytes.iter().all(|&own| self.hardware.can_mask(own))
            }
        };
        let width =
            (self.hardware.vector_bytes / bytes.iter().map(|own| own.widest).max()?).min(MAX_LANES as u64) as i64;
        let trips = table.trips(body.with_block(coordinate, WHOLE), coordinate);
        // A load that overlaps a recent store only in part must wait for that to reach the cache.
        let whole = body.with_block(coordinate, WHOLE);
        let is_carried = self.dependences.any_meeting(table, whole, |all| all[coordinate] != Direction::Level);
        if !is_wanted || is_carried || width < 2 || trips.is_some_and(|trips| trips < 2 * width) {
            return None;
        }
        let members = Vec::from_iter(table.members(body).iter().map(|&id| (id, coordinate)));
        let mut term = self.straight(graph, body.with_block(coordinate, width), &members, coordinate)?;
        for (mark, _) in [("steady", body.steady), ("held", body.held)].into_iter().filter(|mark| mark.1) {
            term = graph.add(self, Term::apply(mark, &[term]))?;
        }
        Some(term)
    }

    /// The loop that takes `code` through `block`, or `code` itself if it covers that.
    pub(super) fn strips(&mut self, graph: &mut Graph<'a>, coordinate: usize, block: i64, code: Id) -> Option<Id> {
        let step = graph.data(code).tile()?.block[coordinate];
        if step == block { Some(code) } else { self.apply(graph, "for", &[coordinate as i64, block, step], code) }
    }

    /// The reads that a panel would speed up in a loop along `coordinate` around `body`.
    pub(super) fn worth_packing(&self, body: Tile, coordinate: usize) -> Vec<usize> {
        let (table, nest) = (&self.table, self.table.nest);
        let is_worth = |&read: &usize| {
            let is_reader = |placed: &&Placed| placed.map.statement == table.reads[read].statement;
            table.regular(body).find(is_reader).is_some_and(|placed| {
                let motion = |at| placed.motion(nest, table.reads[read].access, at);
                let coordinates = || 0..placed.map.axes.len();
                let has_stride = motion(coordinate) == Motion::Strided
                    || coordinates().any(|at| body.lanes >> at & 1 == 1 && motion(at) == Motion::Strided);
                has_stride && motion(coordinate) != Motion::Still && coordinates().any(|at| motion(at) == Motion::Still)
            })
        };
        let is_tile = body.lanes != 0 && body.block[coordinate] == 1;
        (0..table.reads.len()).filter(|read| is_tile && body.packed >> read & 1 == 0).filter(is_worth).collect()
    }

    /// Straight code for `tile`, in the first of a few arrangements that keeps its dependences. The loop around it
    /// walks `walked`, and what lies on an edge in that coordinate mostly feeds the rest.
    fn straight(&mut self, graph: &mut Graph<'a>, tile: Tile, members: &[Member], walked: usize) -> Option<Id> {
        let mut edges_first = members.to_vec();
        edges_first.sort_by_key(|&(id, _)| {
            let axes = &self.table.placed[id].map.axes;
            (axes[walked].level.is_some(), axes.iter().filter(|axis| axis.level.is_some()).count())
        });
        let is_common =
            |&at: &usize| members.iter().all(|&(id, lanes)| lanes != at && at < self.table.placed[id].map.axes.len());
        let common = Vec::from_iter((0..MAX_DEPTH).filter(is_common));
        let arrangements = [(&edges_first[..], &[][..]), (members, &[]), (members, &common)];
        arrangements.into_iter().find_map(|(members, outer)| {
            let parts = members.iter().map(|&member| self.in_lanes(graph, tile, member, outer));
            let parts: Vec<_> = parts.collect::<Option<_>>()?;
            let code = self.sequence(graph, parts)?;
            self.in_copies(graph, tile, outer, code)
        })
    }

    /// One statement on `tile`, but for the coordinates of `outer`.
    fn in_lanes(&mut self, graph: &mut Graph<'a>, tile: Tile, (id, lanes): Member, outer: &[usize]) -> Option<Id> {
        let own = (0..self.table.placed[id].map.axes.len()).filter(|at| *at != lanes && !outer.contains(at));
        let (own, statement) = (Vec::from_iter(own), self.statement(graph, id)?);
        let vector = self.apply(graph, "vector", &[lanes as i64, tile.block[lanes]], statement)?;
        self.in_copies(graph, tile, &own, vector)
    }

    fn in_copies(&mut self, graph: &mut Graph<'a>, tile: Tile, coordinates: &[usize], code: Id) -> Option<Id> {
        let mut copied = coordinates.iter().filter(|&&at| tile.block[at] != 1);
        copied.try_rfold(code, |code, &at| self.apply(graph, "copies", &[at as i64, tile.block[at]], code))
    }

    pub(super) fn statement(&mut self, graph: &mut Graph<'a>, id: PlacedId) -> Option<Id> {
        let atoms = [Atom::Statement(self.table.placed[id].map.statement), Atom::Map(id)];
        let [statement, map] = atoms.map(|atom| graph.add(self, Term::Atom(atom)));
        graph.add(self, Term::apply("stmt", &[statement?, map?]))
    }

    pub(super) fn sequence(&mut self, graph: &mut Graph<'a>, mut parts: Vec<Id>) -> Option<Id> {
        let last = parts.pop()?;
        parts.into_iter().try_rfold(last, |rest, part| graph.add(self, Term::apply("seq", &[part, rest])))
    }

    pub(super) fn apply(
        &mut self,
        graph: &mut Graph<'a>,
        operator: &'static str,
        numbers: &[i64],
        code: Id,
    ) -> Option<Id> {
        let numbers = numbers.iter().map(|&number| graph.add(self, Term::Int(number)));
        let operands: Vec<_> = numbers.chain([Some(code)]).collect::<Option<_>>()?;
        graph.add(self, Term::apply(operator, &operands))
    }
}

//! What a term runs: some statements, on one aligned block of the coordinate space.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::nest::{Cell, MAX_DEPTH, Nest};
use super::placement::{Map, Placed};
use super::touches::{Touch, Touches};
use crate::analysis::recurrence::polynomial::Polynomial;

/// The block size that stands for all of a coordinate.
pub const WHOLE: i64 = 0;
/// A block is small, and counts as straight code, up to this many instances along one coordinate and in all.
pub const SMALL_SIDE: i64 = 8;
pub const SMALL_BLOCK: i64 = 64;

index_vec::define_index_type! { pub struct PlacedId = u32; }
index_vec::define_index_type! { pub struct GroupId = u32; }

/// A set of coordinates, one bit each.
pub type Mask = u8;

/// All the terms of a class agree on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Work {
    pub group: GroupId,
    /// The size of the block in each coordinate.
    pub block: [i64; MAX_DEPTH],
    /// It is the body of a loop from which the iterations that run only part of it are peeled.
    pub steady: bool,
    /// It is the body of a loop that keeps its cells in registers.
    pub held: bool,
}

impl Work {
    pub fn new(group: GroupId, block: [i64; MAX_DEPTH]) -> Self {
        Self { group, block, steady: false, held: false }
    }

    pub fn is_bare(self) -> bool {
        !self.steady && !self.held
    }

    pub fn is_whole(self) -> bool {
        self.block == [WHOLE; MAX_DEPTH]
    }

    /// The coordinates in which all its instances agree.
    pub fn fixed(self) -> Mask {
        (0..MAX_DEPTH).filter(|&at| self.block[at] == 1).fold(0, |mask, at| mask | 1 << at)
    }

    pub fn with_block(mut self, coordinate: usize, size: i64) -> Self {
        self.block[coordinate] = size;
        Self::new(self.group, self.block)
    }
}

/// The placed statements and groups of one nest, each known by a number.
pub struct Space<'a> {
    pub nest: &'a Nest,
    pub touches: &'a Touches,
    pub placed: index_vec::IndexVec<PlacedId, Placed>,
    /// Each in program order.
    groups: IndexSet<Vec<PlacedId>, FxBuildHasher>,
}

impl<'a> Space<'a> {
    pub fn new(nest: &'a Nest, touches: &'a Touches) -> Self {
        Self { nest, touches, placed: Default::default(), groups: IndexSet::default() }
    }

    pub fn place(&mut self, map: Map) -> Option<PlacedId> {
        let known = self.placed.position(|placed| placed.map == map);
        known.or_else(|| Some(self.placed.push(Placed::new(self.nest, map)?)))
    }

    /// `None` if a statement is there twice.
    pub fn group(&mut self, mut members: Vec<PlacedId>) -> Option<GroupId> {
        let statement = |&id: &PlacedId| self.placed[id].map.statement;
        members.sort_by_key(statement);
        let is_set = members.windows(2).all(|pair| statement(&pair[0]) != statement(&pair[1]));
        is_set.then(|| GroupId::new(self.groups.insert_full(members).0))
    }

    pub fn members(&self, work: Work) -> &[PlacedId] {
        &self.groups[work.group.index()]
    }

    pub fn statements(&self, work: Work) -> impl DoubleEndedIterator<Item = &Placed> + Clone {
        self.members(work).iter().map(|&id| &self.placed[id])
    }

    /// The statements in the most loops, which decide what a loop around `work` mostly does.
    pub fn deepest(&self, work: Work) -> impl Iterator<Item = &Placed> + Clone {
        let depth = |placed: &Placed| self.nest.loops_of(placed.map.statement).len();
        let most = self.statements(work).map(depth).max();
        self.statements(work).filter(move |placed| Some(depth(placed)) == most)
    }

    /// Whether it is all the instances of all the statements.
    pub fn is_complete(&self, work: Work) -> bool {
        work.is_whole() && work.is_bare() && self.members(work).len() == self.nest.scheduled().count()
    }

    /// The most values that a coordinate takes in one block, if that is a constant.
    pub fn trips(&self, work: Work, coordinate: usize) -> Option<i64> {
        let first = self.statements(work).next()?;
        let is_shared =
            self.statements(work).all(|other| other.map.axes.get(coordinate) == first.map.axes.get(coordinate));
        self.side(work, first, coordinate).filter(|_| is_shared || work.block[coordinate] != WHOLE)
    }

    fn side(&self, work: Work, placed: &Placed, coordinate: usize) -> Option<i64> {
        let axis = placed.map.axes.get(coordinate)?;
        if work.block[coordinate] != WHOLE {
            return Some(work.block[coordinate]);
        }
        let level = axis.level.map(|level| &self.nest.levels[level]);
        let mut counters = axis.value.counters().chain(level.into_iter().flat_map(|level| level.lower.counters()));
        let is_fixed =
            |outer| placed.map.coordinate(outer).is_some_and(|at| work.block[..=at].iter().all(|&size| size == 1));
        counters.all(|counter| Some(counter) == axis.level || is_fixed(counter)).then_some(())?;
        level.map_or(Some(1), |level| level.constant_trips)
    }

    /// Whether it has so few instances that they could be straight code.
    pub fn is_small(&self, work: Work) -> bool {
        self.statements(work).all(|placed| {
            let side = |coordinate| self.side(work, placed, coordinate).filter(|&side| side <= SMALL_SIDE);
            (0..placed.map.axes.len()).map(side).product::<Option<i64>>().is_some_and(|count| count <= SMALL_BLOCK)
        })
    }

    /// Whether the edge of a statement's domain may cut through the block, or leave out the statement.
    pub fn is_ragged(&self, work: Work) -> bool {
        let first = self.statements(work).next().map(|placed| placed.map.is_sunk());
        let bounds = |placed: &Placed| {
            let is_outer = |bound: &&Polynomial| bound.counters().all(|at| work.block[at] != WHOLE);
            placed.bounds.iter().filter(is_outer).cloned().collect::<Vec<_>>()
        };
        work.block.iter().any(|&size| size > 1)
            || Vec::from_iter(self.statements(work).map(bounds)).windows(2).any(|pair| pair[0] != pair[1])
            || self.statements(work).any(|placed| Some(placed.map.is_sunk()) != first)
    }

    /// For a lone instance that writes along a row and reads a fixed element of the same array: a form that
    /// rises by one along `coordinate`, and is zero where the two are in the same column.
    pub fn crossing(&self, work: Work, coordinate: usize) -> Option<Polynomial> {
        let (&[id], true) = (self.members(work), work.block.iter().all(|&size| size <= 1)) else { return None };
        let (placed, touches) = (&self.placed[id], &self.touches.of[self.placed[id].map.statement]);
        placed.map.axes.iter().zip(work.block).all(|(_, size)| size == 1).then_some(())?;
        let column = |touch: &Touch| placed.in_coordinates(touch.subscripts.last()?);
        let stays = |form: &Polynomial| {
            placed.in_coordinates(form).is_some_and(|form| form.counters().all(|at| at != coordinate))
        };
        let pairs = touches.iter().flat_map(|writer| touches.iter().map(move |reader| (writer, reader)));
        let mut pairs = pairs.filter(|(writer, reader)| {
            writer.writes() && writer.place == reader.place && reader.subscripts.iter().all(stays)
        });
        pairs.find_map(|(writer, reader)| {
            let (gap, span) = (column(writer)?.plus(-1, &column(reader)?)?, writer.span);
            let slope = gap.slope(coordinate).as_constant().filter(|slope| slope.abs() == span)?;
            gap.divided(span)?.scaled(slope.signum())
        })
    }

    /// Whether the program walks `work` along this coordinate too, which needs no dependence test.
    pub fn walks_in_order(&self, work: Work, coordinate: usize) -> bool {
        let level = |placed: &Placed| placed.map.axes.get(coordinate).map(|axis| axis.level);
        let first = self.statements(work).next().map(level);
        work.block[..coordinate].iter().all(|&size| size == 1)
            && self.statements(work).all(|placed| placed.is_original && Some(level(placed)) == first)
    }

    /// Whether the program too runs all of `first` before all of `second`.
    pub fn follows_in_order(&self, first: Work, second: Work) -> bool {
        let ends = self.statements(first).next_back().zip(self.statements(second).next());
        self.statements(first).chain(self.statements(second)).all(|placed| placed.is_original)
            && ends.is_some_and(|(last, next)| {
                let shared = last.map.axes.iter().zip(&next.map.axes).take_while(|(a, b)| a == b).count();
                last.map.statement < next.map.statement && first.block[..shared].iter().all(|&size| size == 1)
            })
    }

    /// The expanded cells that only `work` touches, each with the number of coordinates of its home.
    pub fn own_cells(&self, work: Work) -> impl Iterator<Item = (Cell, usize)> {
        self.touches.scalars.iter().filter_map(move |(&cell, scalar)| {
            let find = |&statement: &usize| self.statements(work).find(|placed| placed.map.statement == statement);
            let map = &find(scalar.statements.first()?)?.map;
            let home = map.coordinate(scalar.home.filter(|_| map.expanded)?)?;
            scalar.statements.iter().all(|statement| find(statement).is_some()).then_some((cell, home + 1))
        })
    }
}

//! What a term runs: some statements, on one aligned block of the coordinate space.

use std::collections::BTreeSet;

use index_vec::IndexVec;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::hardware::Hardware;
use super::placement::{Map, Placed};
use super::reads::{Motion, Read, Reads};
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::model::{Access, Guard, LaneBytes, MAX_DEPTH, Nest, ScalarSlot};
use crate::poly::inequalities::System;

/// The block size that stands for all of a coordinate.
pub const WHOLE: i64 = 0;
/// A block is small, and counts as straight code, up to this many instances along one coordinate and in all.
pub const SMALL_SIDE: i64 = 8;
pub const SMALL_BLOCK: i64 = 64;
/// The lanes of a vector count as one instance, up to this many.
pub const MAX_LANES: i64 = 64;

index_vec::define_index_type! { pub struct PlacedId = u32; }
index_vec::define_index_type! { pub struct GroupId = u32; }

/// A set of coordinates, one bit each.
pub type Mask = u16;

/// Some statements, on a block of some size. All the terms of a class agree on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    pub group: GroupId,
    /// The size of the block in each coordinate.
    pub block: [i64; MAX_DEPTH],
    /// It is the body of a loop from which the iterations that run only part of it are peeled.
    pub steady: bool,
    /// It is the body of a loop that keeps array elements in registers.
    pub held: bool,
    /// If it is small, the coordinates that run across the lanes of its vectors.
    pub lanes: Mask,
    /// The reads that go to a panel, which some `pack` around it must fill.
    pub packed: Reads,
    /// It is a `wavefront` along this coordinate.
    pub front: Option<u8>,
}

impl Tile {
    pub fn new(group: GroupId, block: [i64; MAX_DEPTH]) -> Self {
        Self { group, block, steady: false, held: false, lanes: 0, packed: 0, front: None }
    }

    pub fn is_bare(self) -> bool {
        !self.steady && !self.held && self.front.is_none()
    }

    pub fn has_lanes(self, coordinate: usize) -> bool {
        self.lanes >> coordinate & 1 == 1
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
        Self { lanes: self.lanes & !(1 << coordinate), packed: self.packed, ..Self::new(self.group, self.block) }
    }
}

/// The placed statements and groups of one nest, each known by a number.
pub struct StatementTable<'a> {
    pub nest: &'a Nest,
    pub placed: IndexVec<PlacedId, Placed>,
    pub reads: Vec<Read<'a>>,
    /// Each in program order.
    groups: IndexSet<Vec<PlacedId>, FxBuildHasher>,
}

impl<'a> StatementTable<'a> {
    pub fn new(nest: &'a Nest) -> Self {
        Self { nest, placed: IndexVec::new(), reads: Read::all(nest), groups: IndexSet::default() }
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

    pub fn members(&self, tile: Tile) -> &[PlacedId] {
        &self.groups[tile.group.index()]
    }

    pub fn statements(&self, tile: Tile) -> impl DoubleEndedIterator<Item = &Placed> + Clone {
        self.members(tile).iter().map(|&id| &self.placed[id])
    }

    /// The statements in the most loops, which decide what a loop around `tile` mostly does.
    pub fn deepest(&self, tile: Tile) -> impl Iterator<Item = &Placed> + Clone {
        let depth = |placed: &Placed| self.nest.loops_of(placed.map.statement).len();
        let most = self.statements(tile).map(depth).max();
        self.statements(tile).filter(move |placed| Some(depth(placed)) == most)
    }

    /// The statements that run in all the steady iterations of a loop around `tile`, and not only on an edge.
    pub fn regular(&self, tile: Tile) -> impl Iterator<Item = &Placed> + Clone {
        let deepest = self.deepest(tile);
        let is_deepest = move |placed: &Placed| deepest.clone().any(|other| std::ptr::eq(other, placed));
        self.statements(tile).filter(move |placed| !placed.map.is_sunk() || is_deepest(placed))
    }

    /// Whether it is all the instances of all the statements.
    pub fn is_complete(&self, tile: Tile) -> bool {
        tile.is_whole()
            && tile.is_bare()
            && tile.packed == 0
            && self.members(tile).len() == self.nest.scheduled().count()
    }

    /// The most values that a coordinate takes in one block, if that is a constant.
    pub fn trips(&self, tile: Tile, coordinate: usize) -> Option<i64> {
        let first = self.statements(tile).next()?;
        let is_shared =
            self.statements(tile).all(|other| other.map.axes.get(coordinate) == first.map.axes.get(coordinate));
        self.side(tile, first, coordinate).filter(|_| is_shared || tile.block[coordinate] != WHOLE)
    }

    pub fn side(&self, tile: Tile, placed: &Placed, coordinate: usize) -> Option<i64> {
        let axis = placed.map.axes.get(coordinate)?;
        if tile.block[coordinate] != WHOLE {
            return Some(tile.block[coordinate]);
        }
        let level = axis.level.map(|level| &self.nest.loops[level]);
        let mut counters = axis.value.counters().chain(level.into_iter().flat_map(|level| level.lower.counters()));
        let is_fixed =
            |outer| placed.map.coordinate(outer).is_some_and(|at| tile.block[..=at].iter().all(|&size| size == 1));
        if !counters.all(|counter| Some(counter) == axis.level || is_fixed(counter)) {
            return None;
        }
        level.map_or(Some(1), |level| level.constant_trips)
    }

    /// Whether it has so few instances that they could be straight code.
    pub fn is_small(&self, tile: Tile) -> bool {
        self.statements(tile).all(|placed| {
            let side = |coordinate| self.side(tile, placed, coordinate).filter(|&side| side <= SMALL_SIDE);
            let copied = (0..placed.map.axes.len()).filter(|&at| !tile.has_lanes(at));
            copied.map(side).product::<Option<i64>>().is_some_and(|count| count <= SMALL_BLOCK)
        })
    }

    /// Whether the edge of a statement's domain may cut through the block, or leave out the statement.
    pub fn is_ragged(&self, tile: Tile) -> bool {
        let first = self.statements(tile).next().map(|placed| placed.map.is_sunk());
        let bounds = |placed: &Placed| {
            let is_outer = |bound: &&Polynomial| bound.counters().all(|at| tile.block[at] != WHOLE);
            placed.bounds.iter().filter(is_outer).cloned().collect::<Vec<_>>()
        };
        let is_inner = |form: &Polynomial| form.counters().any(|at| tile.block[at] == WHOLE);
        tile.block.iter().any(|&size| size > 1)
            || self.statements(tile).flat_map(|placed| &placed.conditions).any(is_inner)
            || Vec::from_iter(self.statements(tile).map(bounds)).windows(2).any(|pair| pair[0] != pair[1])
            || self.statements(tile).any(|placed| Some(placed.map.is_sunk()) != first)
    }

    pub fn has_border(&self, tile: Tile) -> bool {
        self.statements(tile).any(|placed| !placed.interior.is_empty())
    }

    /// The forms that are not negative on a small block if the deepest statements have all their instances there, and
    /// those lie in their interiors. Forms that hold on every block with an instance are left out, and so are the bounds
    /// that cut it only along the coordinate `masked`. With `only`, they are for just that statement.
    pub fn edges(&self, body: Tile, only: Option<&Placed>, masked: Option<usize>) -> BTreeSet<Polynomial> {
        let is_outer = |form: &Polynomial| form.counters().all(|at| body.block[at] != WHOLE);
        let may_cut = |bound: &&Polynomial| {
            let is_masked = masked.is_some_and(|own| bound.counters().filter(|&at| body.block[at] > 1).eq([own]));
            is_outer(bound)
                && !is_masked
                && (bound.counters().any(|at| body.block[at] > 1)
                    || !self.statements(body).all(|other| other.bounds.contains(bound)))
        };
        let mut edges = BTreeSet::new();
        for placed in self.deepest(body).filter(|&placed| only.is_none_or(|only| std::ptr::eq(only, placed))) {
            edges.extend(placed.bounds.iter().filter(may_cut).cloned());
            let others = placed.conditions.iter().filter(|form| !is_outer(form)).chain(&placed.interior);
            edges.extend(others.filter_map(|form| least_in_short_loops(placed, body, form)));
        }
        edges
    }

    /// Whether there are several deepest statements, no two of which have instances on one line along `coordinate`.
    pub fn has_rivals(&self, body: Tile, coordinate: usize) -> bool {
        let shadow = |placed: &Placed| {
            let domain = System::default().with(&placed.domain().unwrap_or_default());
            domain.without(|variable| variable == Variable::Counter(coordinate))
        };
        let deepest = Vec::from_iter(self.deepest(body));
        let are_apart =
            |(at, a): (usize, &&Placed)| deepest[..at].iter().all(|b| shadow(a).with(&shadow(b).forms()).is_empty());
        deepest.len() > 1 && deepest.iter().enumerate().all(are_apart)
    }

    /// The sizes of a statement's elements, if it can run in the vectors of `body`.
    pub fn lane_bytes(&self, placed: &Placed, body: Tile) -> Option<LaneBytes> {
        self.nest.statements[placed.map.statement].shortcuts(body.steady).lane_bytes
    }

    pub fn can_mask(&self, hardware: &Hardware, placed: &Placed, body: Tile) -> bool {
        self.lane_bytes(placed, body).is_some_and(|bytes| hardware.can_mask(bytes))
    }

    /// `coordinate`, if a loop along it can leave the ends of its vectors to masks.
    pub fn masked(&self, hardware: &Hardware, body: Tile, coordinate: usize) -> Option<usize> {
        let can_mask = |placed: &Placed| {
            let statement = &self.nest.statements[placed.map.statement];
            let is_strided = |access| placed.motion(self.nest, access, coordinate) == Motion::Strided;
            self.can_mask(hardware, placed, body) && !statement.live_accesses(body.steady).any(is_strided)
        };
        let is_cheap = hardware.has_mask_registers();
        (is_cheap && body.has_lanes(coordinate) && self.regular(body).all(can_mask)).then_some(coordinate)
    }

    pub fn guards(&self, placed: &Placed) -> &'a [Guard] {
        &self.nest.statements[placed.map.statement].guards
    }

    /// Whether `tile` has the statement that sets a guard's slot.
    pub fn sets(&self, tile: Tile, guard: Guard) -> bool {
        self.statements(tile).any(|placed| placed.map.statement == self.nest.scalars[&guard.slot].statements[0])
    }

    /// For a lone instance that writes along a row and reads a fixed element of the same array: a form that
    /// rises by one along `coordinate`, and is zero where the two are in the same column.
    pub fn crossing(&self, tile: Tile, coordinate: usize) -> Option<Polynomial> {
        let (&[id], true) = (self.members(tile), tile.block.iter().all(|&size| size <= 1)) else { return None };
        let (placed, accesses) = (&self.placed[id], &self.nest.statements[self.placed[id].map.statement].accesses);
        if tile.block[..placed.map.axes.len()].contains(&WHOLE) {
            return None;
        }
        let column = |access: &Access| placed.in_coordinates(access.subscripts.last()?);
        let stays = |form: &Polynomial| {
            placed.in_coordinates(form).is_some_and(|form| form.counters().all(|at| at != coordinate))
        };
        let pairs = accesses.iter().flat_map(|writer| accesses.iter().map(move |reader| (writer, reader)));
        let mut pairs = pairs.filter(|(writer, reader)| {
            writer.writes() && writer.storage == reader.storage && reader.subscripts.iter().all(stays)
        });
        pairs.find_map(|(writer, reader)| {
            let (gap, span) = (column(writer)?.plus(-1, &column(reader)?)?, writer.span);
            let slope = gap.slope(coordinate).as_constant().filter(|slope| slope.abs() == span)?;
            gap.divided(span)?.scaled(slope.signum())
        })
    }

    /// Whether the program walks `tile` along this coordinate too, which needs no dependence test.
    pub fn walks_in_order(&self, tile: Tile, coordinate: usize) -> bool {
        let level = |placed: &Placed| placed.map.axes.get(coordinate).map(|axis| axis.level);
        let first = self.statements(tile).next().map(level);
        tile.block[..coordinate].iter().all(|&size| size == 1)
            && self.statements(tile).all(|placed| placed.is_original && Some(level(placed)) == first)
    }

    /// Whether the program too runs all of `first` before all of `second`.
    pub fn follows_in_order(&self, first: Tile, second: Tile) -> bool {
        let ends = self.statements(first).next_back().zip(self.statements(second).next());
        self.statements(first).chain(self.statements(second)).all(|placed| placed.is_original)
            && ends.is_some_and(|(last, next)| {
                let shared = last.map.axes.iter().zip(&next.map.axes).take_while(|(a, b)| a == b).count();
                last.map.statement < next.map.statement && first.block[..shared].iter().all(|&size| size == 1)
            })
    }

    /// The expanded slots that only `tile` touches, each with the number of coordinates of its home.
    pub fn private_slots(&self, tile: Tile) -> impl Iterator<Item = (ScalarSlot, usize)> {
        self.nest.scalars.iter().filter_map(move |(&slot, scalar)| {
            let find = |&statement: &usize| self.statements(tile).find(|placed| placed.map.statement == statement);
            let map = &find(scalar.statements.first()?)?.map;
            let home = map.coordinate(scalar.home.filter(|_| map.expanded)?)?;
            scalar.statements.iter().all(|statement| find(statement).is_some()).then_some((slot, home + 1))
        })
    }
}

/// The least value of a form over the loops of which a small block has all iterations, such as the taps of a filter.
fn least_in_short_loops(placed: &Placed, body: Tile, form: &Polynomial) -> Option<Polynomial> {
    (0..placed.map.axes.len()).rev().filter(|&at| body.block[at] == WHOLE).try_fold(form.clone(), |form, at| {
        let slope = form.slope(at).as_constant()?;
        let is_end = |bound: &&Polynomial| {
            bound.counters().max() == Some(at) && bound.slope(at).as_constant() == Some(slope.signum())
        };
        if slope == 0 { Some(form) } else { form.plus(-slope.abs(), placed.bounds.iter().find(is_end)?) }
    })
}

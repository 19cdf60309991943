//! New maps for all of a nest's statements. Amounts come from the dependences, so there are few to try.

use std::rc::Rc;

use super::dependences::{Dependence, Dependences};
use super::directions::Direction;
use super::placement::{Axis, Map};
use super::skewing::time_skewed;
use super::tile::{PlacedId, SMALL_SIDE, StatementTable, Tile};
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::model::{Item, MAX_DEPTH, Nest};

const MAX_SKEW: i32 = 4;

/// The maps of a complete tile, in program order.
pub struct Remapper<'a> {
    table: &'a StatementTable<'a>,
    dependences: &'a Dependences<'a>,
    members: &'a [PlacedId],
    maps: Vec<Map>,
}

impl<'a> Remapper<'a> {
    pub fn new(table: &'a StatementTable<'a>, dependences: &'a Dependences<'a>, tile: Tile) -> Self {
        let maps = table.statements(tile).map(|placed| placed.map.clone()).collect();
        Self { table, dependences, members: table.members(tile), maps }
    }

    /// The results of the function called `name`. None of them is the input.
    pub fn apply(&self, name: &str) -> Vec<Vec<Map>> {
        let nest = self.table.nest;
        let is_original = self.members.iter().all(|&id| self.table.placed[id].is_original);
        let is_plain = !self.maps.iter().any(|map| map.is_skewed() || map.is_sunk());
        let levels = 0..nest.loops.len();
        let mut results: Vec<_> = match name {
            _ if nest.ordered.is_some() => Vec::new(),
            "expanded" if is_original => vec![self.expanded()],
            "sunk" if is_original => self.sunk().into_iter().collect(),
            "shifted" if is_original => self.shifted().into_iter().collect(),
            "skewed" if is_plain => levels.filter_map(|level| self.skewed(level)).collect(),
            "time-skewed" if is_original => time_skewed(nest, self.dependences, &self.maps).into_iter().collect(),
            "reversed" if is_original => levels.filter_map(|level| self.reversed(level)).collect(),
            _ => Vec::new(),
        };
        results.retain(|maps| *maps != self.maps);
        results
    }

    /// Gives each iteration its own copy of the scalars that do not outlive it.
    fn expanded(&self) -> Vec<Map> {
        let private = || self.table.nest.scalars.values().filter(|scalar| scalar.home.is_some());
        let expand = |map: &Map| Map {
            expanded: private().any(|scalar| scalar.statements.contains(&map.statement)),
            ..map.clone()
        };
        self.maps.iter().map(expand).collect()
    }

    /// Moves what is beside a triangular loop into the iteration just past the loop's slanted edge.
    fn sunk(&self) -> Option<Vec<Map>> {
        let (nest, mut maps) = (self.table.nest, self.maps.clone());
        for parent in 0..nest.loops.len() {
            let body = nest.tree.body(Some(parent));
            let inner = body.iter().enumerate().filter_map(|(at, &item)| match item {
                Item::Loop(host) => Some((at, host)),
                Item::Statement(_) => None,
            });
            let Some((at, host)) = inner.max_by_key(|&(_, host)| height(nest, Item::Loop(host))) else { continue };
            let (lower, test) = (&nest.loops[host].lower, &nest.loops[host].test);
            let past_end = test.plus(1, &Polynomial::counter(host))?.offset(1)?;
            for (position, &item) in body.iter().enumerate() {
                let edge = if position < at { lower.offset(-1)? } else { past_end.clone() };
                let is_slanted = edge.counters().next().is_some() && edge.counters().all(|counter| counter != host);
                if !is_slanted || height(nest, item) >= height(nest, Item::Loop(host)) {
                    continue;
                }
                for map in maps.iter_mut().filter(|map| contains(nest, item, map.statement)) {
                    map.axes.insert(map.coordinate(parent)? + 1, Axis { level: None, value: edge.clone() });
                }
            }
        }
        // What follows a loop on the same edge goes just past the end of that loop too.
        for next in 1..maps.len() {
            let (before, own) = (&maps[next - 1].axes, &maps[next].axes);
            let is_on_edge = own.last().is_some_and(|axis| axis.level.is_none());
            if let (true, Some([Axis { level: Some(host), .. }])) = (is_on_edge, before.strip_prefix(&own[..])) {
                let past_end = nest.loops[*host].test.plus(1, &Polynomial::counter(*host))?.offset(1)?;
                let is_slanted = past_end.has_counters() && past_end.counters().all(|counter| counter != *host);
                maps[next].axes.extend(is_slanted.then_some(Axis { level: None, value: past_end }));
            }
        }
        maps.iter().all(|map| map.axes.len() <= MAX_DEPTH).then_some(maps)
    }

    /// Delays each of the outermost sibling loops just enough to be fused with those before it.
    fn shifted(&self) -> Option<Vec<Map>> {
        let level = |index: usize, at: usize| self.maps[index].axes.get(at).and_then(|axis| axis.level);
        let count = self.maps.len();
        let differ = |at| {
            (0..count)
                .filter_map(|index| level(index, at))
                .collect::<Vec<_>>()
                .windows(2)
                .any(|pair| pair[0] != pair[1])
        };
        let at = (0..MAX_DEPTH).find(|&at| differ(at))?;
        let mut delays = vec![0; self.table.nest.loops.len()];
        for (source, sink) in (0..count).flat_map(|sink| (0..sink).map(move |source| (source, sink))) {
            let Some((from, to)) = level(source, at).zip(level(sink, at)).filter(|(from, to)| from != to) else {
                continue;
            };
            for found in self.between(source, sink).iter().filter(|found| found.stays_within((1 << at) - 1)) {
                let lead = if let Direction::Back(reach) = found.directions[at] { reach? } else { 0 };
                delays[to] = delays[to].max(delays[from] + lead);
            }
        }
        let mut maps = self.maps.clone();
        for axis in maps.iter_mut().filter_map(|map| map.axes.get_mut(at)) {
            axis.value = axis.value.offset(delays[axis.level?].into())?;
        }
        Some(maps)
    }

    /// Slants the loops directly inside `level`, until nothing that it carries runs backwards in them.
    fn skewed(&self, level: usize) -> Option<Vec<Map>> {
        let at = self.maps.iter().find_map(|map| map.coordinate(level))?;
        let mut factor = 0;
        for directions in
            self.directions_in(level).iter().filter(|all| all[..at].iter().all(|&one| one == Direction::Level))
        {
            match directions[at..] {
                [Direction::Forward, Direction::Back(reach), ..] => factor = factor.max(reach?),
                [Direction::Level, Direction::Back(_), ..] => return None,
                _ => {}
            }
        }
        let mut maps = self.maps.clone();
        for map in maps.iter_mut().filter(|map| map.coordinate(level).is_some() && map.axes.len() > at + 1) {
            // A short loop is never tiled.
            let trips = map.axes[at + 1].level.and_then(|inner| self.table.nest.loops[inner].constant_trips);
            if trips.is_some_and(|trips| trips <= SMALL_SIDE) {
                return None;
            }
            map.axes[at + 1].value = map.axes[at + 1].value.plus(factor.into(), &map.axes[at].value)?;
        }
        (factor <= MAX_SKEW).then_some(maps)
    }

    /// Turns a loop round if dependences run only backwards in it.
    fn reversed(&self, level: usize) -> Option<Vec<Map>> {
        let at = self.maps.iter().find_map(|map| map.coordinate(level))?;
        let directions: Vec<_> = self.directions_in(level).iter().map(|all| all[at]).collect();
        if directions.contains(&Direction::Forward) || directions.iter().all(|&one| one == Direction::Level) {
            return None;
        }
        let mut maps = self.maps.clone();
        for map in maps.iter_mut().filter(|map| map.coordinate(level).is_some()) {
            map.axes[at].value = map.axes[at].value.scaled(-1)?;
        }
        Some(maps)
    }

    fn between(&self, source: usize, sink: usize) -> Rc<[Dependence]> {
        self.dependences.between(self.table, [self.members[source], self.members[sink]])
    }

    /// The directions of the binding dependences among the statements in a loop.
    fn directions_in(&self, level: usize) -> Vec<Vec<Direction>> {
        let inside = || (0..self.maps.len()).filter(|&index| self.maps[index].coordinate(level).is_some());
        let mut directions = Vec::new();
        for (source, sink) in inside().flat_map(|source| inside().map(move |sink| (source, sink))) {
            let found = self.between(source, sink);
            directions.extend(found.iter().filter(|found| !found.commutes).map(|found| found.directions.to_vec()));
        }
        directions
    }
}

/// The number of loops, one inside another, that an item consists of.
fn height(nest: &Nest, item: Item) -> usize {
    match item {
        Item::Statement(_) => 0,
        Item::Loop(level) => {
            1 + nest.tree.body(Some(level)).iter().map(|&inner| height(nest, inner)).max().unwrap_or(0)
        }
    }
}

fn contains(nest: &Nest, item: Item, statement: usize) -> bool {
    match item {
        Item::Statement(own) => own == statement,
        Item::Loop(level) => nest.loops_of(statement).contains(&level),
    }
}

//! Filling a panel, and reading from it.
//!
//! A panel gets the elements that the block under its `pack` reads, and no others. If that block writes the array too,
//! only those instances read the panel of which it is proved that their elements are not written.

use std::collections::BTreeMap;

use egg::Id;

use super::cursor::{Cursor, Walk, within};
use super::lanes::Spread;
use super::{Body, Scanner};
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::codegen::code::{Code, Digit, Finishing, Instance, Pace, Site};
use crate::families::loops::model::{LaneBytes, MAX_DEPTH};
use crate::families::loops::schedule::{LoopKind, Motion, Placed, ScheduleNode, Tile, is_written};
use crate::poly::inequalities::{System, irredundant};

/// Up to so many elements of a row are copied by straight code.
const MAX_COPIES: i64 = 8;

impl Scanner<'_> {
    pub(super) fn pack(&self, class: Id, read: usize, code: Id, cursor: &Cursor) -> Option<Code> {
        let (table, panel) = (self.schedule.table, &self.memory.panels[&read]);
        let own = self.schedule.path(code, table.reads[read].statement).last()?;
        let (tile, mut digits) = (self.schedule.tile(own), panel.digits.clone());
        let (placed, last) = (table.reader(tile, read)?, digits.last().map(|digit| digit.coordinate));
        // Where both allow it, the source is read in its own order too.
        let is_row =
            |at| Some(at) == last && placed.motion(table.nest, table.reads[read].access, at) == Motion::Contiguous;
        digits.sort_by_key(|digit| is_row(digit.coordinate));
        // Each element has its own place in the panel, so the threads that will read it can fill it too.
        let is_team = |own| {
            matches!(self.schedule.node(own), ScheduleNode::Loop { kind: LoopKind::Threads, .. })
                && table.deepest(self.schedule.tile(own)).next().is_some_and(|main| main.map == placed.map)
        };
        let is_shared = digits.len() > 1 && self.schedule.path(code, table.reads[read].statement).any(is_team);
        let pace = if is_shared { Pace::Threads } else { Pace::InOrder };
        let fill = self.fill(tile, read, &digits, pace, &Cursor { finishing: Finishing::Nothing, ..cursor.clone() })?;

        let packs = [&cursor.packs[..], &[(class, cursor.windows.len())]].concat();
        let body = self.term(code, &Cursor { packs, ..cursor.clone() })?;
        Some(if body.is_nothing() { body } else { Code::Pack { read, fill: Box::new(fill), body: Box::new(body) } })
    }

    /// The loops over `digits` that copy what the statement of `tile` reads. `pace` is that of the first.
    fn fill(&self, tile: Tile, read: usize, digits: &[Digit], pace: Pace, cursor: &Cursor) -> Option<Code> {
        let (table, placed) = (self.schedule.table, self.schedule.table.reader(tile, read)?);
        let Some((&Digit { coordinate, block, step }, inner)) = digits.split_first() else {
            let (tests, instance) = self.element(placed, read, cursor)?;
            return Some(Code::choice(tests, Code::Fill(instance), Code::NOTHING));
        };
        let (walk, own) = (Walk::new(tile, coordinate, step), table.reads[read]);
        let is_vector = inner.is_empty() && block.count_ones() == 1 && block * own.bytes as i64 <= 256 && block <= 64;
        if is_vector && own.bytes <= 8 && placed.motion(table.nest, own.access, coordinate) == Motion::Contiguous {
            let (tests, instance) = self.element(placed, read, &cursor.enter_lanes(walk)?)?;
            let bytes = table.nest.statements[own.statement].shortcuts(true).lane_bytes;
            let bytes = bytes.map(|_| LaneBytes { narrowest: own.bytes, widest: own.bytes });
            if let Some(Spread { lanes, tests }) =
                bytes.and_then(|bytes| self.spread(walk, tests, bytes, false, cursor))
            {
                return Some(Code::choice(
                    tests,
                    Code::Fill(Instance { lanes: Some(lanes), ..instance }),
                    Code::NOTHING,
                ));
            }
        }
        let copies = if inner.is_empty() && block <= MAX_COPIES { block } else { i64::from(pace == Pace::InOrder) };
        let rest: Body<'_, '_> = &|scanner, inside| scanner.fill(tile, read, inner, Pace::InOrder, inside);
        self.walk(Walk { copies, pace, ..walk }, &[], cursor, rest)
    }

    /// What holds if some instance reads the element at `cursor`, and one that has the same address.
    fn element(&self, placed: &Placed, read: usize, cursor: &Cursor) -> Option<(Vec<Polynomial>, Instance)> {
        let (table, access) = (self.schedule.table, self.schedule.table.reads[read].access);
        let value = |at| match placed.motion(table.nest, access, at) {
            Motion::Still => Some(Polynomial::default()),
            _ => Some(cursor.window(at)?.start.clone()),
        };
        let instance = Instance {
            statement: placed.map.statement,
            counters: placed.counters.iter().map(|(_, counter)| counter.substitute(value)).collect::<Option<_>>()?,
            panels: [(Site::Access(access.sites[0]), (read, cursor.index(&self.memory.panels[&read].digits)?))].into(),
            ..Instance::default()
        };
        Some((irredundant(&cursor.known, cursor.shadow(placed)?), instance))
    }

    /// The panels that an instance reads, of which `known` holds.
    pub(super) fn panels(
        &self,
        placed: &Placed,
        known: &System,
        cursor: &Cursor,
    ) -> Option<BTreeMap<Site, (usize, Polynomial)>> {
        let (table, mut panels) = (self.schedule.table, BTreeMap::new());
        for &(class, outside) in &cursor.packs {
            let ScheduleNode::Pack(read, _) = self.schedule.node(class) else { continue };
            let (own, tile) = (table.reads[read], self.schedule.tile(class));
            if own.statement != placed.map.statement {
                continue;
            }
            let subscripts =
                own.access.subscripts.iter().map(|subscript| cursor.here(&placed.in_coordinates(subscript)?));
            let known = known.with(&within(&cursor.windows[..outside], MAX_DEPTH)?);
            if !is_written(table, tile, own.access, &subscripts.collect::<Option<Vec<_>>>()?, &known) {
                panels.insert(
                    Site::Access(own.access.sites[0]),
                    (read, cursor.index(&self.memory.panels[&read].digits)?),
                );
            }
        }
        Some(panels)
    }
}

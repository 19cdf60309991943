//! A `vector` as one instance with lanes, or where that cannot be had, as a short loop.

use egg::Id;

use super::Scanner;
use super::cursor::{Cursor, Walk};
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::codegen::code::{Code, Finishing, Instance, LANE, Lanes, Site};
use crate::families::loops::model::{Access, LaneBytes, Storage};
use crate::families::loops::schedule::{Motion, Placed};
use crate::poly::inequalities::{System, irredundant};

/// The lanes of a walk, and what must hold for any of them to be active.
pub struct Spread {
    pub lanes: Lanes,
    pub tests: Vec<Polynomial>,
}

impl Scanner<'_> {
    pub(super) fn vector(&self, walk: Walk, body: Id, cursor: &Cursor) -> Option<Code> {
        let placed = self.schedule.table.statements(walk.tile).next()?;
        let in_turn = || self.repeat(walk, body, &[], &Cursor { finishing: Finishing::Nothing, ..cursor.clone() });
        let inside = cursor.enter_lanes(walk)?;
        let Some((tests, guards, mut instance)) = self.instance(placed, &inside)? else { return Some(Code::NOTHING) };
        let statement = &self.schedule.table.nest.statements[instance.statement];
        let bytes = statement.shortcuts(instance.in_interior).lane_bytes;
        let motion = |access| self.motion(placed, &instance, access, walk.coordinate);
        let motions = Vec::from_iter(statement.live_accesses(instance.in_interior).map(|own| (own, motion(own))));

        let has_stride = motions.iter().any(|&(_, motion)| motion == Motion::Strided);
        let has_own_cells = motions.iter().all(|&(access, motion)| !access.writes() || motion != Motion::Still);
        let is_partial = |&(slot, _): &_| self.schedule.table.nest.is_partial_write(instance.statement, slot);
        let is_uniform = guards.iter().flat_map(|test| &test.index).all(|index| !has_lane(index));
        let is_regular = has_own_cells && is_uniform && !statement.outputs.iter().any(is_partial);
        let spread = bytes.and_then(|bytes| self.spread(walk, tests, bytes, has_stride, cursor));
        match spread.filter(|_| is_regular && placed.map.axes[walk.coordinate].level.is_some()) {
            Some(Spread { lanes, tests }) => {
                instance.lanes = Some(lanes);
                Some(Code::guarded(tests, guards, Code::Instance(instance), Code::NOTHING))
            }
            None => in_turn(),
        }
    }

    /// `tests` are those of each lane. `None` if they call for a mask that the target lacks.
    pub(super) fn spread(
        &self,
        walk: Walk,
        tests: Vec<Polynomial>,
        bytes: LaneBytes,
        has_stride: bool,
        cursor: &Cursor,
    ) -> Option<Spread> {
        let mask = Vec::from_iter(tests.iter().filter(|test| has_lane(test)).cloned());
        let is_gentle = |test: &Polynomial| matches!(test.slope(LANE).as_constant(), Some(1 | -1));
        let can_mask = self.hardware.can_mask(bytes) && !has_stride && mask.iter().all(is_gentle);
        if self.hardware.vector_bytes == 0 || !mask.is_empty() && !can_mask {
            return None;
        }
        let window = cursor.window(walk.coordinate)?;
        let lanes = Lanes { coordinate: walk.coordinate, start: window.start.clone(), width: window.size, mask };
        let shadow =
            System::default().with(&tests).with(&lanes.bounds()?).without(|own| own == Variable::Counter(LANE));
        Some(Spread { lanes, tests: irredundant(&cursor.known, shadow.forms()) })
    }

    /// As the memory of this schedule is laid out.
    fn motion(&self, placed: &Placed, instance: &Instance, access: &Access, coordinate: usize) -> Motion {
        if let Some((_, index)) = access.sites.first().and_then(|&site| instance.panels.get(&Site::Access(site))) {
            return match index.slope(LANE).as_constant() {
                Some(0) => Motion::Still,
                Some(1) => Motion::Contiguous,
                _ => Motion::Strided,
            };
        }
        let usual = placed.motion(self.schedule.table.nest, access, coordinate);
        let Storage::Slot(slot) = access.storage else { return usual };
        let is_each_lanes = || {
            let home = self.schedule.table.nest.scalars[&slot].home.filter(|_| placed.map.expanded);
            home.and_then(|home| placed.map.coordinate(home)).is_some_and(|home| coordinate <= home)
        };
        match self.memory.buffers.get(&slot) {
            // Without a buffer there is one copy of a local array, even if each lane's iteration has its own.
            None if access.sites.is_empty() || is_each_lanes() => Motion::Still,
            Some(buffer) if usual != Motion::Still && buffer.lanes.is_some_and(|own| own != coordinate) => {
                Motion::Strided
            }
            Some(buffer) if buffer.lanes.is_none() && coordinate < buffer.block.len() => Motion::Strided,
            _ => usual,
        }
    }
}

impl Cursor {
    /// In any one of the lanes of a walk.
    pub fn enter_lanes(&self, walk: Walk) -> Option<Self> {
        let window = self.window(walk.coordinate)?;
        let lanes =
            Lanes { coordinate: walk.coordinate, start: window.start.clone(), width: window.size, mask: Vec::new() };
        self.enter(walk, &Polynomial::counter(LANE), &lanes.bounds()?)
    }
}

fn has_lane(form: &Polynomial) -> bool {
    form.counters().any(|counter| counter == LANE)
}

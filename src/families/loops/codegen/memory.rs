//! The memory that a schedule needs for itself: buffers for its scalars, and panels for what it packs.

use std::collections::{BTreeMap, BTreeSet};

use egg::Id;

use super::code::{Buffer, Digit};
use crate::families::loops::model::{ScalarSlot, Storage};
use crate::families::loops::schedule::{LoopKind, Motion, Schedule, ScheduleNode};

/// Each area starts on a cache line.
pub const AREA_ALIGN: u64 = 64;

#[derive(Default)]
pub struct Memory {
    pub buffers: BTreeMap<ScalarSlot, Buffer>,
    /// By read.
    pub panels: BTreeMap<usize, Panel>,
    pub sizes: BTreeMap<Area, Size>,
    /// The areas of which each thread has its own.
    pub private: BTreeSet<Area>,
}

/// Its elements lie in the order in which the loops under its `pack` read them.
pub struct Panel {
    pub digits: Vec<Digit>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Area {
    Buffer(ScalarSlot),
    Panel(usize),
}

#[derive(Clone, Copy)]
pub struct Size {
    pub elements: u64,
    /// Of each.
    pub bytes: u64,
}

impl Size {
    pub fn total(self) -> u64 {
        self.elements * self.bytes
    }
}

impl Memory {
    /// A slot's buffer covers the block of the outermost node that needs several of its values at once.
    pub fn of(schedule: &Schedule<'_>) -> Self {
        let (table, nest, mut memory) = (schedule.table, schedule.table.nest, Self::default());
        let mut in_team = BTreeSet::new();
        for class in schedule.classes() {
            let (node, tile) = (schedule.node(class), schedule.tile(class));
            for (slot, home) in node.expanded_scalars(table, tile, |part| Some(schedule.tile(part))) {
                if !memory.buffers.contains_key(&slot) {
                    let buffer =
                        Buffer { block: tile.block[..home].to_vec(), lanes: lanes(schedule, class, slot, home) };
                    memory.add(
                        Area::Buffer(slot),
                        &buffer.digits(),
                        nest.scalars[&slot].bytes,
                        in_team.contains(&class),
                    );
                    memory.buffers.insert(slot, buffer);
                }
            }
            if let ScheduleNode::Pack(read, code) = node {
                let digits = digits(schedule, code, read);
                memory.add(Area::Panel(read), &digits, table.reads[read].bytes, in_team.contains(&class));
                memory.panels.insert(read, Panel { digits });
            }
            if in_team.contains(&class) || matches!(node, ScheduleNode::Loop { kind: LoopKind::Threads, .. }) {
                in_team.extend(node.children());
            }
        }
        // A local array needs memory even if one copy will do.
        for (&slot, scalar) in nest.scalars.iter().filter(|(slot, _)| matches!(slot, ScalarSlot::Array(_))) {
            let is_own = |&class: &Id| table.private_slots(schedule.tile(class)).any(|(own, _)| own == slot);
            if !memory.buffers.contains_key(&slot) {
                memory.add(Area::Buffer(slot), &[], scalar.bytes, in_team.iter().any(is_own));
            }
        }
        memory
    }

    fn add(&mut self, area: Area, digits: &[Digit], bytes: u64, is_private: bool) {
        let elements = digits.iter().map(|digit| (digit.block / digit.step) as u64).product();
        self.sizes.insert(area, Size { elements, bytes });
        self.private.extend(is_private.then_some(area));
    }
}

/// The coordinate of its home along which a vector under `class` goes through a slot, if its elements can be parted.
fn lanes(schedule: &Schedule<'_>, class: Id, slot: ScalarSlot, home: usize) -> Option<usize> {
    let nest = schedule.table.nest;
    let mut users = nest.scalars[&slot].statements.clone();
    let mut accesses = users.iter().flat_map(|&user| &nest.statements[user].accesses);
    if accesses.any(|access| access.storage == Storage::Slot(slot) && access.span != 1) {
        return None;
    }
    users.sort_by_key(|&user| std::cmp::Reverse(nest.loops_of(user).len()));
    users.into_iter().flat_map(|user| schedule.path(class, user)).find_map(|own| match schedule.node(own) {
        ScheduleNode::Loop { coordinate, kind: LoopKind::Vector, .. } if coordinate < home => Some(coordinate),
        _ => None,
    })
}

/// One for each loop of `code` that moves a read, outermost first.
fn digits(schedule: &Schedule<'_>, code: Id, read: usize) -> Vec<Digit> {
    let (table, own) = (schedule.table, schedule.table.reads[read]);
    let placed = table.reader(schedule.tile(code), read);
    let moves = |at| placed.is_some_and(|placed| placed.motion(table.nest, own.access, at) != Motion::Still);
    let digit = |class| match schedule.node(class) {
        ScheduleNode::Loop { coordinate, block, step, .. } if moves(coordinate) => {
            Some(Digit { coordinate, block, step })
        }
        _ => None,
    };
    schedule.path(code, own.statement).filter_map(digit).collect()
}

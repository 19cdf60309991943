//! The nodes of a schedule, with their numbers read.

use egg::Id;

use super::terms::{Atom, Graph};
use super::tile::{StatementTable, Tile};
use crate::engine::terms::Term;
use crate::families::loops::model::{MAX_DEPTH, ScalarSlot};

#[derive(Clone, Copy)]
pub enum ScheduleNode {
    Statement,
    Seq(Id, Id),
    Loop {
        coordinate: usize,
        block: i64,
        step: i64,
        body: Id,
        kind: LoopKind,
    },
    Steady(Id),
    Held(Id),
    /// Each with the number of a [read](super::reads::Read).
    Pack(usize, Id),
    Packed(usize, Id),
    Nest(Id),
}

/// How a loop runs its iterations.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoopKind {
    For,
    Copies,
    Vector,
    Threads,
    /// In order, on each of the threads of the loop around it. Each keeps behind the one with the iteration before.
    Wavefront,
}

impl LoopKind {
    pub const ALL: [Self; 5] = [Self::For, Self::Copies, Self::Vector, Self::Threads, Self::Wavefront];

    pub fn operator(self) -> &'static str {
        ["for", "copies", "vector", "threads", "wavefront"][self as usize]
    }

    /// Whether it becomes straight code. Its step is then 1, and no operand.
    pub fn is_straight(self) -> bool {
        matches!(self, Self::Copies | Self::Vector)
    }
}

impl ScheduleNode {
    /// The node that was added under `id`.
    pub fn added_as(graph: &Graph<'_>, id: Id) -> Option<Self> {
        Self::read(graph, graph.egraph.id_to_node(id))
    }

    pub fn read(graph: &Graph<'_>, term: &Term<Atom>) -> Option<Self> {
        let index = |number: Id| usize::try_from(graph.int(number)?).ok();
        match term.as_apply()? {
            ("stmt", _) => Some(Self::Statement),
            ("seq", &[first, second]) => Some(Self::Seq(first, second)),
            ("steady", &[body]) => Some(Self::Steady(body)),
            ("held", &[body]) => Some(Self::Held(body)),
            ("pack", &[read, code]) => Some(Self::Pack(index(read)?, code)),
            ("packed", &[read, body]) => Some(Self::Packed(index(read)?, body)),
            ("nest", &[code]) => Some(Self::Nest(code)),
            (operator, &[coordinate, block, ref step @ .., body]) => Some(Self::Loop {
                coordinate: index(coordinate).filter(|&at| at < MAX_DEPTH)?,
                block: graph.int(block)?,
                step: step.first().map_or(Some(1), |&step| graph.int(step))?,
                body,
                kind: LoopKind::ALL.into_iter().find(|kind| kind.operator() == operator)?,
            }),
            _ => None,
        }
    }

    pub fn children(self) -> Vec<Id> {
        match self {
            Self::Statement => Vec::new(),
            Self::Seq(first, second) => vec![first, second],
            Self::Loop { body, .. } | Self::Steady(body) | Self::Held(body) | Self::Nest(body) => vec![body],
            Self::Pack(_, code) | Self::Packed(_, code) => vec![code],
        }
    }

    /// The expanded slots whose values this node keeps for all of its block at once, because it runs the
    /// statements of a slot apart or repeats them. Each comes with the number of coordinates of its home.
    pub fn expanded_scalars(
        self,
        table: &StatementTable<'_>,
        tile: Tile,
        tile_of: impl Fn(Id) -> Option<Tile>,
    ) -> Vec<(ScalarSlot, usize)> {
        let owns =
            |part: Id, slot| tile_of(part).is_some_and(|part| table.private_slots(part).any(|(own, _)| own == slot));
        let is_torn = |&(slot, home): &(ScalarSlot, usize)| match self {
            Self::Seq(first, second) => !owns(first, slot) && !owns(second, slot),
            Self::Loop { coordinate, .. } => coordinate >= home,
            _ => false,
        };
        table
            .private_slots(tile)
            .filter(|&(_, home)| tile.block[..home].iter().any(|&size| size != 1))
            .filter(is_torn)
            .collect()
    }
}

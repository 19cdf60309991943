//! Propagating addresses along inclusion constraints. Knows nothing of instructions.

use std::collections::VecDeque;

use index_vec::IndexVec;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::offset::{Offset, Span};
use super::{Exposure, ObjectId, Place};

index_vec::define_index_type! { pub struct NodeId = u32; }

const OUTSIDE: ObjectId = ObjectId::from_raw_unchecked(0);
/// A node that points to the outside and nothing else.
pub const FROM_OUTSIDE: NodeId = NodeId::from_raw_unchecked(0);

/// Each new cell is compared with all others of its object, so further accesses share one.
const MAX_CELLS: usize = 256;

/// What happens to each object that a node points to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Constraint {
    Copy {
        to: NodeId,
        shift: Offset,
    },
    Load {
        to: NodeId,
        span: Span,
    },
    Store {
        from: NodeId,
        span: Span,
        place: Option<Place>,
    },
    Expose(Exposure),
    /// It is called, by the call with this number.
    Call(usize),
}

/// What the solver cannot follow by itself.
pub enum Event {
    Exposed(ObjectId),
    Called(usize, ObjectId),
}

#[derive(Default)]
struct Node {
    /// Sorted by object.
    targets: SmallVec<[(ObjectId, Offset); 1]>,
    constraints: Vec<Constraint>,
}

#[derive(Default)]
struct Memory {
    cells: Vec<Cell>,
    stores: Vec<(NodeId, Option<Place>)>,
    exposure: Option<Exposure>,
    /// The outside reads and writes it, so all that it holds is exposed and need not be told apart.
    open: bool,
}

/// The accesses of one span. Reads and writes are apart since overlap is not transitive.
#[derive(Clone, Copy)]
struct Cell {
    span: Span,
    written: NodeId,
    read: NodeId,
}

#[derive(Default)]
pub struct Solver {
    nodes: IndexVec<NodeId, Node>,
    memories: IndexVec<ObjectId, Memory>,
    /// The constraints that solving has added, which it may find again.
    derived: FxHashSet<(NodeId, Constraint)>,
    pending: VecDeque<(Constraint, ObjectId, Offset)>,
    /// The work done or queued so far.
    pub steps: usize,
}

impl Solver {
    pub fn new() -> Self {
        let mut solver = Self::default();
        let (node, outside) = (solver.add_nodes(1), solver.add_object());
        solver.point(node, outside, Offset::ANY);
        solver.memories[outside].exposure = Some(Exposure::Linkage);
        solver.memories[outside].open = true;
        solver
    }

    /// The first of `count` new nodes.
    pub fn add_nodes(&mut self, count: usize) -> NodeId {
        let first = self.nodes.next_idx();
        self.nodes.raw.resize_with(first.index() + count, Node::default);
        first
    }

    pub fn add_object(&mut self) -> ObjectId {
        self.memories.push(Memory::default())
    }

    pub fn targets(&self, node: NodeId) -> impl Iterator<Item = ObjectId> {
        self.nodes[node].targets.iter().map(|&(object, _)| object)
    }

    pub fn stores(&self, object: ObjectId) -> &[(NodeId, Option<Place>)] {
        &self.memories[object].stores
    }

    pub fn exposure(&self, object: ObjectId) -> Option<Exposure> {
        self.memories[object].exposure
    }

    pub fn point(&mut self, node: NodeId, object: ObjectId, mut offset: Offset) {
        let Node { targets, constraints } = &mut self.nodes[node];
        match targets.binary_search_by_key(&object, |&(object, _)| object) {
            Ok(index) => {
                offset = offset.join(targets[index].1);
                if std::mem::replace(&mut targets[index].1, offset) == offset {
                    return;
                }
            }
            Err(index) => targets.insert(index, (object, offset)),
        }
        self.steps += constraints.len();
        self.pending.extend(constraints.iter().map(|&constraint| (constraint, object, offset)));
    }

    pub fn constrain(&mut self, node: NodeId, constraint: Constraint) {
        let Node { targets, constraints } = &mut self.nodes[node];
        constraints.push(constraint);
        self.steps += targets.len();
        self.pending.extend(targets.iter().map(|&(object, offset)| (constraint, object, offset)));
    }

    pub fn copy(&mut self, from: NodeId, to: NodeId) {
        self.constrain(from, Constraint::Copy { to, shift: Offset::ZERO });
    }

    /// Runs until there is an event, nothing is left to do, or the steps exceed `limit`.
    pub fn run(&mut self, limit: usize) -> Option<Event> {
        while self.steps <= limit {
            let (constraint, object, offset) = self.pending.pop_front()?;
            match constraint {
                Constraint::Copy { to, shift } => self.point(to, object, offset.plus(shift)),
                Constraint::Load { to, span } => self.load(object, span.shifted(offset), to),
                Constraint::Store { from, span, place } => self.store(object, span.shifted(offset), from, place),
                Constraint::Call(call) => return Some(Event::Called(call, object)),
                Constraint::Expose(_) if self.exposure(object).is_some() => {}
                Constraint::Expose(exposure) => {
                    self.memories[object].exposure = Some(exposure);
                    let all = self.cell(object, Span::ALL);
                    self.constrain(all.read, Constraint::Expose(Exposure::Held));
                    return Some(Event::Exposed(object));
                }
            }
        }
        None
    }

    /// Lets the outside write to an exposed object.
    pub fn open(&mut self, object: ObjectId) {
        self.memories[object].open = true;
        self.store(object, Span::ALL, FROM_OUTSIDE, None);
    }

    fn load(&mut self, object: ObjectId, span: Span, to: NodeId) {
        if self.memories[object].open {
            self.point(to, OUTSIDE, Offset::ANY);
        } else {
            let cell = self.cell(object, span);
            self.derive(cell.read, Constraint::Copy { to, shift: Offset::ZERO });
        }
    }

    pub fn store(&mut self, object: ObjectId, span: Span, from: NodeId, place: Option<Place>) {
        if object == OUTSIDE {
            self.derive(from, Constraint::Expose(place.map_or(Exposure::Linkage, Exposure::At)));
        } else {
            let cell = self.cell(object, span);
            if self.derive(from, Constraint::Copy { to: cell.written, shift: Offset::ZERO }) {
                self.memories[object].stores.push((from, place));
            }
        }
    }

    fn derive(&mut self, node: NodeId, constraint: Constraint) -> bool {
        let is_new = self.derived.insert((node, constraint));
        if is_new {
            self.constrain(node, constraint);
        }
        is_new
    }

    fn cell(&mut self, object: ObjectId, span: Span) -> Cell {
        let cells = &self.memories[object].cells;
        if let Some(&cell) = cells.iter().find(|cell| cell.span == span) {
            return cell;
        } else if cells.len() >= MAX_CELLS && span != Span::ALL {
            return self.cell(object, Span::ALL);
        }
        let overlapping: Vec<Cell> = cells.iter().copied().filter(|cell| cell.span.overlaps(span)).collect();
        let cell = Cell { span, written: self.add_nodes(1), read: self.add_nodes(1) };
        self.copy(cell.written, cell.read);
        for other in overlapping {
            self.copy(cell.written, other.read);
            self.copy(other.written, cell.read);
        }
        self.memories[object].cells.push(cell);
        cell
    }
}

//! The schedule that extraction has chosen.

use egg::Id;
use indexmap::IndexMap;

use super::node::{LoopKind, ScheduleNode};
use super::placement::{Map, Placed};
use super::terms::{Atom, Graph};
use super::tile::{StatementTable, Tile};
use crate::engine::extraction::Extracted;
use crate::engine::terms::Term;

pub struct Schedule<'a> {
    pub table: &'a StatementTable<'a>,
    /// By class, each before those inside it.
    pub(super) nodes: IndexMap<Id, (ScheduleNode, Tile)>,
    /// The class under the root.
    pub code: Id,
    /// The user asked for it, so it need not pay.
    pub is_forced: bool,
}

impl<'a> Schedule<'a> {
    pub fn new(
        graph: &Graph<'_>,
        table: &'a StatementTable<'a>,
        extracted: &Extracted<'_, Term<Atom>, ()>,
        root: Id,
    ) -> Self {
        Self::from_nodes(graph, table, root, |class| ScheduleNode::read(graph, extracted.node(class).1))
    }

    /// The term that was the first in its graph.
    pub fn as_added(graph: &Graph<'_>, table: &'a StatementTable<'a>, root: Id) -> Self {
        Self::from_nodes(graph, table, root, |id| ScheduleNode::added_as(graph, id))
    }

    fn from_nodes(
        graph: &Graph<'_>,
        table: &'a StatementTable<'a>,
        root: Id,
        node: impl Fn(Id) -> Option<ScheduleNode>,
    ) -> Self {
        let node = |class| node(class).expect("only well-formed terms are admitted");
        let code = node(root).children()[0];
        let (mut nodes, mut pending) = (IndexMap::new(), vec![(code, None)]);
        while let Some((class, shared_by)) = pending.pop() {
            let (mut own, mut inside) = (node(class), shared_by);
            // Teams do not nest. A wavefront belongs to the node directly around it.
            match (&mut own, shared_by) {
                (ScheduleNode::Loop { kind: LoopKind::Threads, body, .. }, None) => inside = Some(*body),
                (ScheduleNode::Loop { kind: kind @ (LoopKind::Threads | LoopKind::Wavefront), .. }, Some(body))
                    if body != class || *kind == LoopKind::Threads =>
                {
                    *kind = LoopKind::For
                }
                _ => {}
            }
            nodes.insert(class, (own, graph.data(class).tile().expect("the operands of code are code")));
            pending.extend(own.children().into_iter().map(|child| (child, inside)));
        }
        Self { table, nodes, code, is_forced: false }
    }

    pub fn node(&self, class: Id) -> ScheduleNode {
        self.nodes[&class].0
    }

    pub fn tile(&self, class: Id) -> Tile {
        self.nodes[&class].1
    }

    /// The map of each statement, in program order.
    pub fn maps(&self) -> impl Iterator<Item = &'a Map> {
        self.table.statements(self.tile(self.code)).map(|placed| &placed.map)
    }

    /// The classes of the term, each before those inside it.
    pub fn classes(&self) -> impl DoubleEndedIterator<Item = Id> {
        self.nodes.keys().copied()
    }

    /// The classes from `top` down to a statement in it, outermost first.
    pub fn path(&self, top: Id, statement: usize) -> impl Iterator<Item = Id> {
        let holds =
            move |&class: &Id| self.table.statements(self.tile(class)).any(|own| own.map.statement == statement);
        std::iter::successors(Some(top), move |&class| self.node(class).children().into_iter().find(holds))
    }

    /// Whether every access stays, and in its order, so that it does not matter which of them overlap.
    pub fn keeps_order(&self) -> bool {
        self.classes().all(|class| match self.node(class) {
            ScheduleNode::Statement | ScheduleNode::Nest(_) => true,
            ScheduleNode::Seq(first, second) => self.table.follows_in_order(self.tile(first), self.tile(second)),
            ScheduleNode::Loop { coordinate, kind: LoopKind::For | LoopKind::Copies, .. } => {
                self.table.walks_in_order(self.tile(class), coordinate)
            }
            _ => false,
        })
    }

    /// The term under `class` as a rule would spell it, with only the maps that are not the program's own.
    pub fn spell(&self, class: Id) -> String {
        let head = match self.node(class) {
            ScheduleNode::Statement => {
                let spell = |Placed { map, is_original, .. }: &Placed| match is_original {
                    true => format!("S{}{}", map.statement, map.mark()),
                    false => format!("S{}{}", map.statement, map.spell(self.table.nest)),
                };
                return self.table.statements(self.tile(class)).map(spell).collect();
            }
            ScheduleNode::Seq(..) => "seq".to_owned(),
            ScheduleNode::Loop { coordinate, block, step, kind, .. } => {
                let step = if kind.is_straight() { String::new() } else { format!(" {step}") };
                format!("{} {coordinate} {block}{step}", kind.operator())
            }
            ScheduleNode::Pack(read, _) => format!("pack {read}"),
            ScheduleNode::Packed(read, _) => format!("packed {read}"),
            ScheduleNode::Steady(_) => "steady".to_owned(),
            ScheduleNode::Held(_) => "held".to_owned(),
            ScheduleNode::Nest(_) => "nest".to_owned(),
        };
        let children: Vec<_> = self.node(class).children().into_iter().map(|child| self.spell(child)).collect();
        format!("({head} {})", children.join(" "))
    }
}

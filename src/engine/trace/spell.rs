//! The terms of a graph, as text.

use egg::{Analysis, Id, Language};
use rustc_hash::FxHashMap;

use crate::engine::graph::Graph;
use crate::engine::journal::{Application, Journal, MatchRecord};

/// The most nodes that one term shows.
const MAX_NODES: usize = 120;
/// How many levels of a match's operands are shown, below what its pattern took.
const OPERAND_DEPTH: usize = 2;

/// A finished graph with its journal.
pub struct Speller<'a, L: Language, N: Analysis<L>> {
    pub graph: &'a Graph<L, N>,
    pub journal: &'a Journal<L>,
    label: &'a dyn Fn(Id, &L) -> String,
    /// By canonical form, the first node that has it.
    firsts: FxHashMap<L, Id>,
}

impl<'a, L: Language, N: Analysis<L>> Speller<'a, L, N> {
    pub fn new(graph: &'a Graph<L, N>, journal: &'a Journal<L>, label: &'a dyn Fn(Id, &L) -> String) -> Self {
        let mut firsts = FxHashMap::default();
        for (index, node) in graph.egraph.nodes().iter().enumerate() {
            firsts.entry(node.clone().map_children(|child| graph.find(child))).or_insert(Id::from(index));
        }
        Self { graph, journal, label, firsts }
    }

    pub fn node(&self, id: Id) -> &'a L {
        self.graph.egraph.id_to_node(id)
    }

    pub fn is_input(&self, id: Id) -> bool {
        usize::from(id) < self.journal.input_nodes
    }

    /// The first node that is congruent with `node`.
    pub fn first(&self, node: &L) -> Option<Id> {
        self.firsts.get(&node.clone().map_children(|child| self.graph.find(child))).copied()
    }

    /// Each class that a match faced, with the node that it took. The root is first.
    pub fn taken(&self, record: &MatchRecord<L>) -> Vec<(Id, Id)> {
        let id = |faced: Id, node: &L| self.first(node).unwrap_or(faced);
        record.trail.iter().map(|(faced, node)| (self.graph.find(*faced), id(*faced, node))).collect()
    }

    /// The node that an application made for one of its results, or else the result itself.
    pub fn made(&self, application: &Application<L>, result: Id) -> Id {
        let mut nodes = application.nodes.clone().rev().map(Id::from);
        nodes.find(|&id| self.graph.find(id) == self.graph.find(result)).unwrap_or(result)
    }

    /// A node as it was added.
    pub fn plain(&self, id: Id) -> String {
        self.spell(id, usize::MAX, &|_, _| None)
    }

    /// The same, or what the input calls it.
    pub fn brief(&self, id: Id) -> String {
        self.journal.names.get(&id).cloned().unwrap_or_else(|| self.spell(id, OPERAND_DEPTH, &|_, _| None))
    }

    pub fn matched(&self, record: &MatchRecord<L>) -> String {
        let taken = self.taken(record);
        let inner = |parent: Id, child: Id| {
            let is_here = |&&(faced, id): &&(Id, Id)| faced == self.graph.find(child) && id != parent;
            taken[1..].iter().find(is_here).map(|&(_, id)| id).filter(|_| taken.iter().any(|&(_, id)| id == parent))
        };
        self.spell(taken[0].1, OPERAND_DEPTH, &inner)
    }

    pub fn given(&self, application: &Application<L>, made: Id) -> String {
        if !application.nodes.contains(&usize::from(made)) {
            return self.brief(made);
        }
        let inner = |parent: Id, child: Id| {
            let mut earlier = (application.nodes.start..usize::from(parent)).rev().map(Id::from);
            earlier.find(|&id| self.graph.find(id) == self.graph.find(child))
        };
        self.spell(made, OPERAND_DEPTH, &inner)
    }

    /// `inner` gives the node to show for an operand of a parent. Other operands go by their names in the
    /// input, or are shown as they were added, to `depth` levels.
    pub fn spell(&self, id: Id, depth: usize, inner: &dyn Fn(Id, Id) -> Option<Id>) -> String {
        self.write(id, (depth, depth), inner, &mut MAX_NODES.clone())
    }

    fn write(&self, id: Id, depths: (usize, usize), inner: &dyn Fn(Id, Id) -> Option<Id>, room: &mut usize) -> String {
        let (node, (depth, full_depth)) = (self.node(id), depths);
        if node.is_leaf() {
            return self.journal.names.get(&id).cloned().unwrap_or_else(|| (self.label)(id, node));
        } else if *room == 0 || depth == 0 {
            return "...".to_owned();
        }
        *room -= 1;
        let mut text = format!("({}", (self.label)(id, node));
        for &child in node.children() {
            text.push(' ');
            text += &match (inner(id, child), self.journal.names.get(&child)) {
                (Some(shown), _) => self.write(shown, (full_depth, full_depth), inner, room),
                (None, Some(name)) => name.clone(),
                (None, None) => self.write(child, (depth - 1, full_depth), &|_, _| None, room),
            };
        }
        text + ")"
    }
}

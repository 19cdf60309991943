//! An extracted term.

use egg::Id;
use indexmap::IndexMap;

use super::super::nest::Nest;
use super::super::notation::join;
use super::super::placement::Placed;
use super::super::terms::{Atom, Graph, Node};
use super::super::work::{Space, Work};
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::engine::extraction::Extracted;
use crate::engine::terms::Term;

/// The names of a statement's counters in notes, by depth.
const COUNTERS: [char; 6] = ['i', 'j', 'k', 'l', 'm', 'n'];

pub struct Choice<'a> {
    pub space: &'a Space<'a>,
    /// By class, each before those inside it.
    nodes: IndexMap<Id, (Node, Work)>,
    /// The class under the root.
    pub code: Id,
}

impl<'a> Choice<'a> {
    pub fn new(graph: &Graph<'_>, space: &'a Space<'a>, extracted: &Extracted<'_, Term<Atom>, ()>, root: Id) -> Self {
        let node = |class| Node::read(graph, extracted.node(class).1).expect("only well-formed terms are admitted");
        let code = node(root).children()[0];
        let (mut nodes, mut pending) = (IndexMap::new(), vec![code]);
        while let Some(class) = pending.pop() {
            nodes.insert(class, (node(class), graph.data(class).work().expect("the operands of code are code")));
            pending.extend(node(class).children());
        }
        Self { space, nodes, code }
    }

    pub fn node(&self, class: Id) -> Node {
        self.nodes[&class].0
    }

    pub fn work(&self, class: Id) -> Work {
        self.nodes[&class].1
    }

    /// The classes of the term, each before those inside it.
    pub fn classes(&self) -> impl DoubleEndedIterator<Item = Id> {
        self.nodes.keys().copied()
    }

    /// Whether every access stays, and in its order, so that it does not matter which of them overlap.
    pub fn keeps_order(&self) -> bool {
        self.classes().all(|class| match self.node(class) {
            Node::Statement | Node::Nest(_) => true,
            Node::Seq(first, second) => self.space.follows_in_order(self.work(first), self.work(second)),
            Node::Loop { coordinate, .. } => self.space.walks_in_order(self.work(class), coordinate),
            Node::Steady(_) | Node::Held(_) => false,
        })
    }

    /// The term under `class` as a rule would spell it, with only the maps that are not the program's own.
    pub fn spell(&self, class: Id) -> String {
        let head = match self.node(class) {
            Node::Statement => {
                return self
                    .space
                    .statements(self.work(class))
                    .map(|placed| spell_statement(self.space.nest, placed))
                    .collect();
            }
            Node::Seq(..) => "seq".to_owned(),
            Node::Loop { coordinate, block, unrolled: true, .. } => format!("copies {coordinate} {block}"),
            Node::Loop { coordinate, block, step, .. } => format!("for {coordinate} {block} {step}"),
            Node::Steady(_) => "steady".to_owned(),
            Node::Held(_) => "held".to_owned(),
            Node::Nest(_) => "nest".to_owned(),
        };
        format!("({head} {})", join(self.node(class).children().into_iter().map(|child| self.spell(child)), " "))
    }
}

fn spell_statement(nest: &Nest, placed: &Placed) -> String {
    let map = spell_map(nest, placed);
    let shown = if placed.is_original { map.rsplit(']').next().unwrap_or_default() } else { &map };
    format!("S{}{shown}", placed.map.statement)
}

/// A statement's coordinates, with a prime if its scalars are expanded.
pub fn spell_map(nest: &Nest, placed: &Placed) -> String {
    let term = |(monomial, factor): (&[Variable], i64)| {
        let name = match monomial {
            [Variable::Counter(level)] => COUNTERS[nest.levels[*level].path.len() - 1].to_string(),
            [Variable::Parameter(index)] => format!("p{index}"),
            _ => return format!("{factor:+}"),
        };
        if factor.abs() == 1 { format!("{factor:+}").replace('1', &name) } else { format!("{factor:+}{name}") }
    };
    let form =
        |value: &Polynomial| value.terms().rev().map(term).collect::<String>().trim_start_matches('+').to_owned();
    let axes = join(placed.map.axes.iter().map(|axis| form(&axis.value)), ",");
    format!("[{axes}]{}", if placed.map.expanded { "'" } else { "" })
}

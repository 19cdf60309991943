//! Where the terms of a class can be computed.
//!
//! The leaves, pinned and given nodes of a term lie on one path of the dominator tree, so the term can be computed
//! wherever the last of them is available. Placement relies on two things that the rule files ensure by their
//! form, and that are checked here for everything else: all members of a class have one scope, and an edge
//! never leads to a narrower one. A class's own instructions are not enough to go by, since a rule can derive
//! the class anywhere in its scope.

use egg::Id;

use super::language::{Node, Operation, ScalarGraph};
use crate::analysis::control::points::{Points, Scope};
use crate::ir::{Opcode, Value};

pub struct Scopes {
    points: Points,
    /// By id, as far as has been asked.
    nodes: Vec<Scope>,
}

impl Scopes {
    pub fn new(points: Points) -> Self {
        Self { points, nodes: Vec::new() }
    }

    pub fn of_value(&self, value: Value) -> Scope {
        self.points.of_value(value)
    }

    pub fn of(&mut self, graph: &ScalarGraph, class: Id) -> Scope {
        for node in graph.egraph.nodes().iter().take(usize::from(class) + 1).skip(self.nodes.len()) {
            self.nodes.push(match node {
                Node::Leaf(index) => self.of_value(graph.egraph.analysis.leaves[*index as usize].0),
                Node::Given(index, _) => graph.egraph.analysis.givens[*index as usize].scope,
                Node::Literal(_) | Node::Number(_) => Scope::CONSTANT,
                Node::Op(Operation { opcode: Opcode::Phi, pinned: Some(first), .. }) => self.of_value((*first).into()),
                Node::Op(operation) => {
                    let operands = operation.operands().iter().map(|&operand| self.nodes[usize::from(operand)]);
                    operands.chain(operation.pinned.map(|id| self.of_value(id.into()))).max().unwrap_or(Scope::CONSTANT)
                }
            });
        }
        self.nodes[usize::from(class)]
    }
}

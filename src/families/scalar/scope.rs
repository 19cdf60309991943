//! Where the terms of a class can be computed.
//!
//! The leaves and pinned nodes of a term lie on one path of the dominator tree, so the term can be computed
//! wherever the last of them is available. Placement relies on two things that the rule files ensure by their
//! form, and that are checked here for everything else: all members of a class have one scope, and an edge
//! never leads to a narrower one. A class's own instructions are not enough to go by, since a rule can derive
//! the class anywhere in its scope.

use egg::Id;
use index_vec::{IndexVec, index_vec};

use super::language::{Node, ScalarGraph};
use crate::analysis::cfg::Cfg;
use crate::analysis::dominators::Dominators;
use crate::ir::{Function, InstId, Op, Value};

/// A range of points in preorder of the dominator tree. Of two that nest, the narrower is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope {
    start: u32,
    end: u32,
}

impl Scope {
    /// Of a term that has only literals.
    pub const CONSTANT: Self = Self { start: 0, end: u32::MAX };
    /// Of arguments, globals and the like.
    const FUNCTION: Self = Self { start: 1, end: u32::MAX };
    const UNREACHABLE: Self = Self { start: u32::MAX, end: u32::MAX };

    pub fn contains(self, other: Self) -> bool {
        (self.start..self.end).contains(&other.start)
    }
}

pub struct Scopes {
    results: IndexVec<InstId, Scope>,
    /// By id, as far as has been asked.
    nodes: Vec<Scope>,
}

impl Scopes {
    pub fn new(function: &Function, cfg: &Cfg, dominators: &Dominators) -> Self {
        // A block has one point for its phis, then one after each instruction.
        let mut starts = vec![Scope::FUNCTION.start + 1];
        for &block in &dominators.preorder {
            starts.push(starts[starts.len() - 1] + 1 + function[block].insts.len() as u32);
        }
        let whole = |block| {
            let subtree = dominators.subtree(block);
            Scope { start: starts[subtree.start as usize], end: starts[subtree.end as usize] }
        };
        let mut results = index_vec![Scope::UNREACHABLE; function.insts.len()];
        for &block in &dominators.preorder {
            let scope = whole(block);
            for (&id, start) in function[block].insts.iter().zip(scope.start + 1..) {
                results[id] = match function[id].blocks.first() {
                    _ if function[id].op == Op::Phi => scope,
                    // The result of an `invoke` exists only along its first edge.
                    Some(&next) if cfg.predecessors(next) == [block] && !function[id].blocks[1..].contains(&next) => {
                        whole(next)
                    }
                    Some(_) => Scope { start, end: start + 1 },
                    None => Scope { start, ..scope },
                };
            }
        }
        Self { results, nodes: Vec::new() }
    }

    pub fn of_value(&self, value: Value) -> Scope {
        value.as_inst().map_or(Scope::FUNCTION, |id| self.results[id])
    }

    pub fn of(&mut self, graph: &ScalarGraph, class: Id) -> Scope {
        for node in graph.egraph.nodes().iter().take(usize::from(class) + 1).skip(self.nodes.len()) {
            self.nodes.push(match node {
                Node::Leaf(index) => self.of_value(graph.egraph.analysis.leaves[*index as usize].0),
                Node::Literal(_) | Node::Number(_) => Scope::CONSTANT,
                Node::Op(operation) => {
                    let operands = operation.operands().iter().map(|&operand| self.nodes[usize::from(operand)]);
                    operands.chain(operation.pinned.map(|id| self.results[id])).max().unwrap_or(Scope::CONSTANT)
                }
            });
        }
        self.nodes[usize::from(class)]
    }
}

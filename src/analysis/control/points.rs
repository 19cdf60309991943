//! The places in a function, numbered so that those which one place dominates form a range.

use index_vec::{IndexVec, index_vec};

use super::cfg::Cfg;
use super::dominators::Dominators;
use crate::ir::{BlockId, Function, InstId, Op, Value};

/// A block has a point before each instruction, one after the last, and then one on each edge that leaves it.
pub type Point = u32;

/// A range of points. Of two that nest, the narrower is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope {
    pub start: Point,
    pub end: Point,
}

impl Scope {
    /// Of a term that has only literals.
    pub const CONSTANT: Self = Self { start: 0, end: Point::MAX };
    /// Of arguments, globals and the like.
    const FUNCTION: Self = Self { start: 1, end: Point::MAX };
    const UNREACHABLE: Self = Self { start: Point::MAX, end: Point::MAX };

    pub fn only(point: Point) -> Self {
        Self { start: point, end: point + 1 }
    }

    pub fn has(self, point: Point) -> bool {
        (self.start..self.end).contains(&point)
    }

    pub fn contains(self, other: Self) -> bool {
        self.has(other.start)
    }
}

#[derive(Clone)]
pub struct Points {
    blocks: IndexVec<BlockId, Scope>,
    results: IndexVec<InstId, Scope>,
}

impl Points {
    pub fn new(function: &Function, cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut starts = vec![Scope::FUNCTION.start + 1];
        for &block in &dominators.preorder {
            let count = function[block].insts.len() + 1 + function.successors(block).len();
            starts.push(starts[starts.len() - 1] + count as Point);
        }
        let mut blocks = index_vec![Scope::UNREACHABLE; cfg.block_count()];
        for &block in &dominators.preorder {
            let subtree = dominators.subtree(block);
            blocks[block] = Scope { start: starts[subtree.start as usize], end: starts[subtree.end as usize] };
        }
        let mut results = index_vec![Scope::UNREACHABLE; function.insts.len()];
        for &block in &dominators.preorder {
            let scope = blocks[block];
            for (&id, start) in function[block].insts.iter().zip(scope.start + 1..) {
                results[id] = match function[id].blocks.first() {
                    _ if function[id].op == Op::Phi => scope,
                    // The result of an `invoke` exists only along its first edge.
                    Some(&next) if cfg.predecessors(next) == [block] && !function[id].blocks[1..].contains(&next) => {
                        blocks[next]
                    }
                    Some(_) => Scope::only(start),
                    None => Scope { start, ..scope },
                };
            }
        }
        Self { blocks, results }
    }

    /// What `block` dominates.
    pub fn of_block(&self, block: BlockId) -> Scope {
        self.blocks[block]
    }

    /// Where `value` is available.
    pub fn of_value(&self, value: Value) -> Scope {
        value.as_inst().map_or(Scope::FUNCTION, |id| self.results[id])
    }

    /// The point before instruction number `index` of a reachable block.
    pub fn before(&self, block: BlockId, index: usize) -> Point {
        self.blocks[block].start + index as Point
    }

    /// The instructions of a reachable block, each with what the point before it dominates.
    pub fn before_each<'f>(
        &self,
        function: &'f Function,
        block: BlockId,
    ) -> impl Iterator<Item = (InstId, Scope)> + use<'f> {
        let scope = self.blocks[block];
        function[block].insts.iter().zip(scope.start..).map(move |(&id, start)| (id, Scope { start, ..scope }))
    }

    /// The point on the edge from a reachable block to its successor number `index`.
    pub fn on_edge(&self, function: &Function, block: BlockId, index: usize) -> Point {
        self.blocks[block].start + (function[block].insts.len() + 1 + index) as Point
    }
}

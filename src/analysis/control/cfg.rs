//! The control-flow graph of a function's reachable blocks.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use crate::ir::{BlockId, Function};

pub struct Cfg {
    /// The reachable blocks in reverse postorder.
    pub order: Vec<BlockId>,
    ranks: IndexVec<BlockId, Option<u32>>,
    predecessors: IndexVec<BlockId, SmallVec<[BlockId; 2]>>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let order = reverse_postorder(function);
        let mut ranks = index_vec![None; function.blocks.len()];
        let mut predecessors = index_vec![SmallVec::new(); function.blocks.len()];
        for (&block, rank) in order.iter().zip(0..) {
            ranks[block] = Some(rank);
            for &successor in function.successors(block) {
                if predecessors[successor].last() != Some(&block) {
                    predecessors[successor].push(block);
                }
            }
        }
        Self { order, ranks, predecessors }
    }

    /// Counts unreachable and erased blocks too, so that tables can be indexed by any id.
    pub fn block_count(&self) -> usize {
        self.ranks.len()
    }

    /// The position in [`Self::order`], or `None` for an unreachable block.
    pub fn rank(&self, block: BlockId) -> Option<u32> {
        self.ranks[block]
    }

    /// The reachable predecessors, each once, in reverse postorder.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block]
    }
}

/// The reachable blocks, each before those that it dominates.
pub fn reverse_postorder(function: &Function) -> Vec<BlockId> {
    let mut seen = index_vec![false; function.blocks.len()];
    let mut order = Vec::with_capacity(function.layout.len());
    let mut path = vec![(function.entry(), function.successors(function.entry()).iter())];
    seen[function.entry()] = true;
    while let Some((block, successors)) = path.last_mut() {
        match successors.rfind(|&&successor| !seen[successor]) {
            Some(&successor) => {
                seen[successor] = true;
                path.push((successor, function.successors(successor).iter()));
            }
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

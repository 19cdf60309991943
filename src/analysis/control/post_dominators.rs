//! The post-dominator tree: where the ways on from a block meet again.

use index_vec::{IndexVec, index_vec};
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};

use super::cfg::Cfg;
use crate::analysis::walk::reachable;
use crate::ir::BlockId;

/// A way ends at a block without successors. A loop that has no way to one is taken to end at its last block.
pub struct PostDominators {
    parents: IndexVec<BlockId, Option<BlockId>>,
}

impl PostDominators {
    /// In the graph of the blocks that `is_kept` accepts, which must include the predecessors of each.
    pub fn new(cfg: &Cfg, is_kept: impl Fn(BlockId) -> bool) -> Self {
        let count = cfg.block_count();
        let node = |block: BlockId| NodeIndex::new(block.index());
        let last_first = || cfg.order.iter().rev().copied().filter(|&block| is_kept(block));
        let mut reversed = DiGraph::<(), ()>::with_capacity(count + 1, 2 * count);
        for _ in 0..count {
            reversed.add_node(());
        }
        let exit = reversed.add_node(());
        let mut goes_on: IndexVec<BlockId, _> = index_vec![false; count];
        for block in last_first() {
            for &before in cfg.predecessors(block) {
                reversed.add_edge(node(block), node(before), ());
                goes_on[before] = true;
            }
        }

        let mut has_end: IndexVec<BlockId, _> = index_vec![false; count];
        for block in last_first().filter(|&block| !goes_on[block]).chain(last_first()) {
            if !has_end[block] {
                reversed.add_edge(exit, node(block), ());
                let endless = |block| cfg.predecessors(block).iter().copied().filter(|&before| !has_end[before]);
                for before in reachable([block], endless) {
                    has_end[before] = true;
                }
            }
        }

        let tree = simple_fast(&reversed, exit);
        let parent = |index| tree.immediate_dominator(NodeIndex::new(index)).filter(|&parent| parent != exit);
        Self { parents: (0..count).map(|index| parent(index).map(|parent| BlockId::new(parent.index()))).collect() }
    }

    /// The nearest other block on every way from `block` to an end.
    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        self.parents[block]
    }
}

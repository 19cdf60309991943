//! The dominator tree, by the iteration of Cooper, Harvey and Kennedy.
//!
//! petgraph's version hashes every node and has no constant-time query, which placement needs.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};

use super::cfg::Cfg;
use crate::ir::BlockId;

pub struct Dominators {
    /// The positions in `preorder` of the blocks that each one dominates. Empty if it is unreachable.
    subtrees: IndexVec<BlockId, Range<u32>>,
    /// The reachable blocks, each directly followed by those that it dominates.
    pub preorder: Vec<BlockId>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let parents = immediate_dominators(cfg);
        let mut sizes: IndexVec<BlockId, u32> = index_vec![1; cfg.block_count()];
        for &block in cfg.order.iter().rev() {
            if let Some(parent) = parents[block] {
                sizes[parent] += sizes[block];
            }
        }
        let mut subtrees = index_vec![0..0; cfg.block_count()];
        let mut next_free = index_vec![0; cfg.block_count()];
        let mut preorder = cfg.order.clone();
        for &block in &cfg.order {
            let start = parents[block].map_or(0, |parent| {
                next_free[parent] += sizes[block];
                next_free[parent] - sizes[block]
            });
            (subtrees[block], next_free[block]) = (start..start + sizes[block], start + 1);
            preorder[start as usize] = block;
        }
        Self { subtrees, preorder }
    }

    /// A block dominates itself. False if either is unreachable.
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        !self.subtrees[below].is_empty() && self.subtrees[above].contains(&self.subtrees[below].start)
    }

    /// The positions in [`Self::preorder`] of the blocks that `block` dominates.
    pub fn subtree(&self, block: BlockId) -> Range<u32> {
        self.subtrees[block].clone()
    }
}

fn immediate_dominators(cfg: &Cfg) -> IndexVec<BlockId, Option<BlockId>> {
    let mut parents: IndexVec<BlockId, Option<BlockId>> = index_vec![None; cfg.block_count()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order[1..] {
            let common = |mut a: BlockId, mut b: BlockId| {
                while a != b {
                    let later = if cfg.rank(a) > cfg.rank(b) { &mut a } else { &mut b };
                    *later = parents[*later].unwrap_or(cfg.order[0]);
                }
                a
            };
            // Latest first: a long chain of exits to one block is then climbed once.
            let known = cfg.predecessors(block).iter().rev().copied();
            let parent = known.filter(|&other| other == cfg.order[0] || parents[other].is_some()).reduce(common);
            changed |= std::mem::replace(&mut parents[block], parent) != parent;
        }
    }
    parents
}

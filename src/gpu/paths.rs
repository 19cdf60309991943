//! The ways that the work-items of a group can take while they still matter to one another.
//!
//! A work-item that can reach no further access or barrier has *left*: the hardware stops waiting for it. The edges on
//! which it leaves are not part of this graph, so an early return parts nobody.

use index_vec::{IndexVec, index_vec};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::control::post_dominators::PostDominators;
use crate::analysis::walk::reachable;
use crate::ir::BlockId;

pub type BlockSet = IndexSet<BlockId, FxBuildHasher>;

pub struct Paths {
    /// The blocks in which a work-item has not left.
    pub active: BlockSet,
    successors: IndexVec<BlockId, SmallVec<[BlockId; 2]>>,
    post_dominators: PostDominators,
}

impl Paths {
    /// `events` are the blocks with an access or a barrier.
    pub fn new(analyses: &FunctionAnalyses<'_>, events: impl IntoIterator<Item = BlockId>) -> Self {
        let cfg = analyses.cfg();
        let active = reachable(events, |block| cfg.predecessors(block).iter().copied());
        let mut successors: IndexVec<BlockId, SmallVec<_>> = index_vec![SmallVec::new(); cfg.block_count()];
        for &block in &active {
            for &before in cfg.predecessors(block) {
                successors[before].push(block);
            }
        }
        let post_dominators = PostDominators::new(cfg, |block| active.contains(&block));
        Self { active, successors, post_dominators }
    }

    /// Each once, and without those by which a work-item leaves.
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        &self.successors[block]
    }

    pub fn forks_at(&self, block: BlockId) -> bool {
        self.successors[block].len() > 1
    }

    /// The nearest block on every way on from `fork`.
    pub fn join(&self, fork: BlockId) -> Option<BlockId> {
        self.post_dominators.immediate(fork)
    }

    /// The blocks after `fork` and before its join.
    pub fn arms(&self, fork: BlockId) -> BlockSet {
        self.arms_until(fork, |_| false)
    }

    /// The same, without going on from the blocks that `stops` accepts.
    pub fn arms_until(&self, fork: BlockId, stops: impl Fn(BlockId) -> bool) -> BlockSet {
        let join = self.join(fork);
        let next = |block: BlockId| self.successors[block].iter().copied().filter(move |&to| Some(to) != join);
        reachable(next(fork), |block| (!stops(block)).then(|| next(block)).into_iter().flatten())
    }

    /// `start` and all that may follow.
    pub fn after(&self, start: impl IntoIterator<Item = BlockId>) -> BlockSet {
        reachable(start, |block| self.successors[block].iter().copied())
    }
}

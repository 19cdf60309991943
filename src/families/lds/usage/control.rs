//! Where the work-items of a group may part, and which barriers they all reach together.
//!
//! A work-item that can reach no further access or barrier has *left*: the hardware stops waiting for it. The edges on
//! which it leaves are not part of this graph, so an early return parts nobody.

use index_vec::{IndexVec, index_vec};
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use smallvec::SmallVec;

use super::Kernel;
use super::barriers::{Meeting, meeting};
use super::uniform::{Loads, can_take_turns, varying};
use crate::ir::BlockId;

pub type BlockSet = IndexVec<BlockId, bool>;

pub struct Paths {
    /// Each once, and without those by which a work-item leaves.
    pub successors: IndexVec<BlockId, SmallVec<[BlockId; 2]>>,
    /// The nearest block on every way on from each one.
    pub joins: IndexVec<BlockId, Option<BlockId>>,
}

pub struct Control {
    pub paths: Paths,
    /// The blocks with a barrier of any kind, or with a call that may hold one.
    pub meetings: BlockSet,
    /// The barriers at which all the work-items that have not left arrive together.
    pub barriers: BlockSet,
    /// The blocks that a part of the group may reach after the rest has left.
    pub thinned: BlockSet,
    /// The blocks at whose end work-items may go different ways.
    pub forks: Vec<BlockId>,
}

/// The blocks among `start`, and all that `next` leads to from them.
pub fn flood<I: IntoIterator<Item = BlockId>>(
    count: usize,
    start: impl IntoIterator<Item = BlockId>,
    mut next: impl FnMut(BlockId) -> I,
) -> BlockSet {
    let (mut seen, mut pending) = (index_vec![false; count], Vec::from_iter(start));
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut seen[block], true) {
            pending.extend(next(block));
        }
    }
    seen
}

pub fn members(set: &BlockSet) -> impl Iterator<Item = BlockId> {
    set.indices().filter(|&block| set[block])
}

impl Paths {
    fn new(kernel: &Kernel<'_>, active: &BlockSet) -> Self {
        let (count, exit) = (active.len(), NodeIndex::new(active.len()));
        let node = |block: BlockId| NodeIndex::new(block.index());
        let mut successors = index_vec![SmallVec::<[BlockId; 2]>::new(); count];
        let mut reversed = DiGraph::<(), ()>::new();
        (0..=count).for_each(|_| _ = reversed.add_node(()));
        for block in members(active) {
            successors[block].extend(kernel.body.successors(block).iter().copied().filter(|&next| active[next]));
            successors[block].sort_unstable();
            successors[block].dedup();
            successors[block].iter().for_each(|&next| _ = reversed.add_edge(node(next), node(block), ()));
        }
        // A loop that is only ever left for good has no way out in this graph, and gets one at its last block.
        let last_first = || kernel.cfg.order.iter().rev().copied().filter(|&block| active[block]);
        let mut ends = index_vec![false; count];
        for block in last_first().filter(|&block| successors[block].is_empty()).chain(last_first()) {
            if !ends[block] {
                reversed.add_edge(exit, node(block), ());
            }
            let mut pending = vec![block];
            while let Some(block) = pending.pop() {
                if !std::mem::replace(&mut ends[block], true) {
                    pending.extend(kernel.cfg.predecessors(block));
                }
            }
        }
        let tree = simple_fast(&reversed, exit);
        let join = |block| tree.immediate_dominator(node(block)).filter(|&join| join != exit);
        let joins = active.indices().map(|block| join(block).map(|join| BlockId::new(join.index()))).collect();
        Self { successors, joins }
    }

    /// The blocks after `fork` and before its join, not going on from those that `stop` accepts.
    pub fn arms(&self, fork: BlockId, stop: impl Fn(BlockId) -> bool) -> BlockSet {
        let next = |block: BlockId| self.successors[block].iter().copied().filter(|&to| Some(to) != self.joins[fork]);
        flood(self.joins.len(), next(fork), |block| (!stop(block)).then(|| next(block)).into_iter().flatten())
    }

    pub fn after(&self, start: impl IntoIterator<Item = BlockId>) -> BlockSet {
        flood(self.joins.len(), start, |block| self.successors[block].iter().copied())
    }
}

impl Control {
    pub fn new(kernel: &Kernel<'_>) -> Self {
        let Kernel { module, body, cfg, .. } = *kernel;
        let count = body.blocks.len();
        let (mut meetings, mut barriers) = (index_vec![false; count], index_vec![false; count]);
        let mut out_of_step = Vec::new();
        for &block in &cfg.order {
            for kind in body[block].insts.iter().filter_map(|&id| meeting(module, &body[id])) {
                meetings[block] = true;
                match kind {
                    Meeting::Barrier => barriers[block] = body[block].insts.len() == 2,
                    Meeting::Possible if !kernel.hides_barrier => {}
                    _ => out_of_step.push(block),
                }
            }
        }
        let events = members(&meetings).chain(kernel.accesses.values().flatten().map(|access| access.block));
        let active = flood(count, events, |block| cfg.predecessors(block).iter().copied());
        let paths = Paths::new(kernel, &active);
        let branching = |loads| {
            let varies = varying(kernel, &paths, loads);
            members(&active).filter(move |&block| varies[body.terminator(block)])
        };
        let is_fork = |&block: &BlockId| paths.successors[block].len() > 1;
        let forks = branching(Loads::MayDiffer).filter(is_fork).collect();

        // The hardware counts arrivals at any barrier, so one that only some work-items pass shifts all later ones.
        // A branch on a load that races is undefined, so only other synchronization can make a load decide that.
        let parting = Vec::from_iter(branching(if can_take_turns(kernel) { Loads::MayDiffer } else { Loads::Agree }));
        let skips_barrier = |&fork: &BlockId| members(&paths.arms(fork, |_| false)).any(|block| meetings[block]);
        out_of_step.extend(parting.iter().copied().filter(is_fork).filter(skips_barrier));
        members(&paths.after(out_of_step)).for_each(|block| barriers[block] = false);
        let may_leave = |&block: &BlockId| body.successors(block).iter().any(|&next| !active[next]);
        let thinned = paths.after(parting.into_iter().filter(may_leave));
        Self { paths, meetings, barriers, thinned, forks }
    }
}

//! Where the work-items of a group may part, and which barriers they all reach together.
//!
//! ```text
//! if (id >= n) return;       an early exit: the rest of the group goes on alone
//! barrier();                 uniform, though after an early exit
//! if (id < 32) barrier();    a divergent branch, and a barrier that only some pass
//! barrier();                 not uniform either: the others take it for the one before
//! ```

use super::barriers::BarrierKind;
use super::inlined::InlinedKernel;
use super::paths::{BlockSet, Paths};
use super::uniformity::{Loads, can_take_turns, divergent};
use crate::analysis::cache::FunctionAnalyses;
use crate::ir::BlockId;

pub struct Divergence {
    pub paths: Paths,
    /// The blocks with a barrier of any kind, or with a call that may hold one.
    pub synchronizing: BlockSet,
    /// The barriers at which all the work-items that have not left arrive together.
    pub uniform_barriers: BlockSet,
    /// The blocks that a part of the group may reach after the rest has left.
    pub after_early_exit: BlockSet,
    /// The blocks at whose end work-items may go different ways.
    pub divergent_branches: Vec<BlockId>,
}

impl Divergence {
    /// `analyses` are those of the kernel's body, and `accessing` its blocks that touch the memory in question.
    pub fn new(
        kernel: &InlinedKernel,
        analyses: &FunctionAnalyses<'_>,
        accessing: impl IntoIterator<Item = BlockId>,
    ) -> Self {
        let (module, body) = (analyses.module, &kernel.body);
        let mut synchronizing = BlockSet::default();
        let mut barriers = BlockSet::default();
        let mut out_of_step = Vec::new();
        for &block in &analyses.cfg().order {
            for kind in body[block].insts.iter().filter_map(|&id| BarrierKind::of(module, &body[id])) {
                synchronizing.insert(block);
                match kind {
                    // One that is invoked has no block of its own.
                    BarrierKind::Group if body[block].insts.len() == 2 => {
                        barriers.insert(block);
                    }
                    BarrierKind::Group => {}
                    BarrierKind::Possible if !kernel.hides_barrier => {}
                    BarrierKind::Possible | BarrierKind::Irregular => out_of_step.push(block),
                }
            }
        }
        let paths = Paths::new(analyses, synchronizing.iter().copied().chain(accessing));
        let divergent_ends = |loads| {
            let is_divergent = divergent(analyses, &paths, loads);
            Vec::from_iter(paths.active.iter().copied().filter(|&block| is_divergent[body.terminator(block)]))
        };
        let mut divergent_branches = divergent_ends(Loads::MayDiffer);

        // The hardware counts arrivals at any barrier, so one that only some work-items pass shifts all later ones.
        // A branch on a load that races is undefined, so only other synchronization can make a load decide that.
        let without_races =
            if can_take_turns(analyses) { divergent_branches.clone() } else { divergent_ends(Loads::Agree) };
        let skips_barrier = |&fork: &BlockId| paths.forks_at(fork) && !paths.arms(fork).is_disjoint(&synchronizing);
        out_of_step.extend(without_races.iter().copied().filter(skips_barrier));
        let uniform_barriers = &barriers - &paths.after(out_of_step);
        let may_leave = |&block: &BlockId| body.successors(block).iter().any(|next| !paths.active.contains(next));
        let after_early_exit = paths.after(without_races.into_iter().filter(may_leave));
        divergent_branches.retain(|&block| paths.forks_at(block));
        Self { paths, synchronizing, uniform_barriers, after_early_exit, divergent_branches }
    }
}

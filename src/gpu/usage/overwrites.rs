//! Proof that the phase before a barrier overwrites a variable, so that no older value can be read after it.
//!
//! The phase is run for each work-item, on what follows from its id alone. That gives the bytes which it must store
//! to. The overwrite is complete if they include every byte that the kernel both writes somewhere and reads somewhere.
//!
//! ```text
//! loop { for (i = id; i < 128; i += 64) a[i] = 0; sync; ... }
//! ```
//!
//! In a group of exactly 64, work-item 5 stores to `a[5]` and `a[69]`, and together they store to all 128 elements. So
//! `a` carries nothing from one trip to the next.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::accesses::{Access, Kernel};
use super::bytes;
use crate::analysis::walk::reachable;
use crate::gpu::barriers::is_fenced;
use crate::gpu::divergence::Divergence;
use crate::gpu::evaluator::Evaluator;
use crate::gpu::launch::ItemId;
use crate::gpu::paths::BlockSet;
use crate::gpu::variable::Variable;
use crate::ir::{BlockId, InstId, Op, Value};

/// No target has this much LDS.
const MAX_SIZE: u64 = 1 << 20;

pub struct Overwrites<'a> {
    kernel: &'a Kernel<'a>,
    divergence: &'a Divergence,
    /// Of the work-item that is being run.
    values: Evaluator<'a>,
}

/// The blocks that every work-item is within from its last visit to `start` until it arrives at `barrier`.
struct Phase {
    start: BlockId,
    barrier: BlockId,
    blocks: BlockSet,
}

/// What one work-item must store to in a phase.
#[derive(Default)]
struct Run {
    stored: Vec<Range<u64>>,
    /// The writes in the phase that may store to more than that.
    unsure: Vec<InstId>,
}

impl<'a> Overwrites<'a> {
    pub fn new(kernel: &'a Kernel<'a>, divergence: &'a Divergence) -> Self {
        Self { kernel, divergence, values: Evaluator::new(kernel.module, kernel.body, kernel.launch) }
    }

    pub fn is_complete(&mut self, variable: Variable, barrier: BlockId) -> bool {
        !self.divergence.after_early_exit.contains(&barrier)
            && is_fenced(self.kernel.analyses, barrier)
            && self.prove(variable, barrier).is_some()
    }

    fn prove(&mut self, variable: Variable, barrier: BlockId) -> Option<()> {
        let kernel = self.kernel;
        let (accesses, size) =
            (&kernel.accesses[&variable], bytes::size(kernel.module, variable).filter(|&size| size <= MAX_SIZE)?);
        let writes = Vec::from_iter(accesses.iter().filter(|access| access.writes));
        let phase = self.phase(barrier)?;
        let mut in_phase: FxHashMap<BlockId, Vec<&Access>> = FxHashMap::default();
        for &write in writes.iter().filter(|write| phase.blocks.contains(&write.block)) {
            in_phase.entry(write.block).or_default().push(write);
        }
        if in_phase.values().flatten().all(|write| write.reads) {
            return None;
        }
        let run = |item| Some((item, self.run(item, &phase, &in_phase)?));
        let runs: Vec<_> = kernel.launch.items().map(run).collect::<Option<_>>()?;

        // A byte is settled if nothing reads it, or if a work-item that every group has stores to it.
        let read = bytes::hull(accesses.iter().filter(|access| access.reads))?;
        let mut settled = Vec::from_iter((0..size).map(|byte| !read.contains(&byte)));
        let indices = |bytes: &Range<u64>| bytes.start.min(size) as usize..bytes.end.min(size) as usize;
        for (_, run) in runs.iter().filter(|&&(item, _)| kernel.launch.is_certain(item)) {
            for bytes in &run.stored {
                settled[indices(bytes)].fill(true);
            }
        }
        let is_settled = |bytes: &Range<u64>| !settled[indices(bytes)].contains(&false);
        self.values.phis.clear();
        for write in writes.into_iter().filter(|write| !is_settled(&write.bytes)) {
            // However many work-items there are, each one stores again to what it has written.
            self.values.spend(runs.len())?;
            for (item, run) in
                runs.iter().filter(|(_, run)| !phase.blocks.contains(&write.block) || run.unsure.contains(&write.inst))
            {
                self.values.item = *item;
                let bytes = self.bytes(write)?;
                let is_own = run.stored.iter().any(|own| own.start <= bytes.start && bytes.end <= own.end);
                if !is_own && !is_settled(&bytes) {
                    return None;
                }
            }
        }
        Some(())
    }

    /// Starts at the highest dominator of the barrier that no other barrier follows on the way to it.
    fn phase(&mut self, barrier: BlockId) -> Option<Phase> {
        let (cfg, dominators) = (self.kernel.analyses.cfg(), self.kernel.analyses.dominators());
        let synchronizing = &self.divergence.synchronizing;
        let above = cfg.order[..cfg.rank(barrier)? as usize].iter().rev();
        let mut phase = None;
        for &start in above.filter(|&&block| dominators.dominates(block, barrier)) {
            self.values.spend(cfg.block_count() / 8 + 1)?;
            let blocks = reachable(cfg.predecessors(barrier).iter().copied(), |block| {
                (if block == start || synchronizing.contains(&block) { &[] } else { cfg.predecessors(block) })
                    .iter()
                    .copied()
            });
            if !blocks.is_disjoint(synchronizing) {
                break;
            }
            phase = Some(Phase { start, barrier, blocks });
        }
        phase
    }

    fn run(&mut self, item: ItemId, phase: &Phase, writes: &FxHashMap<BlockId, Vec<&Access>>) -> Option<Run> {
        let (body, divergence) = (self.kernel.body, self.divergence);
        let writes_in = |block: BlockId| writes.get(&block).into_iter().flatten();
        let is_ahead =
            |&block: &BlockId| block == phase.barrier || phase.blocks.contains(&block) && block != phase.start;
        let (mut run, mut block) = (Run::default(), phase.start);
        self.values.item = item;
        self.values.phis.clear();
        while block != phase.barrier {
            self.values.spend(1)?;
            for write in writes_in(block) {
                match self.bytes(write).filter(|_| write.certain && !write.reads) {
                    Some(bytes) => run.stored.push(bytes),
                    None => run.unsure.push(write.inst),
                }
            }
            let mut ahead = divergence.paths.successors(block).iter().copied().filter(is_ahead);
            let only = ahead.next().filter(|_| ahead.next().is_none());
            if let Some(next) = only.or_else(|| self.taken(block)) {
                self.enter(next, block);
                block = next;
            } else {
                // The way is not known, so nothing before the join is.
                let (arms, join) = (divergence.paths.arms(block), divergence.paths.join(block)?);
                self.values.spend(body.blocks.len() / 8)?;
                if !arms.is_subset(&phase.blocks) || arms.contains(&phase.start) {
                    return None;
                }
                run.unsure.extend(arms.iter().copied().flat_map(writes_in).map(|write| write.inst));
                for phi in arms.into_iter().chain([join]).flat_map(|arm| body.phis(arm)) {
                    self.values.phis.remove(phi);
                }
                block = join;
            }
            if !is_ahead(&block) {
                return None;
            }
        }
        Some(run)
    }

    fn taken(&mut self, block: BlockId) -> Option<BlockId> {
        let branch = &self.kernel.body[self.kernel.body.terminator(block)];
        let condition = self.values.evaluate(*branch.operands.first()?)?;
        let index = match &branch.op {
            Op::Br => usize::from(condition.bits() == 0),
            Op::Switch(cases) => {
                cases.iter().position(|&case| case == Value::Literal(condition)).map_or(0, |case| case + 1)
            }
            _ => return None,
        };
        Some(branch.blocks[index])
    }

    fn enter(&mut self, block: BlockId, from: BlockId) {
        let body = self.kernel.body;
        let incoming = |&phi: &InstId| {
            let value = body[phi].incoming().find(|&(_, source)| source == from);
            (phi, value.and_then(|(value, _)| self.values.evaluate(value)))
        };
        for (phi, value) in Vec::from_iter(body.phis(block).iter().map(incoming)) {
            match value {
                Some(value) => self.values.phis.insert(phi, value),
                None => self.values.phis.remove(&phi),
            };
        }
    }

    fn bytes(&mut self, access: &Access) -> Option<Range<u64>> {
        let start = self.values.evaluate(access.address)?.bits() as u64;
        Some(start..start.checked_add(self.values.evaluate(access.length?)?.bits() as u64)?)
    }
}

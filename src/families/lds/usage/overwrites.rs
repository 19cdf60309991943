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
use smallvec::SmallVec;

use super::accesses::{Access, Kernel};
use super::bytes::{self, OFFSET_BITS};
use crate::analysis::walk::reachable;
use crate::families::lds::program::Variable;
use crate::gpu::barriers::is_fenced;
use crate::gpu::divergence::Divergence;
use crate::gpu::launch::{ItemId, id_dimension};
use crate::gpu::paths::BlockSet;
use crate::ir::eval::{Folded, fold};
use crate::ir::{BlockId, Flags, InstId, Literal, Op, Opcode, Type, Value};

/// The steps for all the proofs in one kernel.
const BUDGET: usize = 2_000_000;
/// How deep an expression is evaluated.
const MAX_DEPTH: u32 = 32;
/// No target has this much LDS.
const MAX_SIZE: u64 = 1 << 20;

pub struct Overwrites<'a> {
    kernel: &'a Kernel<'a>,
    divergence: &'a Divergence,
    budget: usize,
    /// The work-item that is being run.
    item: ItemId,
    /// The phis that its run has set. Other values are computed from them on demand.
    phis: FxHashMap<InstId, Literal>,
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
        Self { kernel, divergence, budget: BUDGET, item: [0; 3], phis: FxHashMap::default() }
    }

    pub fn is_complete(&mut self, variable: Variable, barrier: BlockId) -> bool {
        !self.divergence.after_early_exit.contains(&barrier)
            && is_fenced(self.kernel.analyses, barrier)
            && self.prove(variable, barrier).is_some()
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        self.budget = self.budget.saturating_sub(steps);
        if self.budget > 0 { Some(()) } else { None }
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
        self.phis.clear();
        for write in writes.into_iter().filter(|write| !is_settled(&write.bytes)) {
            // However many work-items there are, each one stores again to what it has written.
            self.spend(runs.len())?;
            for (item, run) in
                runs.iter().filter(|(_, run)| !phase.blocks.contains(&write.block) || run.unsure.contains(&write.inst))
            {
                self.item = *item;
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
            self.spend(cfg.block_count() / 8 + 1)?;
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
        self.item = item;
        self.phis.clear();
        while block != phase.barrier {
            self.spend(1)?;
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
                self.spend(body.blocks.len() / 8)?;
                if !arms.is_subset(&phase.blocks) || arms.contains(&phase.start) {
                    return None;
                }
                run.unsure.extend(arms.iter().copied().flat_map(writes_in).map(|write| write.inst));
                for phi in arms.into_iter().chain([join]).flat_map(|arm| body.phis(arm)) {
                    self.phis.remove(phi);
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
        let condition = self.evaluate(*branch.operands.first()?, MAX_DEPTH)?;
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
            (phi, value.and_then(|(value, _)| self.evaluate(value, MAX_DEPTH)))
        };
        for (phi, value) in Vec::from_iter(body.phis(block).iter().map(incoming)) {
            match value {
                Some(value) => self.phis.insert(phi, value),
                None => self.phis.remove(&phi),
            };
        }
    }

    fn bytes(&mut self, access: &Access) -> Option<Range<u64>> {
        let start = self.evaluate(access.address, MAX_DEPTH)?.bits() as u64;
        Some(start..start.checked_add(self.evaluate(access.length?, MAX_DEPTH)?.bits() as u64)?)
    }

    /// An integer, or the offset of a pointer in its variable.
    fn evaluate(&mut self, value: Value, depth: u32) -> Option<Literal> {
        let Kernel { module, body, .. } = *self.kernel;
        let offset = |bytes: u128| Literal::new(Type::Int(OFFSET_BITS), bytes);
        let id = match value {
            Value::Literal(literal) => return matches!(literal.ty, Type::Int(..=64)).then_some(literal),
            Value::Global(_) => return Some(offset(0)),
            _ => value.as_inst().filter(|_| depth > 0)?,
        };
        self.spend(1)?;
        let inst = &body[id];
        if let Some(gep) = inst.as_gep() {
            let mut bytes = self.evaluate(gep.base, depth - 1)?.bits();
            for step in gep.steps() {
                let index = self.evaluate(step.index, depth - 1)?.signed();
                bytes = bytes.wrapping_add_signed(index.wrapping_mul(step.scale));
            }
            return Some(offset(bytes));
        }
        let mut operand = |index: usize| self.evaluate(inst.operands[index], depth - 1);
        match inst.op {
            Op::Pure(Opcode::AddrSpaceCast | Opcode::Freeze) => operand(0),
            Op::Pure(Opcode::Select) => {
                let chosen = if operand(0)?.bits() == 1 { 1 } else { 2 };
                operand(chosen)
            }
            // An offset is not an address, so it cannot be compared or cast.
            Op::Pure(opcode)
                if matches!((inst.ty, module.type_of(body, inst.operands[0])), (Type::Int(..=64), Type::Int(_))) =>
            {
                let operands: SmallVec<[_; 3]> = (0..inst.operands.len()).map(operand).collect::<Option<_>>()?;
                match fold(opcode, inst.flags - Flags::ANNOTATED, inst.ty, &operands)? {
                    Folded::Value(literal) => Some(literal),
                    _ => None,
                }
            }
            Op::Phi => self.phis.get(&id).copied(),
            _ => id_dimension(module, inst).map(|dimension| Literal::new(inst.ty, self.item[dimension].into())),
        }
    }
}

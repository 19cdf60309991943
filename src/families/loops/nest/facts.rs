//! What all the nests of a function share.

use std::cell::OnceCell;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use super::follower;
use crate::analysis::control::cfg::Cfg;
use crate::analysis::control::dominators::Dominators;
use crate::analysis::control::loops::{LoopId, Loops};
use crate::ir::{BlockId, Function, InstId, Module};

pub const MUST_PROGRESS: &str = "llvm.loop.mustprogress";

pub struct Facts<'f> {
    pub module: &'f Module,
    pub function: &'f Function,
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    /// A loop's own blocks and the headers of the loops directly inside it, in reverse postorder.
    pub members: IndexVec<LoopId, Vec<BlockId>>,
    /// The tables below are made only once a loop has passed the cheaper tests.
    positions: OnceCell<IndexVec<InstId, Option<(BlockId, u32)>>>,
    results: OnceCell<IndexVec<LoopId, Vec<InstId>>>,
    between_nests: OnceCell<FxHashSet<BlockId>>,
}

impl<'f> Facts<'f> {
    /// `None` for a function without loops.
    pub fn new(module: &'f Module, function: &'f Function) -> Option<Self> {
        // Under any numbering of the blocks, a cycle has an edge that does not go up.
        function.layout.iter().find(|&&block| function.successors(block).iter().any(|&next| next <= block))?;
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let mut members = index_vec![Vec::new(); loops.loops.len()];
        for &block in &cfg.order {
            let heads = loops.around(block).next().is_some_and(|id| loops.loops[id].header == block);
            loops.around(block).take(1 + usize::from(heads)).for_each(|id| members[id].push(block));
        }
        let (positions, results, between_nests) = Default::default();
        (!members.is_empty()).then_some(Self {
            module,
            function,
            cfg,
            dominators,
            loops,
            members,
            positions,
            results,
            between_nests,
        })
    }

    pub fn innermost(&self, block: BlockId) -> Option<LoopId> {
        self.loops.around(block).next()
    }

    pub fn children(&self, id: LoopId) -> impl Iterator<Item = LoopId> {
        self.members[id].iter().filter_map(|&block| self.innermost(block)).filter(move |&inner| inner != id)
    }

    /// The block of a reachable instruction, and a number that is greater than those of its dominators.
    pub fn position(&self, inst: InstId) -> Option<(BlockId, u32)> {
        self.positions.get_or_init(|| {
            let mut positions = index_vec![None; self.function.insts.len()];
            let all =
                self.cfg.order.iter().flat_map(|&block| self.function[block].insts.iter().map(move |&id| (block, id)));
            all.zip(0..).for_each(|((block, id), number)| positions[id] = Some((block, number)));
            positions
        })[inst]
    }

    /// The values of a loop that are used outside it, perhaps more than once each.
    pub fn results(&self, id: LoopId) -> &[InstId] {
        &self.results.get_or_init(|| {
            let mut results = index_vec![Vec::new(); self.members.len()];
            for &block in &self.cfg.order {
                let operands = self.function[block].insts.iter().flat_map(|&user| &self.function[user].operands);
                for inst in operands.filter_map(|operand| operand.as_inst()) {
                    let Some((home, _)) = self.position(inst).filter(|&(home, _)| home != block) else { continue };
                    let left = self.loops.around(home).take_while(|&id| !self.loops.contains(id, block));
                    left.for_each(|id| results[id].push(inst));
                }
            }
            results
        })[id]
    }

    /// The hints on the loop that has this latch.
    pub fn hints(&self, latch: BlockId) -> impl Iterator<Item = &'f str> + use<'f> {
        let node = self.function[self.function.terminator(latch)].metadata.get("llvm.loop");
        node.into_iter().flat_map(|node| (0..node.operands.len()).filter_map(|at| node.node(at)?.string(0)))
    }

    /// Whether the loop that has this latch may be assumed to end.
    pub fn must_progress(&self, latch: BlockId) -> bool {
        self.function.attributes.function.has("mustprogress") || self.hints(latch).any(|hint| hint == MUST_PROGRESS)
    }

    /// Whether a block may become part of a run of nests.
    pub fn lies_between_nests(&self, block: BlockId) -> bool {
        let find = || {
            let nests = self.loops.loops.indices().filter(|&id| self.children(id).next().is_some());
            let runs =
                nests.filter_map(|id| follower(self, id)).filter(|&(next, _)| self.children(next).next().is_some());
            runs.flat_map(|(_, between)| between).collect()
        };
        self.between_nests.get_or_init(find).contains(&block)
    }

    /// The source line of a loop, or 0.
    pub fn line(&self, id: LoopId) -> u32 {
        let insts = self.function[self.loops.loops[id].header].insts.iter();
        insts.rev().map(|&inst| self.function[inst].line).find(|&line| line > 0).unwrap_or(0)
    }
}

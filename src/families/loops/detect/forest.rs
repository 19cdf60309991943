//! The loops of a function, as candidates for nests.

use std::cell::OnceCell;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use super::instructions::{can_copy, has_effects};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::control::loops::{LoopId, Loops};
use crate::analysis::recurrence::{CountedLoop, LoopEdges};
use crate::families::loops::refusal::{Reason, Refusal};
use crate::ir::{BlockId, Function, Inst, IntPredicate, Op, Opcode};

pub const MUST_PROGRESS: &str = "llvm.loop.mustprogress";
/// The most blocks between two nests of a run.
const MAX_BETWEEN: usize = 4;
/// The most blocks from a failed check to the end of the program.
const MAX_FAILURE_STEPS: usize = 3;

pub struct Forest<'f> {
    pub analyses: &'f FunctionAnalyses<'f>,
    pub loops: &'f Loops,
    /// A loop's own blocks and the headers of the loops directly inside it, in reverse postorder.
    pub members: IndexVec<LoopId, Vec<BlockId>>,
    /// The blocks that may become part of a run of nests.
    between_nests: OnceCell<FxHashSet<BlockId>>,
}

impl<'f> Forest<'f> {
    pub fn new(analyses: &'f FunctionAnalyses<'f>) -> Self {
        let loops = analyses.loops();
        let mut members = index_vec![Vec::new(); loops.loops.len()];
        for &block in &analyses.cfg().order {
            let heads = loops.around(block).next().is_some_and(|id| loops.loops[id].header == block);
            for id in loops.around(block).take(1 + usize::from(heads)) {
                members[id].push(block);
            }
        }
        Self { analyses, loops, members, between_nests: OnceCell::new() }
    }

    pub fn header(&self, id: LoopId) -> BlockId {
        self.loops.loops[id].header
    }

    pub fn innermost(&self, block: BlockId) -> Option<LoopId> {
        self.loops.around(block).next()
    }

    pub fn outermost(&self) -> Vec<LoopId> {
        self.loops.loops.indices().filter(|&id| self.loops.loops[id].parent.is_none()).collect()
    }

    pub fn children(&self, id: LoopId) -> impl Iterator<Item = LoopId> {
        self.members[id].iter().filter_map(|&block| self.innermost(block)).filter(move |&inner| inner != id)
    }

    /// The blocks of a loop that are in no loop inside it.
    pub fn own_blocks(&self, id: LoopId) -> impl Iterator<Item = BlockId> + Clone {
        self.members[id].iter().copied().filter(move |&block| self.innermost(block) == Some(id))
    }

    /// Loops in program order have rising ranks.
    pub fn rank(&self, id: LoopId) -> Option<u32> {
        self.analyses.cfg().rank(self.header(id))
    }

    /// A refusal that blames the branch at the end of `block`.
    pub fn blame_branch(&self, reason: Reason, block: BlockId) -> Refusal {
        reason.at(self.analyses.function.terminator(block))
    }

    /// The hints on the loop that has this latch.
    pub fn hints(&self, latch: BlockId) -> impl Iterator<Item = &'f str> + use<'f> {
        let function = self.analyses.function;
        let node = function[function.terminator(latch)].metadata.get("llvm.loop");
        node.into_iter().flat_map(|node| (0..node.operands.len()).filter_map(|at| node.node(at)?.string(0)))
    }

    /// Whether a loop ends whatever its bounds are: it promises to, or it counts down to zero as Fortran's do.
    pub fn must_end(&self, own: &CountedLoop) -> bool {
        let function = self.analyses.function;
        let counts_down = || {
            let branch = &function[function.terminator(own.exiting)];
            let test = function.definition(branch.operands[0])?;
            let (Some(Opcode::ICmp(IntPredicate::Sgt)), &[left, zero]) = (test.opcode(), &test.operands[..]) else {
                return None;
            };
            let phi = &function[left.as_inst().filter(|id| function.phis(own.header).contains(id))?];
            let next = function.definition(phi.incoming().find(|&(_, from)| from == own.latch)?.0)?;
            let is_decrement =
                next.opcode() == Some(Opcode::Sub) && next.operands[0] == left && next.operands[1].as_int() == Some(1);
            Some(is_decrement && zero.as_int() == Some(0) && self.loops.contains(own.id, branch.blocks[0]))
        };
        function.attributes.function.has("mustprogress")
            || self.hints(own.latch).any(|hint| hint == MUST_PROGRESS)
            || counts_down() == Some(true)
    }

    /// The blocks of a loop from which an edge leaves it.
    pub fn exiting(&self, id: LoopId) -> impl Iterator<Item = BlockId> + Clone {
        let is_outside = move |&next: &BlockId| !self.loops.contains(id, next);
        self.own_blocks(id).filter(move |&block| self.analyses.function.successors(block).iter().any(is_outside))
    }

    /// The ways into, around and out of a loop. Beside that exit, failed checks may leave it.
    pub fn edges(&self, id: LoopId) -> Result<LoopEdges, Refusal> {
        let (function, header) = (self.analyses.function, self.header(id));
        let &[entering, latch] = self.analyses.cfg().predecessors(header) else {
            return Err(self.blame_branch(Reason::SeveralEntries, header));
        };
        let is_outside = |block: BlockId| !self.loops.contains(id, block);
        let has_checks = self.exiting(id).nth(1).is_some();
        let goes_on = |&next: &BlockId| is_outside(next) && !(has_checks && is_failure(function, next));
        let mut leaving = self.exiting(id).filter(|&block| function.successors(block).iter().any(goes_on));
        let exiting = match (leaving.next(), leaving.next()) {
            (Some(exiting), None) => exiting,
            (_, second) => return Err(self.blame_branch(Reason::SeveralExits, second.unwrap_or(latch))),
        };
        let is_branch = |block| function[function.terminator(block)].op == Op::Br;
        let (&[a, b], true) = (function.successors(exiting), is_branch(exiting)) else {
            return Err(self.blame_branch(Reason::IrregularControl, exiting));
        };
        if !is_branch(entering) {
            return Err(self.blame_branch(Reason::IrregularControl, entering));
        } else if exiting != header && exiting != latch {
            return Err(self.blame_branch(Reason::ExitInMiddle, exiting));
        }
        let (onward, exit) = if is_outside(a) { (b, a) } else { (a, b) };
        Ok(LoopEdges { id, header, entering, latch, exiting, onward, exit })
    }

    /// The loop that always runs next, with the blocks before it, if those are straight code without effects.
    pub fn follower(&self, id: LoopId) -> Option<(LoopId, Vec<BlockId>)> {
        let (analyses, function, parent) = (self.analyses, self.analyses.function, self.loops.loops[id].parent);
        let is_harmless = |&id| can_copy(analyses.module, &function[id]) && !has_effects(analyses, id);
        let (mut block, mut between) = (self.edges(id).ok()?.exit, Vec::new());
        while self.innermost(block) == parent {
            let (&[_], &[next]) = (analyses.cfg().predecessors(block), function.successors(block)) else { return None };
            let contents = &function[block];
            if between.len() == MAX_BETWEEN || contents.address_taken || !contents.insts.iter().all(is_harmless) {
                return None;
            }
            between.push(std::mem::replace(&mut block, next));
        }
        self.innermost(block).filter(|&next| self.loops.loops[next].parent == parent).map(|next| (next, between))
    }

    /// Whether the nest at `root` may rely on the instructions of a block before it. The inside of an earlier loop or
    /// run of loops may be replaced, and then only its results stay.
    pub fn outlives_edits(&self, block: BlockId, root: LoopId) -> bool {
        let find_between = || {
            let is_nest = |id: LoopId| self.children(id).next().is_some();
            let runs = self.loops.loops.indices().filter(|&id| is_nest(id)).filter_map(|id| self.follower(id));
            runs.filter(|&(next, _)| is_nest(next)).flat_map(|(_, between)| between).collect()
        };
        self.innermost(block).is_none_or(|id| self.loops.contains(id, self.header(root)))
            && !self.between_nests.get_or_init(find_between).contains(&block)
    }
}

/// Whether a block leads straight to a call that does not return, as a failed bounds check does.
fn is_failure(function: &Function, block: BlockId) -> bool {
    let end = |block| &function[function.terminator(block)];
    let next = |last: &&Inst| match (&last.op, &last.blocks[..]) {
        (Op::Br, &[next]) | (Op::Call(_), &[next, _]) => Some(end(next)),
        _ => None,
    };
    std::iter::successors(Some(end(block)), next).take(MAX_FAILURE_STEPS).any(|last| last.op == Op::Unreachable)
}

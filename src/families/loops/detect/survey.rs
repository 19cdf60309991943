//! The tests that need no recurrences, and that most loops fail.

use super::forest::{Forest, MUST_PROGRESS};
use super::instructions::can_copy;
use super::locals::{only_frees_slots, small_size};
use crate::analysis::control::loops::LoopId;
use crate::families::loops::model::MAX_DEPTH;
use crate::families::loops::refusal::{Reason, Refusal};
use crate::ir::BlockId;

const MAX_INSTRUCTIONS: usize = 2000;

/// The code that a nest covers.
pub struct Extent {
    /// The outermost loops, in the order in which they run.
    pub roots: Vec<LoopId>,
    /// The blocks after each of them but the last.
    pub between: Vec<Vec<BlockId>>,
    /// All its blocks, in reverse postorder.
    pub blocks: Vec<BlockId>,
    /// It has a loop in a loop.
    pub is_nested: bool,
}

pub fn survey(forest: &Forest<'_>, roots: &[LoopId]) -> Result<Extent, Refusal> {
    let (mut blocks, mut between, mut size) = (Vec::new(), Vec::new(), 0);
    for &root in roots {
        survey_loop(forest, root, 1, &mut blocks, &mut size)?;
    }
    for &root in &roots[..roots.len() - 1] {
        between.push(forest.follower(root).ok_or(Reason::IrregularControl)?.1);
    }
    blocks.extend(between.iter().flatten());
    blocks.sort_by_key(|&block| forest.analyses.cfg().rank(block));
    Ok(Extent { roots: roots.to_vec(), between, blocks, is_nested: forest.children(roots[0]).next().is_some() })
}

fn survey_loop(
    forest: &Forest<'_>,
    id: LoopId,
    depth: usize,
    blocks: &mut Vec<BlockId>,
    size: &mut usize,
) -> Result<(), Refusal> {
    let (module, function) = (forest.analyses.module, forest.analyses.function);
    if depth > MAX_DEPTH {
        return Err(forest.blame_branch(Reason::TooLarge, forest.header(id)));
    }
    let edges = forest.edges(id)?;
    // A single loop can gain little but unrolling, and most loops are single.
    let is_single = depth == 1 && forest.children(id).next().is_none();
    let is_harmless = |hint| hint == MUST_PROGRESS || hint == "llvm.loop.unroll.disable" && !is_single;
    if is_single && let Some(check) = forest.exiting(id).find(|&block| block != edges.exiting) {
        return Err(forest.blame_branch(Reason::SeveralExits, check));
    } else if !forest.hints(edges.latch).all(is_harmless) {
        return Err(forest.blame_branch(Reason::Settled, edges.latch));
    }
    let is_local =
        |inst| !is_single && (small_size(function, inst).is_some() || only_frees_slots(forest.analyses, inst, id));
    for block in forest.own_blocks(id) {
        let contents = &function[block];
        *size += contents.insts.len();
        if *size > MAX_INSTRUCTIONS {
            return Err(Reason::TooLarge.into());
        } else if contents.address_taken {
            return Err(Reason::NotCopyable.at(contents.insts[0]));
        } else if let Some(&inst) =
            contents.insts.iter().find(|&&inst| !can_copy(module, &function[inst]) && !is_local(inst))
        {
            return Err(Reason::NotCopyable.at(inst));
        }
        blocks.push(block);
    }
    for inner in forest.children(id) {
        survey_loop(forest, inner, depth + 1, blocks, size)?;
    }
    Ok(())
}

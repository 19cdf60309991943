//! A nest's control flow, as counted loops and the straight segments between them.
//!
//! A branch that stays within a segment needs no attention here. One around an inner loop cuts the body into *arms*,
//! whose segments run under its [condition](super::guards). One that leaves the nest is *decided*: it is assumed to go
//! one way, and its condition joins the run-time check.

use rustc_hash::{FxHashMap, FxHashSet};

use super::forest::Forest;
use super::guards::{self, Arm};
use super::hoisting::Evolution;
use super::survey::Extent;
use crate::analysis::control::loops::LoopId;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::analysis::recurrence::{LoopEdges, Premises, Scope};
use crate::families::loops::refusal::{Reason, Refusal};
use crate::ir::{BlockId, Inst, Op};
use crate::poly::inequalities::System;

type Edge = (BlockId, BlockId);

#[derive(Default)]
pub struct Shape {
    /// In program order. The first, before the nest, and the last, after it, are empty.
    pub segments: Vec<Segment>,
    /// The branches that are assumed to go one way, each with that successor.
    pub decided: FxHashMap<BlockId, BlockId>,
    /// The edges by which a failed check leaves the nest.
    pub failures: Vec<Edge>,
    /// The blocks that run in every iteration of a scope, each with the number of segments before it.
    pub certain: FxHashMap<BlockId, (Scope, usize)>,
    /// For each block with several successors, where the ways from it meet again.
    pub joins: FxHashMap<BlockId, BlockId>,
    /// The edges at which arms end, each with the last segment of its arm.
    pub arm_ends: FxHashMap<Edge, usize>,
    /// The loops whose bodies run at least once wherever control comes to them.
    pub never_empty: FxHashSet<usize>,
    pub controls: Vec<Control>,
}

/// The code between two boundaries of loops or arms: blocks with one entry, one exit and no cycle.
#[derive(Default)]
pub struct Segment {
    pub scope: Scope,
    /// In reverse postorder.
    pub blocks: Vec<BlockId>,
    /// The arms that it lies in, outermost first.
    pub arms: Vec<Arm>,
}

/// A loop's test or a branch, with what makes its description true.
pub struct Control {
    /// The branch, or `None` for the test of the loop.
    pub branch: Option<BlockId>,
    pub level: usize,
    pub premises: Premises,
}

struct ShapeReader<'r, 'a> {
    forest: &'r Forest<'r>,
    evolution: &'r mut Evolution<'a>,
    shape: Shape,
    arms: Vec<Arm>,
    visited: FxHashSet<BlockId>,
}

impl Segment {
    /// What its arms say of the counters.
    pub fn conditions(&self) -> Vec<Polynomial> {
        guards::conditions(&self.arms)
    }
}

/// Adds the nest's loops and edges to the region of `evolution`.
pub fn read(forest: &Forest<'_>, evolution: &mut Evolution<'_>, extent: &Extent) -> Result<Shape, Refusal> {
    loop {
        let (shape, arms, visited) = (Shape::default(), Vec::new(), FxHashSet::default());
        let shape = ShapeReader { forest, evolution, shape, arms, visited }.read_roots(extent);
        if evolution.restart() {
            continue;
        }
        return match evolution.provisional_loop().map(|level| evolution.region().loops()[level].exiting) {
            Some(exiting) => Err(forest.blame_branch(Reason::ExitNotAffine, exiting)),
            None => shape,
        };
    }
}

impl<'r> ShapeReader<'r, '_> {
    fn read_roots(mut self, extent: &Extent) -> Result<Shape, Refusal> {
        self.end_segment(None, Vec::new());
        for (index, &root) in extent.roots.iter().enumerate() {
            let mut from = self.read_loop(root, None)?.exiting;
            let blocks = extent.between.get(index).cloned().unwrap_or_default();
            for &block in &blocks {
                self.evolution.add_edge(std::mem::replace(&mut from, block), block);
                self.mark_certain(block, None);
            }
            self.end_segment(None, blocks);
        }
        Ok(self.shape)
    }

    fn read_loop(&mut self, id: LoopId, outer: Scope) -> Result<LoopEdges, Refusal> {
        let edges = self.forest.edges(id)?;
        let uncounted = self.forest.blame_branch(Reason::ExitNotAffine, edges.exiting);
        let (level, premises) = self.evolution.add_loop(edges, outer).ok_or(uncounted)?;
        self.add_control(None, level, premises);
        self.mark_certain(edges.header, outer);
        if edges.exiting != edges.latch {
            self.shape.decided.insert(edges.header, edges.onward);
        } else if self.arms.is_empty() {
            self.shape.never_empty.insert(level);
        }
        self.read_run(level, edges, (edges.entering, edges.header), None)?;
        self.evolution.end_loop(level);
        Ok(edges)
    }

    fn add_control(&mut self, branch: Option<BlockId>, level: usize, own: Premises) {
        let mut premises = Premises::default();
        premises.absorb(own, &guards::conditions(&self.arms));
        self.shape.controls.push(Control { branch, level, premises });
    }

    fn end_segment(&mut self, scope: Scope, blocks: Vec<BlockId>) {
        self.shape.segments.push(Segment { scope, blocks, arms: self.arms.clone() });
    }

    /// Notes a block that runs whenever its arm does. The branch that skips an empty loop hides none of its iterations.
    fn mark_certain(&mut self, block: BlockId, scope: Scope) {
        let bounds = || System::default().with(&self.evolution.region().loops().bounds(scope));
        let is_plain = |arm: &Arm| arm.is_exact && arm.conditions.iter().all(|condition| bounds().implies(condition));
        if self.arms.iter().all(is_plain) {
            self.shape.certain.entry(block).or_insert((scope, self.shape.segments.len()));
        }
    }

    /// Cuts a loop's body, or an arm that ends at `stop`, at its inner loops and arms. A segment lies at each end.
    fn read_run(&mut self, level: usize, edges: LoopEdges, start: Edge, stop: Option<BlockId>) -> Result<(), Refusal> {
        let (forest, scope, mut blocks) = (self.forest, Some(level), Vec::new());
        let rank = |block| forest.analyses.cfg().rank(block);
        let is_end = |(from, to): Edge| stop.map_or(from == edges.latch, |stop| to == stop);
        // The edges that have been reached and not yet followed. At a boundary there must be just one.
        let mut open = vec![start];
        while let Some(block) = open.iter().filter(|&&edge| !is_end(edge)).map(|edge| edge.1).min_by_key(|&to| rank(to))
        {
            let arriving: Vec<_> = open.extract_if(.., |&mut (_, to)| to == block).collect();
            for &(from, to) in &arriving {
                self.evolution.add_edge(from, to);
            }
            let tangled = forest.blame_branch(Reason::TangledGuard, open.first().unwrap_or(&arriving[0]).0);
            if let Some(inner) = forest.innermost(block).filter(|&inner| inner != edges.id) {
                if !open.is_empty() {
                    return Err(tangled);
                }
                self.end_segment(scope, std::mem::take(&mut blocks));
                let inner = self.read_loop(inner, scope)?;
                open.push((inner.exiting, inner.exit));
                continue;
            } else if !self.visited.insert(block) {
                return Err(tangled);
            }
            blocks.push(block);
            if open.is_empty() {
                self.mark_certain(block, scope);
            }
            if let Some(next) = self.only_successor(level, edges, block)? {
                open.push((block, next));
                continue;
            }
            let (branch, (join, has_loops)) = (self.branch(block), self.meet(edges, block)?);
            self.shape.joins.insert(block, join);
            if let Some(taken) = guards::nonempty_arm(forest, block, join).filter(|_| open.is_empty())
                && self.decide(level, block, taken, false)
            {
                open.push((block, taken));
                continue;
            } else if !has_loops.contains(&true) && Some(join) != stop {
                open.extend(branch.blocks.iter().map(|&next| (block, next)));
                continue;
            } else if !open.is_empty() || branch.op != Op::Br || branch.blocks[0] == branch.blocks[1] {
                return Err(forest.blame_branch(Reason::TangledGuard, block));
            } else if let Some(taken) = guards::expected_arm(forest, self.evolution, block, &has_loops)
                && self.decide(level, block, taken, false)
            {
                open.push((block, taken));
                continue;
            }
            self.end_segment(scope, std::mem::take(&mut blocks));
            self.read_arms(level, edges, block, join)?;
            if Some(join) == stop {
                self.end_segment(scope, Vec::new());
                return Ok(());
            }
            open.extend(self.shape.arm_ends.keys().filter(|edge| edge.1 == join));
        }
        self.end_segment(scope, blocks);
        let [(from, to)] = open[..] else { return Err(forest.blame_branch(Reason::IrregularControl, edges.latch)) };
        if stop.is_some() {
            self.shape.arm_ends.insert((from, to), self.shape.segments.len() - 1);
        }
        Ok(())
    }

    fn read_arms(&mut self, level: usize, edges: LoopEdges, block: BlockId, join: BlockId) -> Result<(), Refusal> {
        let (arms, premises) = guards::arms(self.evolution, level, block, &guards::conditions(&self.arms));
        self.add_control(Some(block), level, premises);
        for (arm, &next) in arms.into_iter().zip(&self.branch(block).blocks) {
            self.arms.push(arm);
            self.read_run(level, edges, (block, next), Some(join))?;
            self.arms.pop();
        }
        Ok(())
    }

    fn branch(&self, block: BlockId) -> &'r Inst {
        let function = self.forest.analyses.function;
        &function[function.terminator(block)]
    }

    /// Where the ways from a block meet again, and for each successor whether a loop lies on the way.
    fn meet(&self, edges: LoopEdges, block: BlockId) -> Result<(BlockId, Vec<bool>), Refusal> {
        let (forest, successors) = (self.forest, &self.branch(block).blocks);
        let mut has_loops = vec![false; successors.len()];
        let mut open: Vec<_> = successors.iter().copied().zip(0..).collect();
        loop {
            open.sort_by_key(|&(next, arm)| (forest.analyses.cfg().rank(next), arm));
            open.dedup();
            let &[(first, arm), ..] = &open[..] else {
                return Err(forest.blame_branch(Reason::IrregularControl, block));
            };
            if open.iter().all(|&(next, _)| next == first) {
                return Ok((first, has_loops));
            }
            open.remove(0);
            let next = match forest.innermost(first).filter(|&inner| inner != edges.id) {
                Some(inner) => {
                    has_loops[arm] = true;
                    vec![forest.edges(inner)?.exit]
                }
                None => self.branch(first).blocks.clone(),
            };
            let is_onward = |&next: &BlockId| {
                forest.loops.contains(edges.id, next)
                    && forest.analyses.cfg().rank(next) > forest.analyses.cfg().rank(first)
            };
            open.extend(next.into_iter().filter(is_onward).map(|next| (next, arm)));
        }
    }

    /// The successor that a block of a loop is sure or assumed to go to, if there is one.
    fn only_successor(&mut self, level: usize, edges: LoopEdges, block: BlockId) -> Result<Option<BlockId>, Refusal> {
        let (forest, branch) = (self.forest, self.branch(block));
        if block == edges.exiting {
            return Ok(Some(edges.onward));
        }
        // A bounds check or an assertion is assumed to pass.
        let Some(&failure) = branch.blocks.iter().find(|&&next| !forest.loops.contains(edges.id, next)) else {
            return Ok(branch.blocks.first().copied().filter(|_| branch.blocks.len() == 1));
        };
        self.shape.failures.push((block, failure));
        let passed = branch.blocks.iter().find(|&&next| next != failure && branch.op == Op::Br);
        match passed {
            Some(&next) if self.decide(level, block, next, true) => Ok(Some(next)),
            _ => Err(forest.blame_branch(Reason::CheckNotAffine, block)),
        }
    }

    /// Assumes that `block` always goes to `taken`, if that can be tested ahead of the loops.
    fn decide(&mut self, level: usize, block: BlockId, taken: BlockId, may_vary: bool) -> bool {
        let branch = self.branch(block);
        let Some(premises) = guards::assume(self.evolution, level, branch.operands[0], branch.blocks[0] == taken)
        else {
            return false;
        };
        if !may_vary
            && premises.assumptions.iter().any(|claim| claim.value.has_counters() || !claim.conditions.is_empty())
        {
            return false;
        }
        self.add_control(Some(block), level, premises);
        self.shape.decided.insert(block, taken);
        true
    }
}

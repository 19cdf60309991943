//! A nest's control flow, as counted loops and the straight segments between them.
//!
//! A branch that stays within a segment needs no attention. One that skips an inner loop or leaves the nest is
//! *decided*: it is assumed to go one way, and its condition joins the run-time check.

use rustc_hash::FxHashMap;

use super::forest::Forest;
use super::survey::Extent;
use crate::analysis::control::loops::LoopId;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::analysis::recurrence::{Assumption, Gap, Invariants, LoopEdges, Premises, ScalarEvolution, Scope};
use crate::families::loops::refusal::{Reason, Refusal};
use crate::ir::{BlockId, Inst, Op};

#[derive(Default)]
pub struct Shape {
    /// In program order. The first, before the nest, and the last, after it, are empty.
    pub segments: Vec<Segment>,
    /// The branches that are assumed to go one way, each with that successor.
    pub decided: FxHashMap<BlockId, BlockId>,
    /// The edges by which a failed check leaves the nest.
    pub failures: Vec<(BlockId, BlockId)>,
    /// The blocks that run in every iteration of a scope, each with the number of segments before it.
    pub certain: FxHashMap<BlockId, (Scope, usize)>,
    /// The decided branches that make a single comparison.
    pub guards: Vec<Guard>,
}

/// The code between two loop boundaries: blocks with one entry, one exit and no cycle.
#[derive(Default)]
pub struct Segment {
    pub scope: Scope,
    /// In reverse postorder.
    pub blocks: Vec<BlockId>,
}

/// A decided branch that goes its way if `margin` is not negative.
pub struct Guard {
    pub block: BlockId,
    pub margin: Polynomial,
    /// Whether it also goes that way if `margin` is less than minus one.
    pub is_inequality: bool,
}

/// A loop's test or a decided branch, with what makes its description true.
pub struct Control {
    /// The branch, or `None` for the test of the loop.
    pub branch: Option<BlockId>,
    pub level: usize,
    pub premises: Premises,
}

struct ShapeReader<'r, 'a, I> {
    forest: &'r Forest<'r>,
    evolution: &'r mut ScalarEvolution<'a, I>,
    shape: Shape,
    controls: Vec<Control>,
}

/// Adds the nest's loops and edges to the region of `evolution`.
pub fn read(
    forest: &Forest<'_>,
    evolution: &mut ScalarEvolution<'_, impl Invariants>,
    extent: &Extent,
) -> Result<(Shape, Vec<Control>), Refusal> {
    let mut reader = ShapeReader { forest, evolution, shape: Shape::default(), controls: Vec::new() };
    reader.shape.segments.push(Segment::default());
    for (index, &root) in extent.roots.iter().enumerate() {
        let mut from = reader.read_loop(root, None)?.exiting;
        let blocks = extent.between.get(index).cloned().unwrap_or_default();
        for &block in &blocks {
            reader.evolution.add_edge(std::mem::replace(&mut from, block), block);
            reader.mark_certain(block, None);
        }
        reader.shape.segments.push(Segment { scope: None, blocks });
    }
    Ok((reader.shape, reader.controls))
}

impl<'r, I: Invariants> ShapeReader<'r, '_, I> {
    fn read_loop(&mut self, id: LoopId, outer: Scope) -> Result<LoopEdges, Refusal> {
        let edges = self.forest.edges(id)?;
        let uncounted = self.forest.blame_branch(Reason::ExitNotAffine, edges.exiting);
        let (level, premises) = self.evolution.add_loop(edges, outer).ok_or(uncounted)?;
        self.controls.push(Control { branch: None, level, premises });
        self.mark_certain(edges.header, outer);
        self.read_body(level, edges)?;
        Ok(edges)
    }

    fn mark_certain(&mut self, block: BlockId, scope: Scope) {
        self.shape.certain.insert(block, (scope, self.shape.segments.len()));
    }

    /// Cuts the body at its inner loops. Segments and loops alternate, with a segment at each end.
    fn read_body(&mut self, level: usize, edges: LoopEdges) -> Result<(), Refusal> {
        let (forest, LoopEdges { id, header, latch, .. }) = (self.forest, edges);
        let (is_rotated, mut blocks) = (edges.exiting == latch, Vec::new());
        // The edges that have been reached and not yet followed. At a loop boundary there must be just one.
        let mut open = vec![if is_rotated { (edges.entering, header) } else { (header, edges.onward) }];
        for &block in &forest.members[id][usize::from(!is_rotated)..] {
            let arriving: Vec<_> = open.extract_if(.., |&mut (_, to)| to == block).collect();
            for &(from, to) in &arriving {
                self.evolution.add_edge(from, to);
            }
            if arriving.is_empty() {
                continue;
            }
            if let Some(inner) = forest.innermost(block).filter(|&inner| inner != id) {
                if let Some(&(bypass, _)) = open.first().or(arriving.get(1)) {
                    return Err(forest.blame_branch(Reason::GuardNotAffine, bypass));
                }
                self.shape.segments.push(Segment { scope: Some(level), blocks: std::mem::take(&mut blocks) });
                let inner = self.read_loop(inner, Some(level))?;
                open.push((inner.exiting, inner.exit));
                continue;
            }
            blocks.push(block);
            if open.is_empty() {
                self.mark_certain(block, Some(level));
            }
            match self.only_successor(level, edges, block)? {
                Some(next) => open.push((block, next)),
                None => open.extend(self.branch(block).blocks.iter().map(|&next| (block, next))),
            }
        }
        self.shape.segments.push(Segment { scope: Some(level), blocks });
        if open == [(latch, header)] { Ok(()) } else { Err(forest.blame_branch(Reason::IrregularControl, latch)) }
    }

    fn branch(&self, block: BlockId) -> &'r Inst {
        let function = self.forest.analyses.function;
        &function[function.terminator(block)]
    }

    /// The successor that a block of a loop is assumed to go to, if there is one.
    fn only_successor(&mut self, level: usize, edges: LoopEdges, block: BlockId) -> Result<Option<BlockId>, Refusal> {
        if block == edges.exiting {
            return Ok(Some(edges.header));
        }
        let (forest, branch) = (self.forest, self.branch(block));
        let arms = if branch.op == Op::Br && branch.blocks.len() == 2 { &branch.blocks[..] } else { &[] };

        // A bounds check or an assertion is assumed to pass.
        if let Some(&failure) = branch.blocks.iter().find(|&&next| !forest.loops.contains(edges.id, next)) {
            self.shape.failures.push((block, failure));
            let passed = arms.iter().find(|&&next| next != failure).and_then(|&next| self.decide(level, block, next));
            return passed.map(Some).ok_or(forest.blame_branch(Reason::CheckNotAffine, block));
        }

        // A rotated inner loop is skipped by a branch when it is empty. That is assumed never to happen.
        let dominators = forest.analyses.dominators();
        let guards_a_loop = |&&next: &&BlockId| {
            !dominators.dominates(next, edges.latch)
                && forest.children(edges.id).any(|inner| dominators.dominates(next, forest.header(inner)))
        };
        Ok(arms.iter().filter(guards_a_loop).find_map(|&taken| self.decide(level, block, taken)))
    }

    /// Assumes that `block` always goes to `taken`, if that can be tested ahead of the loops.
    fn decide(&mut self, level: usize, block: BlockId, taken: BlockId) -> Option<BlockId> {
        let branch = self.branch(block);
        let gaps = self.evolution.gaps(branch.operands[0], branch.blocks[0] == taken, Some(level))?;
        let mut premises = Premises::default();
        for gap in &gaps {
            premises.rely_on(&gap.form, Some(level), false);
            premises.assume(Assumption::not_negative(margin(gap)?, Some(level)));
        }
        if let [gap] = &gaps[..] {
            self.shape.guards.push(Guard { block, margin: margin(gap)?, is_inequality: gap.is_nonzero });
        }
        self.controls.push(Control { branch: Some(block), level, premises });
        self.shape.decided.insert(block, taken);
        Some(taken)
    }
}

/// A form that is not negative only where a gap holds. Of `i != n`, the side to assume is `i < n`.
fn margin(gap: &Gap) -> Option<Polynomial> {
    let form = &gap.form.value;
    let is_limit = |(monomial, factor): (&[Variable], i64)| matches!(monomial, [Variable::Parameter(_)]) && factor < 0;
    let is_below = gap.is_nonzero && form.counters().next().is_some() && form.terms().any(is_limit);
    form.scaled(if is_below { -1 } else { 1 })?.offset(-i64::from(gap.is_nonzero))
}

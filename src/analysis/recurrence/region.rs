//! The part of a function in which values are followed: its blocks, the edges that can be taken, and its loops.

use std::ops::Deref;

use rustc_hash::FxHashSet;

use super::form::Scope;
use super::polynomial::Polynomial;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::control::loops::LoopId;
use crate::analysis::memory::tbaa::differ_in_type;
use crate::ir::{BlockId, Inst, InstId, Op, Value};

/// A loop whose counter goes up by one from `lower`, for as long as `test` is not negative. Both are affine.
#[derive(Clone, Debug)]
pub struct CountedLoop {
    pub id: LoopId,
    /// The numbers of the loops around it, outermost first, then its own.
    pub path: Vec<usize>,
    pub header: BlockId,
    /// The only block that enters the loop.
    pub entering: BlockId,
    pub latch: BlockId,
    /// The only block that leaves the loop: the latch if it is rotated, and else the header.
    pub exiting: BlockId,
    pub lower: Polynomial,
    /// The counter less `lower`: how many iterations came before.
    pub elapsed: Polynomial,
    pub test: Polynomial,
    /// What `test` loses in each iteration. It is positive.
    pub descent: i64,
    pub constant_trips: Option<i64>,
    /// Where `min`, `max` or `&&` give it several bounds: the others, which are not negative in any iteration either.
    /// `lower` and `test` then only enclose its iterations.
    pub further: Vec<Polynomial>,
}

/// Loops, each before those inside it. Number `n` has `Variable::Counter(n)`.
#[derive(Clone, Debug, Default)]
pub struct CountedLoops(pub(super) Vec<CountedLoop>);

pub struct Region<'a> {
    pub analyses: &'a FunctionAnalyses<'a>,
    blocks: FxHashSet<BlockId>,
    /// Which blocks outside the region hold instructions that may be looked into.
    is_visible: &'a dyn Fn(BlockId) -> bool,
    /// The edges within an iteration that can be taken.
    edges: FxHashSet<(BlockId, BlockId)>,
    pub(super) loops: CountedLoops,
}

impl CountedLoop {
    /// Whether its test comes after its body.
    pub fn is_rotated(&self) -> bool {
        self.exiting == self.latch
    }

    /// The loop around it.
    pub fn outer(&self) -> Scope {
        self.path.iter().rev().nth(1).copied()
    }

    /// Whether its bounds are the same in all iterations of the loops around it.
    pub fn is_rectangular(&self) -> bool {
        self.bounds().flat_map(Polynomial::counters).all(|counter| Some(&counter) == self.path.last())
    }

    /// Whether it has just one bound at each end.
    pub fn is_simple(&self) -> bool {
        self.further.is_empty()
    }

    /// The forms that are not negative exactly in its iterations.
    pub fn bounds(&self) -> impl Iterator<Item = &Polynomial> {
        [&self.elapsed, &self.test].into_iter().chain(&self.further)
    }

    /// Its test in the first iteration. The trip count is one more than this over `descent`, rounded down.
    pub fn room(&self) -> Option<Polynomial> {
        self.test.at(*self.path.last()?, &self.lower)
    }
}

impl CountedLoops {
    /// The loops around `scope`, outermost first.
    pub fn path(&self, scope: Scope) -> &[usize] {
        scope.map_or(&[], |level| &self[level].path)
    }

    /// The forms that are not negative exactly in the iterations of `scope`.
    pub fn bounds(&self, scope: Scope) -> Vec<Polynomial> {
        self.path(scope).iter().flat_map(|&level| self[level].bounds()).cloned().collect()
    }

    /// An upper bound on an affine form throughout `scope`, in parameters alone.
    pub fn greatest(&self, scope: Scope, form: &Polynomial) -> Option<Polynomial> {
        self.path(scope).iter().rev().try_fold(form.clone(), |form, &level| {
            let (CountedLoop { lower, test, descent, .. }, slope) = (&self[level], form.slope(level).as_constant()?);
            if slope <= 0 {
                return form.at(level, lower);
            }
            form.without(level).plus((slope + descent - 1) / descent, &test.without(level))
        })
    }

    pub fn headed_by(&self, header: BlockId) -> Option<usize> {
        self.iter().position(|own| own.header == header)
    }
}

impl Deref for CountedLoops {
    type Target = [CountedLoop];

    fn deref(&self) -> &[CountedLoop] {
        &self.0
    }
}

impl<'a> Region<'a> {
    /// It starts without edges and loops. Add them in program order, ahead of the values that they lead to.
    pub fn new(
        analyses: &'a FunctionAnalyses<'a>,
        blocks: impl IntoIterator<Item = BlockId>,
        is_visible: &'a dyn Fn(BlockId) -> bool,
    ) -> Self {
        let blocks = blocks.into_iter().collect();
        Self { analyses, blocks, is_visible, edges: FxHashSet::default(), loops: CountedLoops::default() }
    }

    pub fn loops(&self) -> &CountedLoops {
        &self.loops
    }

    pub fn contains(&self, block: BlockId) -> bool {
        self.blocks.contains(&block)
    }

    /// Whether the region may write what `load` reads, as far as types tell.
    pub(super) fn may_change(&self, load: InstId) -> bool {
        let FunctionAnalyses { module, function, .. } = *self.analyses;
        let mut insts = self.blocks.iter().flat_map(|&block| &function[block].insts).map(|&id| &function[id]);
        insts.any(|inst| module.effects(function, inst).are_observable() && !differ_in_type(inst, &function[load]))
    }

    pub(super) fn add_edge(&mut self, from: BlockId, to: BlockId) {
        self.edges.insert((from, to));
    }

    pub fn edges(&self) -> &FxHashSet<(BlockId, BlockId)> {
        &self.edges
    }

    pub(super) fn clear(&mut self) {
        self.edges.clear();
        self.loops.0.clear();
    }

    pub fn has_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.edges.contains(&(from, to))
    }

    /// The instruction behind `value` with its block, if that is inside.
    pub fn definition(&self, value: Value) -> Option<(InstId, BlockId)> {
        let inst = value.as_inst()?;
        let (block, _) = self.analyses.uses().position(inst)?;
        self.contains(block).then_some((inst, block))
    }

    /// The instruction behind `value`, if it may be looked into.
    pub fn visible(&self, value: Value) -> Option<&'a Inst> {
        let id = value.as_inst()?;
        let (block, _) = self.analyses.uses().position(id)?;
        (self.contains(block) || (self.is_visible)(block)).then(|| &self.analyses.function[id])
    }

    /// The loop whose header has this phi.
    pub fn loop_of_phi(&self, id: InstId) -> Option<usize> {
        if self.analyses.function[id].op != Op::Phi {
            return None;
        }
        self.loops.headed_by(self.analyses.uses().position(id)?.0)
    }

    /// What a phi passes on, if only one of its edges can be taken.
    pub fn sole_value(&self, value: Value) -> Option<Value> {
        let (id, block) = self.definition(value)?;
        let phi = &self.analyses.function[id];
        if phi.op != Op::Phi || self.loops.headed_by(block).is_some() {
            return None;
        }
        let mut open = phi.incoming().filter(|&(_, from)| self.has_edge(from, block));
        let (value, _) = open.next()?;
        open.next().is_none().then_some(value)
    }

    /// `value`, seen through the phis that only pass it on.
    pub fn source(&self, mut value: Value) -> Value {
        while let Some(passed) = self.sole_value(value) {
            value = passed;
        }
        value
    }
}

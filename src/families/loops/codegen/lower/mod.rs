//! Putting a planned nest into its function.
//!
//! ```text
//! entering ─ test ─┬─ new code ──┬─ done ─ exit
//!                  └─ original ──┘
//! ```
//! The original stays as the fallback, unless the test always passes. A new order goes into a function of its own,
//! with all of the test but that of size, so that small sizes find the original compiled much as it was.

mod checks;
mod copy;
mod emit;
mod loops;
mod overlap;
mod places;
mod tables;
mod teams;
mod trace;
mod vectors;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::cache::FunctionAnalyses;
use crate::families::loops::codegen::counts::{Event, Tally};
use crate::families::loops::codegen::plan::Plan;
use crate::families::loops::model::Nest;
use crate::families::loops::refusal::Reason;
use crate::ir::{
    BlockId, Builder, Function, Inst, InstId, Intrinsic, Metadata, MetadataNode, Op, Outlined, Outlining, Requests,
    Type, Value,
};
use checks::Check;
use emit::Emitter;

/// The name of the block in which a nest's new code starts.
pub const NEW_CODE: &str = "nest.fast";
/// The name of a comparison that only asks whether a nest is large enough to gain. Either answer is safe.
pub const SIZE_TEST: &str = "nest.large";

/// A function whose nests are being replaced, later ones first.
pub struct Editor<'a> {
    analyses: &'a FunctionAnalyses<'a>,
    function: Function,
    /// Each result of a nest, with the phi that takes its place and the block of that phi.
    results: FxHashMap<InstId, (InstId, BlockId)>,
    /// The blocks that only a fallback leads to, each with the block in which its nest ends.
    ends: FxHashSet<(BlockId, BlockId)>,
    /// The variables whose lifetime markers the new code lacks. They lose the others too.
    unmarked: FxHashSet<Value>,
    /// The new blocks to lay out before each header.
    additions: FxHashMap<BlockId, Vec<BlockId>>,
    erased: FxHashSet<BlockId>,
}

/// New code that nothing leads to yet.
struct Draft {
    checks: Vec<Check>,
    /// The number of checks before the code that is outlined, or 0 if none is.
    inline_checks: usize,
    fast: BlockId,
    end: BlockId,
    results: Vec<Value>,
    teams: Vec<Outlined>,
}

impl<'a> Editor<'a> {
    pub fn new(analyses: &'a FunctionAnalyses<'a>) -> Self {
        Self {
            analyses,
            function: analyses.function.clone(),
            results: FxHashMap::default(),
            ends: FxHashSet::default(),
            unmarked: FxHashSet::default(),
            additions: FxHashMap::default(),
            erased: FxHashSet::default(),
        }
    }

    /// Leaves the function as it was if it refuses.
    pub fn replace(
        &mut self,
        nest: &Nest,
        plan: &Plan,
        may_grow: bool,
        tally: Option<Tally>,
        requests: &mut Requests,
    ) -> Result<(), Reason> {
        let (insts, blocks, laid) = (self.function.insts.len(), self.function.blocks.len(), self.function.layout.len());
        let original = self.analyses.function;
        let draft = self.draft(nest, plan, may_grow, requests).ok_or(Reason::NotLowerable).and_then(|draft| {
            let is_tested = draft.checks.iter().any(|check| check.passed != Value::int(Type::I1, 1));
            // Unreachable code might still branch into the original, and the code for a failed check uses its values.
            let is_needed = is_tested
                || self.analyses.cfg().order.len() < original.layout.len()
                || !nest.origin.failures.is_empty();
            let old_size: usize = nest.origin.blocks.iter().map(|&block| original[block].insts.len()).sum();
            let grows = is_needed || self.function.insts.len() - insts > old_size;
            if grows && !may_grow { Err(Reason::CodeWouldGrow) } else { Ok((draft, is_needed)) }
        });
        match draft {
            Ok((draft, keeps_original)) => {
                self.forget_markers(nest, insts);
                if let Some(tally) = tally {
                    self.count(nest, &draft, tally);
                }
                if draft.inline_checks > 0 {
                    let outlined = self.function.layout[laid..]
                        .iter()
                        .skip_while(|&&block| block != draft.checks[draft.inline_checks].start);
                    let purpose = Outlining::Nest { vector_bytes: plan.vector_bytes };
                    self.function.outlined.push(Outlined { blocks: outlined.copied().collect(), purpose });
                }
                self.function.outlined.extend(draft.teams.iter().cloned());
                self.connect(nest, &draft, keeps_original);
                self.additions.insert(nest.loops[0].header, self.function.layout.split_off(laid));
                Ok(())
            }
            Err(reason) => {
                self.function.insts.truncate(insts);
                self.function.blocks.truncate(blocks);
                self.function.layout.truncate(laid);
                Err(reason)
            }
        }
    }

    fn draft(&mut self, nest: &Nest, plan: &Plan, may_grow: bool, requests: &mut Requests) -> Option<Draft> {
        let start = self.function.add_block("nest.test");
        let mut builder = Builder::at(&mut self.function, start, 0);
        builder.locate_at(self.analyses.function.terminator(nest.loops[0].exiting));
        let mut emitter = Emitter::new(self.analyses, nest, &plan.memory, builder, requests);
        let (mut checks, inline_checks) = emitter.checks(&plan.check, &plan.runtime, plan.is_reordered && may_grow)?;
        for check in checks[..inline_checks].iter_mut().filter(|check| check.passed.as_literal().is_none()) {
            emitter.veil(check, &plan.runtime);
        }
        let borrowed = plan.heap.map(|heap| {
            let block = emitter.block("nest.borrow");
            emitter.builder.switch_to(block);
            let (borrowed, passed) = emitter.borrow(heap);
            checks.push(Check { start: block, block, passed, is_size_check: false });
            borrowed
        });
        let fast = emitter.block(NEW_CODE);
        emitter.builder.switch_to(fast);
        let results = emitter.nest(plan, borrowed)?;
        Some(Draft { checks, inline_checks, fast, end: emitter.builder.block(), results, teams: emitter.teams })
    }

    /// The blocks of the draft must still lack their branches.
    fn count(&mut self, nest: &Nest, draft: &Draft, tally: Tally) {
        let sized = draft.checks.iter().rposition(|check| check.is_size_check).map_or(0, |last| last + 1);
        let mut builder = Builder::at(&mut self.function, draft.end, 0);
        builder.locate_at(self.analyses.function.terminator(nest.loops[0].exiting));
        let [start, large] = [0, sized].map(|index| draft.checks[index].block);
        for (block, event) in [(start, Event::Reached), (large, Event::LargeEnough), (draft.end, Event::Passed)] {
            builder.switch_to(block);
            tally.count(&mut builder, event);
        }
    }

    /// The instructions from `first_new` on were copied without the markers that stood among them.
    fn forget_markers(&mut self, nest: &Nest, first_new: usize) {
        let FunctionAnalyses { module, function, .. } = *self.analyses;
        let insts = || nest.origin.blocks.iter().flat_map(|&block| &function[block].insts).map(|&id| &function[id]);
        let markers = insts().filter(|inst| module.marks_lifetime(inst));
        self.unmarked.extend(markers.flat_map(|marker| marker.arguments().last()));
        // Such a scope lasts for one iteration, and says nothing about accesses in different ones.
        if insts().any(|inst| module.intrinsic(inst) == Some(Intrinsic::ScopeDeclaration)) {
            for inst in self.function.insts.iter_mut().skip(first_new) {
                inst.metadata.remove("alias.scope");
                inst.metadata.remove("noalias");
            }
        }
    }

    fn connect(&mut self, nest: &Nest, draft: &Draft, keeps_original: bool) {
        let (function, root, start) = (&mut self.function, &nest.loops[0], draft.checks[0].start);
        let exiting = nest.roots().next_back().unwrap_or(root).exiting;
        let leaving = function.terminator(exiting);
        let exit = *function[leaving]
            .blocks
            .iter()
            .find(|next| !nest.origin.blocks.contains(next))
            .expect("a nest has an exit");
        let done = function.add_block("nest.done");
        function.reroute(root.entering, root.header, start);
        function.reroute(exiting, exit, done);
        // All failed checks meet first, or outlining would hide the values that the original starts from.
        let failed = keeps_original.then(|| function.add_block("nest.original"));
        function.rename_predecessor(root.header, start, failed.unwrap_or(start));

        let mut builder = Builder::at(function, start, 0);
        builder.locate_at(leaving);
        let onward = draft.checks[1..].iter().map(|check| check.start).chain([draft.fast]);
        for (&Check { block, passed, is_size_check, .. }, next) in draft.checks.iter().zip(onward) {
            builder.switch_to(block);
            let branch = match failed {
                Some(failed) => builder.branch(passed, next, failed),
                None => builder.jump(next),
            };
            // A large nest will not notice a few spills around its call, and a small one would.
            if is_size_check && failed.is_some() {
                let [rare, common] = [1, 100].map(|weight| Metadata::Value(Value::int(Type::I32, weight)));
                let weights = MetadataNode::new([Metadata::String("branch_weights".into()), rare, common]);
                builder.function[branch].metadata.set("prof", weights);
            }
        }
        if let Some(failed) = failed {
            builder.switch_to(failed);
            builder.jump(root.header);
            self.ends.extend(nest.origin.blocks.iter().chain(&nest.origin.handlers).map(|&block| (block, done)));
        } else {
            self.erased.extend(&nest.origin.blocks);
        }
        builder.switch_to(draft.end);
        builder.jump(done);
        builder.switch_to(done);
        for (&id, &new) in nest.origin.results.iter().zip(&draft.results) {
            let incoming = [(new, draft.end), (id.into(), exiting)];
            let phi = builder.phi(self.analyses.function[id].ty, &incoming[..=usize::from(keeps_original)]);
            self.results.insert(id, (phi, done));
            if !keeps_original {
                builder.function.replaced.push((id, phi.into()));
            }
        }
        builder.jump(exit);
    }

    /// `None` if no nest was replaced.
    pub fn finish(mut self) -> Option<Function> {
        let function = &mut self.function;
        let with_additions = |block: &BlockId| {
            let own = Some(*block).filter(|block| !self.erased.contains(block));
            self.additions.get(block).into_iter().flatten().copied().chain(own)
        };
        function.layout = function.layout.iter().flat_map(with_additions).collect();
        for &block in &function.layout {
            for &user in &function.blocks[block].insts {
                let Inst { op, operands, blocks, .. } = &mut function.insts[user];
                for (index, operand) in operands.iter_mut().enumerate() {
                    let place = if *op == Op::Phi { blocks[index] } else { block };
                    let result = operand.as_inst().and_then(|id| self.results.get(&id));
                    if let Some(&(phi, _)) = result.filter(|&&(_, done)| !self.ends.contains(&(place, done))) {
                        *operand = phi.into();
                    }
                }
            }
        }
        if !self.unmarked.is_empty() {
            let FunctionAnalyses { module, function: original, .. } = *self.analyses;
            let is_stale = |inst: &Inst| {
                module.marks_lifetime(inst) && inst.arguments().iter().any(|variable| self.unmarked.contains(variable))
            };
            function.retain(|id| !original.insts.get(id).is_some_and(is_stale));
        }
        (!self.additions.is_empty()).then_some(self.function)
    }
}

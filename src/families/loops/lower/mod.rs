//! Putting a planned nest into its function.
//!
//! ```text
//! entering ─ test ─┬─ new code ──┬─ done ─ exit
//!                  └─ original ──┘
//! ```
//! The original stays as the fallback, unless the test always passes.

mod copy;
mod emit;
mod test;

use emit::Emitter;
use rustc_hash::{FxHashMap, FxHashSet};

use super::nest::{Facts, Nest, Refusal};
use super::plan::Plan;
use crate::ir::{BlockId, Builder, Function, InstId, Type, Value};

/// A function whose nests are being replaced, later ones first.
pub struct Editor<'a> {
    facts: &'a Facts<'a>,
    function: Function,
    /// Each result of a nest, with the phi that takes its place and the block of that phi.
    results: FxHashMap<InstId, (InstId, BlockId)>,
    /// For each block of a fallback, the block in which its nest ends.
    ends: FxHashMap<BlockId, BlockId>,
    /// The new blocks to lay out before each header.
    additions: FxHashMap<BlockId, Vec<BlockId>>,
    erased: FxHashSet<BlockId>,
}

/// New code that nothing leads to yet.
struct Draft {
    start: BlockId,
    test: Value,
    fast: BlockId,
    end: BlockId,
    results: Vec<Value>,
}

impl<'a> Editor<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Self {
        let (results, ends, additions, erased) = Default::default();
        Self { facts, function: facts.function.clone(), results, ends, additions, erased }
    }

    /// Leaves the function as it was if it refuses.
    pub fn replace(&mut self, nest: &Nest, plan: &Plan, may_grow: bool) -> Result<(), Refusal> {
        let (insts, blocks, laid) = (self.function.insts.len(), self.function.blocks.len(), self.function.layout.len());
        let original = self.facts.function;
        let draft = self.draft(nest, plan).ok_or("isl gave code that cannot be lowered").and_then(|draft| {
            // Unreachable code might still branch into the original.
            let is_needed = draft.test != Value::int(Type::I1, 1) || self.facts.cfg.order.len() < original.layout.len();
            let old_size: usize = nest.blocks.iter().map(|&block| original[block].insts.len()).sum();
            let grows = is_needed || self.function.insts.len() - insts > old_size;
            if grows && !may_grow { Err("the new code would be larger") } else { Ok((draft, is_needed)) }
        });
        match draft {
            Ok((draft, keeps_original)) => {
                self.connect(nest, &draft, keeps_original);
                self.additions.insert(nest.levels[0].header, self.function.layout.split_off(laid));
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

    fn draft(&mut self, nest: &Nest, plan: &Plan) -> Option<Draft> {
        let (start, fast) = (self.function.add_block("nest.test"), self.function.add_block("nest.fast"));
        let mut builder = Builder::at(&mut self.function, start, 0);
        builder.locate_at(self.facts.function.terminator(nest.levels[0].exiting));
        let mut emitter = Emitter::new(self.facts, nest, builder);
        let test = emitter.test(&plan.test)?;
        emitter.builder.switch_to(fast);
        let results = emitter.nest(plan)?;
        Some(Draft { start, test, fast, end: emitter.builder.block(), results })
    }

    fn connect(&mut self, nest: &Nest, draft: &Draft, keeps_original: bool) {
        let (function, root) = (&mut self.function, &nest.levels[0]);
        let leaving = function.terminator(root.exiting);
        let exit =
            *function[leaving].blocks.iter().find(|next| !nest.blocks.contains(next)).expect("a nest has an exit");
        let done = function.add_block("nest.done");
        redirect(function, root.entering, root.header, draft.start);
        redirect(function, root.exiting, exit, done);

        let mut builder = Builder::at(function, draft.start, 0);
        builder.locate_at(leaving);
        builder.switch_to(draft.start);
        if keeps_original {
            builder.branch(draft.test, draft.fast, root.header);
            self.ends.extend(nest.blocks.iter().map(|&block| (block, done)));
        } else {
            builder.jump(draft.fast);
            self.erased.extend(&nest.blocks);
        }
        builder.switch_to(draft.end);
        builder.jump(done);
        builder.switch_to(done);
        for (&id, &new) in nest.results.iter().zip(&draft.results) {
            let incoming = [(new, draft.end), (id.into(), root.exiting)];
            let phi = builder.phi(self.facts.function[id].ty, &incoming[..=usize::from(keeps_original)]);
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
            let end = self.ends.get(&block).copied().unwrap_or(block);
            for &user in &function.blocks[block].insts {
                for operand in &mut function.insts[user].operands {
                    let result = operand.as_inst().and_then(|id| self.results.get(&id));
                    if let Some(&(phi, _)) = result.filter(|&&(_, done)| done != end) {
                        *operand = phi.into();
                    }
                }
            }
        }
        (!self.additions.is_empty()).then_some(self.function)
    }
}

/// Sends `from` to `via` instead of `to`, whose phis then expect one edge from `via` in place of those.
fn redirect(function: &mut Function, from: BlockId, to: BlockId, via: BlockId) {
    let branch = function.terminator(from);
    function[branch].blocks.iter_mut().filter(|next| **next == to).for_each(|next| *next = via);
    for id in function.phis(to).to_vec() {
        let moved = function[id].incoming().find(|&(_, block)| block == from).map(|(value, _)| (value, via));
        let incoming = function[id].incoming().filter(|&(_, block)| block != from).chain(moved).unzip();
        (function[id].operands, function[id].blocks) = incoming;
    }
}

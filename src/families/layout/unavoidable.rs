//! The accesses that every work-item makes, and what follows from their being in bounds.
//!
//! If every work-item writes `tile[y][x]`, and `tile` has 16 rows, then no valid launch has a `y` of 16.

use rustc_hash::FxHashSet;

use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::control::post_dominators::PostDominators;
use crate::gpu::barriers::BarrierKind;
use crate::gpu::evaluator::Evaluator;
use crate::gpu::launch::{Launch, items_of};
use crate::gpu::usage::accesses::Flow;
use crate::gpu::variable::Variable;
use crate::ir::{BlockId, Effects, Function, InstId, Module, Op, Value};

/// Each with its address and its bytes.
pub struct Unavoidable(Vec<(Variable, Value, i128)>);

impl Unavoidable {
    pub fn find(analyses: &FunctionAnalyses<'_>, flow: &Flow) -> Self {
        let (body, blocks) = (analyses.function, blocks_of_all(analyses));
        let is_store = |id: InstId| {
            matches!(body[id].op, Op::Store(_))
                && analyses.uses().position(id).is_some_and(|(block, _)| blocks.contains(&block))
        };
        // Programs do read past an array and ignore what they get. One that stores it is broken in practice too.
        let counts = |id: InstId| {
            is_store(id) || analyses.uses().of(id.into()).iter().any(|used| used.operand == 0 && is_store(used.user))
        };
        let all = flow.accesses.iter().flat_map(|(&variable, all)| all.iter().map(move |access| (variable, access)));
        let certain = all.filter(|(_, access)| access.certain && blocks.contains(&access.block) && counts(access.inst));
        Self(
            certain
                .filter_map(|(variable, access)| Some((variable, access.address, access.length?.as_int()?)))
                .collect(),
        )
    }

    /// A group that has an id has all the lower ones, each also with 0 in the other dimensions.
    pub fn limit_ids(&self, module: &Module, body: &Function, launch: &mut Launch) {
        let mut evaluator = Evaluator::new(module, body, launch);
        for &(variable, address, bytes) in &self.0 {
            let Variable::Static(global) = variable else { continue };
            // Another module may define it larger.
            let is_final = module[global].initializer.is_some() && !module[global].linkage.is_interposable();
            let Some(size) = module.size_of(module[global].value_type).filter(|_| is_final) else { continue };
            for dimension in 0..3 {
                let mut is_outside = |id: u32| {
                    evaluator.item = std::array::from_fn(|other| if other == dimension { id } else { 0 });
                    evaluator.evaluate(address).is_some_and(|offset| offset.signed() + bytes > size.into())
                };
                let (mut inside, mut outside) = (0, launch.limits()[dimension]);
                while outside - inside > 1 {
                    let middle = inside.midpoint(outside);
                    *(if is_outside(middle) { &mut outside } else { &mut inside }) = middle;
                }
                launch.restrict(dimension, outside);
            }
        }
    }

    /// The dynamic bytes that every launch must have.
    pub fn dynamic_bytes(&self, module: &Module, body: &Function, launch: &Launch) -> u32 {
        let (mut evaluator, mut least) = (Evaluator::new(module, body, launch), 0);
        for &(_, address, bytes) in self.0.iter().filter(|access| access.0 == Variable::Dynamic) {
            for item in items_of(launch.shape().unwrap_or([1; 3])) {
                evaluator.item = item;
                let Some(offset) = evaluator.evaluate(address) else { break };
                least = least.max(offset.signed() + bytes);
            }
        }
        u32::try_from(least).unwrap_or(0)
    }
}

/// The blocks that every work-item runs.
fn blocks_of_all(analyses: &FunctionAnalyses<'_>) -> FxHashSet<BlockId> {
    let (module, body, cfg) = (analyses.module, analyses.function, analyses.cfg());
    let may_stop = body.instructions().any(|(_, inst)| {
        matches!(module.effects(body, inst), Effects::Opaque { returns: false, .. })
            && inst.as_call().is_some()
            && BarrierKind::of(module, inst) != Some(BarrierKind::Group)
    });
    if may_stop {
        return FxHashSet::default();
    }
    let starts_loop =
        |&&block: &&BlockId| cfg.predecessors(block).iter().any(|&from| cfg.rank(from) >= cfg.rank(block));
    let endless = cfg.order.iter().find(starts_loop).filter(|_| !body.attributes.function.has("willreturn"));
    let post_dominators = PostDominators::new(cfg, |_| true);
    std::iter::successors(Some(body.entry()), |&block| post_dominators.immediate(block))
        .take_while(|&block| endless.is_none_or(|&header| cfg.rank(block) <= cfg.rank(header)))
        .collect()
}

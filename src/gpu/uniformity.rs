//! Which values may differ between the work-items of a group. Being equal across a wave is not enough.

use index_vec::{IndexVec, index_vec};

use super::CONSTANT_SPACE;
use super::inlined::{CONSTANT, DISPATCH};
use super::intrinsic::GpuIntrinsic;
use super::paths::{BlockSet, Paths};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::memory::alias::underlying_object;
use crate::ir::{Function, Inst, InstId, Module, Op, Opcode, Type, Value};

/// What to assume of a plain load from one address in memory that can change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loads {
    MayDiffer,
    /// It gives every work-item the same value.
    Agree,
}

/// Whether work-items can wait for one another between barriers, as under a lock. Each may then load another value from
/// one address without a race. Waiting takes a read that is not plain, and whose result is looked at.
pub fn can_take_turns(analyses: &FunctionAnalyses<'_>) -> bool {
    let FunctionAnalyses { module, function, .. } = *analyses;
    function.instructions().any(|(id, inst)| {
        let is_used = || !analyses.uses().of(id.into()).is_empty();
        match (inst.op.access(), module.call_memory(inst)) {
            (Some(access), _) => (!access.is_plain() || !matches!(inst.op, Op::Load(_))) && is_used(),
            (_, Some(effects)) => !effects.is_none() && (is_used() || module.intrinsic(inst).is_none()),
            _ => false,
        }
    })
}

/// The instructions of an inlined kernel whose result or choice of successor may differ, or that only some work-items
/// run.
pub fn divergent(analyses: &FunctionAnalyses<'_>, paths: &Paths, loads: Loads) -> IndexVec<InstId, bool> {
    let (module, body, uses) = (analyses.module, analyses.function, analyses.uses());
    let mut is_divergent = index_vec![false; body.insts.len()];
    let mut in_divergent_arm = BlockSet::default();
    let mut pending =
        Vec::from_iter(body.insts.indices().filter(|&id| !follows_operands(module, body, &body[id], loads)));
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut is_divergent[id], true) {
            continue;
        }
        pending.extend(uses.of(id.into()).iter().map(|used| used.user));
        let Some((block, _)) = uses.position(id) else { continue };
        if id == body.terminator(block) && paths.forks_at(block) {
            // This also covers a value that leaves a loop after a varying number of trips.
            for arm in paths.arms(block) {
                if in_divergent_arm.insert(arm) {
                    pending.extend(&body[arm].insts);
                }
            }
            pending.extend(paths.join(block).into_iter().flat_map(|join| body.phis(join)));
        }
    }
    is_divergent
}

/// Whether work-items that agree on the operands agree on the outcome.
fn follows_operands(module: &Module, body: &Function, inst: &Inst, loads: Loads) -> bool {
    match inst.op {
        _ if inst.operands.iter().any(|&operand| is_own_copy(body, operand)) => false,
        Op::Pure(Opcode::Freeze) => !matches!(inst.operands[0], Value::Undef(_) | Value::Poison(_)),
        Op::Pure(_) | Op::Phi | Op::Br | Op::Switch(_) | Op::Other(DISPATCH | CONSTANT) => true,
        ref op if op.rearranges() => true,
        Op::Load(access) => {
            access.is_plain() && (loads == Loads::Agree || is_unchanging(module, body, inst.operands[0]))
        }
        Op::Call(_) => match GpuIntrinsic::of(module, inst) {
            Some(intrinsic) => intrinsic.is_same_in_group(),
            None => module.intrinsic(inst).is_some() && module.call_has(inst, "speculatable"),
        },
        _ => false,
    }
}

/// Whether `value` points to a parameter of which each work-item has a copy that it may change.
fn is_own_copy(body: &Function, value: Value) -> bool {
    let Value::Arg(index) = value else { return false };
    let promises = body.attributes.param(index as usize);
    promises.has("byval") && !promises.has("readonly")
}

/// Whether nothing writes to `address` while the kernel runs.
pub fn is_unchanging(module: &Module, body: &Function, address: Value) -> bool {
    let mut object = address;
    // The view has no unreachable code, so no pointer derives from itself.
    while let Some((Opcode::Gep | Opcode::AddrSpaceCast, _, &[source, ..])) = module.operation(body, object) {
        object = underlying_object(module, body, source);
    }
    module.type_of(body, object) == Type::Ptr(CONSTANT_SPACE)
        || match object {
            Value::Global(id) => module[id].constant,
            Value::Arg(index) => {
                let promises = body.attributes.param(index as usize);
                promises.has("readonly") && (promises.has("noalias") || promises.has("byval"))
            }
            _ => false,
        }
}

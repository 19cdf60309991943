//! Which values may differ between the work-items of a group. Being equal across a wave is not enough.

use index_vec::{IndexVec, index_vec};

use super::Kernel;
use super::control::{Paths, members};
use crate::ir::{Inst, InstId, Op, Opcode, Type, Value};

const CONSTANT_SPACE: u32 = 4;

/// What to assume of a plain load from one address in memory that can change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loads {
    MayDiffer,
    /// It gives every work-item the same value.
    Agree,
}

/// Whether work-items can wait for one another between barriers, as under a lock. Each may then load another value from
/// one address without a race. Waiting takes a read that is not plain, and whose result is looked at.
pub fn can_take_turns(kernel: &Kernel<'_>) -> bool {
    let Kernel { module, body, uses, .. } = *kernel;
    body.instructions().any(|(id, inst)| {
        let is_used = || !uses.of(id.into()).is_empty();
        let is_intrinsic = || module.callee_name(inst).is_some_and(|name| name.starts_with("llvm."));
        match (inst.op.access(), module.call_memory(inst)) {
            (Some(access), _) => (!access.is_plain() || !matches!(inst.op, Op::Load(_))) && is_used(),
            (_, Some(effects)) => !effects.is_none() && (is_used() || !is_intrinsic()),
            _ => false,
        }
    })
}

/// The instructions whose result or choice of successor may differ, or that only some work-items run.
pub fn varying(kernel: &Kernel<'_>, paths: &Paths, loads: Loads) -> IndexVec<InstId, bool> {
    let body = kernel.body;
    let mut varies = index_vec![false; body.insts.len()];
    let mut parted = index_vec![false; body.blocks.len()];
    let mut pending = Vec::from_iter(body.insts.indices().filter(|&id| !follows_operands(kernel, &body[id], loads)));
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut varies[id], true) {
            continue;
        }
        pending.extend(kernel.uses.of(id.into()).iter().map(|used| used.user));
        let Some((block, _)) = kernel.uses.position(id) else { continue };
        if id == body.terminator(block) && paths.successors[block].len() > 1 {
            // This also covers a value that leaves a loop after a varying number of trips.
            for arm in members(&paths.arms(block, |_| false)) {
                if !std::mem::replace(&mut parted[arm], true) {
                    pending.extend(&body[arm].insts);
                }
            }
            pending.extend(paths.joins[block].into_iter().flat_map(|join| body.phis(join)));
        }
    }
    varies
}

/// Whether work-items that agree on the operands agree on the outcome.
fn follows_operands(kernel: &Kernel<'_>, inst: &Inst, loads: Loads) -> bool {
    const SAME_IN_GROUP: [&str; 5] =
        ["workgroup.id.", "cluster.id.", "implicitarg.ptr", "dispatch.ptr", "kernarg.segment.ptr"];
    let module = kernel.module;
    match inst.op {
        Op::Pure(Opcode::Freeze) => !matches!(inst.operands[0], Value::Undef(_) | Value::Poison(_)),
        Op::Pure(_) | Op::Phi | Op::Br | Op::Switch(_) | Op::Other("dispatch" | "constant") => true,
        ref op if op.rearranges() => true,
        Op::Load(access) => access.is_plain() && (loads == Loads::Agree || is_unchanging(kernel, inst.operands[0])),
        Op::Call(_) => module.callee_name(inst).is_some_and(|name| match name.strip_prefix("llvm.amdgcn.") {
            Some(name) => SAME_IN_GROUP.iter().any(|start| name.starts_with(start)),
            None => {
                name.starts_with("llvm.") && !name.starts_with("llvm.r600.") && module.call_has(inst, "speculatable")
            }
        }),
        _ => false,
    }
}

/// Whether nothing writes to `address` while the kernel runs.
fn is_unchanging(kernel: &Kernel<'_>, mut address: Value) -> bool {
    let Kernel { module, body, .. } = *kernel;
    while let Some(inst) = body.definition(address)
        && matches!(inst.opcode(), Some(Opcode::Gep | Opcode::AddrSpaceCast))
    {
        address = inst.operands[0];
    }
    module.type_of(body, address) == Type::Ptr(CONSTANT_SPACE)
        || match address {
            Value::Global(id) => module[id].constant,
            Value::Arg(index) => {
                ["noalias", "readonly"].iter().all(|name| body.attributes.param(index as usize).has(name))
            }
            _ => false,
        }
}

//! The instructions at which work-items wait for one another, and the fences that order shared memory around them.

use super::intrinsic::GpuIntrinsic;
use crate::analysis::cache::FunctionAnalyses;
use crate::ir::{BlockId, ConstantKind, Inst, MetadataNode, Module, Op, Ordering, Value};

/// What the barrier instructions of either target have in their names.
const MNEMONICS: [&str; 6] = ["s_barrier", "barrier.", "bar.sync", "bar.arrive", "bar.red", "bar.cta"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BarrierKind {
    /// Holds every wave of the group. It need not order memory: see [`releases`] and [`acquires`].
    Group,
    /// Code that the module does not show, which may hold barriers.
    Possible,
    /// A split or named barrier, or one in assembly. After it, waves may wait at different barriers.
    Irregular,
}

impl BarrierKind {
    pub fn of(module: &Module, inst: &Inst) -> Option<Self> {
        if let Value::Const(id) = inst.callee()?
            && let ConstantKind::InlineAsm(text) = &module[id].kind
        {
            let text = text.to_lowercase();
            return MNEMONICS.iter().any(|mnemonic| text.contains(mnemonic)).then_some(Self::Irregular);
        }
        // NVPTX has several barriers, and the first argument says which.
        let is_fixed = || inst.arguments().first().is_none_or(|number| number.as_int().is_some());
        match GpuIntrinsic::of(module, inst) {
            Some(GpuIntrinsic::GroupBarrier { .. }) if is_fixed() => Some(Self::Group),
            Some(GpuIntrinsic::GroupBarrier { .. } | GpuIntrinsic::OtherBarrier) => Some(Self::Irregular),
            _ if module.intrinsic(inst).is_some() || module.call_has(inst, "nosync") => None,
            _ => (!module.call_memory(inst)?.is_none()).then_some(Self::Possible),
        }
    }
}

/// Whether `inst` makes earlier accesses to shared memory complete for the whole group.
pub fn releases(module: &Module, inst: &Inst) -> bool {
    ordering(module, inst).is_some_and(|ordering| ordering != Ordering::Acquire)
}

/// Whether `inst` keeps later accesses to shared memory behind those that the group has released.
pub fn acquires(module: &Module, inst: &Inst) -> bool {
    ordering(module, inst).is_some_and(|ordering| ordering != Ordering::Release)
}

/// Whether only pure operations stand between a barrier, which has `block` to itself, and its two fences.
pub fn is_fenced(analyses: &FunctionAnalyses<'_>, block: BlockId) -> bool {
    let FunctionAnalyses { module, function, .. } = *analyses;
    let effects = |block: BlockId| {
        function[block].insts.iter().map(|&id| &function[id]).filter(|inst| !matches!(inst.op, Op::Pure(_) | Op::Br))
    };
    let ends_in_release = |&block: &BlockId| effects(block).next_back().is_some_and(|last| releases(module, last));
    let starts_with_acquire = |&block: &BlockId| effects(block).next().is_some_and(|first| acquires(module, first));
    (ends_in_release(&block) || analyses.cfg().predecessors(block).iter().all(ends_in_release))
        && (starts_with_acquire(&block) || function.successors(block).iter().all(starts_with_acquire))
}

fn ordering(module: &Module, inst: &Inst) -> Option<Ordering> {
    let Op::Fence { ordering, scope } = &inst.op else {
        let is_fence = GpuIntrinsic::of(module, inst) == Some(GpuIntrinsic::GroupBarrier { is_fenced: true });
        return is_fence.then_some(Ordering::AcquireRelease);
    };
    let spans_group = matches!(&**scope, "workgroup" | "block" | "cluster" | "agent" | "device" | "");
    (spans_group && inst.metadata.get("mmra").is_none_or(|tags| covers_lds(tags))).then_some(*ordering)
}

/// `!mmra` is one tag or a list of them. A tag of any other kind may exempt accesses from the fence.
fn covers_lds(node: &MetadataNode) -> bool {
    let tags = match node.string(0) {
        Some(_) => vec![node],
        None => (0..node.operands.len()).filter_map(|index| node.node(index).map(|tag| &**tag)).collect(),
    };
    tags.iter().all(|tag| tag.string(0) == Some("amdgpu-synchronize-as"))
        && tags.iter().any(|tag| tag.string(1) == Some("local"))
}

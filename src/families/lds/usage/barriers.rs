//! The instructions at which work-items wait for one another, and the fences that order LDS around them.

use crate::ir::{ConstantKind, Inst, MetadataNode, Module, Op, Ordering, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meeting {
    /// Holds every wave of the group. Without fences it orders no memory.
    Barrier,
    /// Code that the module does not show, which may hold barriers.
    Possible,
    /// A split or named barrier, or one in assembly. After it, waves may wait at different barriers.
    Irregular,
}

pub fn meeting(module: &Module, inst: &Inst) -> Option<Meeting> {
    if let Value::Const(id) = inst.callee()?
        && let ConstantKind::InlineAsm(text) = &module[id].kind
    {
        return text.to_lowercase().contains("s_barrier").then_some(Meeting::Irregular);
    }
    match module.callee_name(inst) {
        Some("llvm.amdgcn.s.barrier") => Some(Meeting::Barrier),
        Some(name) if name.starts_with("llvm.amdgcn.s.barrier.") => Some(Meeting::Irregular),
        Some(name) if name.starts_with("llvm.") => None,
        _ => (!module.call_has(inst, "nosync") && !module.call_memory(inst)?.is_none()).then_some(Meeting::Possible),
    }
}

/// Whether `inst` makes earlier LDS accesses complete for the whole group.
pub fn releases(inst: &Inst) -> bool {
    fence_ordering(inst).is_some_and(|ordering| ordering != Ordering::Acquire)
}

/// Whether `inst` keeps later LDS accesses behind those that the group has released.
pub fn acquires(inst: &Inst) -> bool {
    fence_ordering(inst).is_some_and(|ordering| ordering != Ordering::Release)
}

fn fence_ordering(inst: &Inst) -> Option<Ordering> {
    let Op::Fence { ordering, scope } = &inst.op else { return None };
    let spans_group = matches!(&**scope, "workgroup" | "cluster" | "agent" | "");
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

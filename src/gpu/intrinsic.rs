//! The intrinsics of the GPU targets, by what they mean.

use crate::ir::{Inst, Intrinsic, Module};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GpuIntrinsic {
    /// The work-item's id within its group, in this dimension.
    WorkItemId(usize),
    /// The group's extent in this dimension.
    GroupSize(usize),
    /// A pointer to a record that has the group's extents from this byte on, in 16 bits each.
    GroupSizesAt(u32),
    GroupId,
    /// Any other that gives every work-item of a group the same value.
    SameInGroup,
    /// It holds the whole group. If `is_fenced`, it also orders the group's accesses to memory.
    GroupBarrier {
        is_fenced: bool,
    },
    /// One half of a split barrier, or a barrier for more or fewer work-items than a group.
    OtherBarrier,
    Other,
}

/// How the names start, after the target's prefix.
const SAME_IN_GROUP_AMDGPU: [&str; 2] = ["cluster.id.", "kernarg.segment.ptr"];
const SAME_IN_GROUP_NVPTX: [&str; 7] =
    ["nctaid.", "ntid.", "clusterid.", "nclusterid.", "cluster.", "warpsize", "dynamic_smem_size"];

impl GpuIntrinsic {
    /// The one that `inst` calls.
    pub fn of(module: &Module, inst: &Inst) -> Option<Self> {
        let name = module.callee_name(inst)?;
        (Intrinsic::from_name(name)? == Intrinsic::Gpu).then(|| {
            let amdgpu = name.strip_prefix("llvm.amdgcn.").map(Self::on_amdgpu);
            amdgpu.or_else(|| name.strip_prefix("llvm.nvvm.").map(Self::on_nvptx)).unwrap_or(Self::Other)
        })
    }

    fn on_amdgpu(name: &str) -> Self {
        match name {
            "s.barrier" => Self::GroupBarrier { is_fenced: false },
            "dispatch.ptr" => Self::GroupSizesAt(4),
            "implicitarg.ptr" => Self::GroupSizesAt(12),
            _ if name.starts_with("workgroup.id.") => Self::GroupId,
            _ if starts_with_any(name, &["s.barrier.", "s.cluster.barrier"]) => Self::OtherBarrier,
            _ if starts_with_any(name, &SAME_IN_GROUP_AMDGPU) => Self::SameInGroup,
            _ => dimension(name, "workitem.id.").map_or(Self::Other, Self::WorkItemId),
        }
    }

    fn on_nvptx(name: &str) -> Self {
        match name.strip_prefix("read.ptx.sreg.") {
            Some(register) if let Some(dimension) = dimension(register, "ntid.") => Self::GroupSize(dimension),
            Some(register) if register.starts_with("ctaid.") => Self::GroupId,
            Some(register) if starts_with_any(register, &SAME_IN_GROUP_NVPTX) => Self::SameInGroup,
            Some(register) => dimension(register, "tid.").map_or(Self::Other, Self::WorkItemId),
            None if name.starts_with("barrier.cta.") && name.ends_with(".all") => {
                Self::GroupBarrier { is_fenced: true }
            }
            None if starts_with_any(name, &["barrier.", "mbarrier."]) => Self::OtherBarrier,
            None => Self::Other,
        }
    }

    pub fn is_same_in_group(self) -> bool {
        matches!(self, Self::GroupSize(_) | Self::GroupSizesAt(_) | Self::GroupId | Self::SameInGroup)
    }
}

fn dimension(name: &str, prefix: &str) -> Option<usize> {
    ["x", "y", "z"].iter().position(|&letter| Some(letter) == name.strip_prefix(prefix))
}

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}

//! The intrinsics of the GPU targets, by what they mean.

use crate::ir::{Inst, Intrinsic, Module};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GpuIntrinsic {
    /// The work-item's id within its group, in this dimension.
    WorkItemId(usize),
    /// It gives every work-item of a group the same value, as the group's id does.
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
const SAME_IN_GROUP_AMDGPU: [&str; 5] =
    ["workgroup.id.", "cluster.id.", "implicitarg.ptr", "dispatch.ptr", "kernarg.segment.ptr"];
const SAME_IN_GROUP_NVPTX: [&str; 8] =
    ["ctaid.", "nctaid.", "ntid.", "clusterid.", "nclusterid.", "cluster.", "warpsize", "dynamic_smem_size"];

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
            _ if starts_with_any(name, &["s.barrier.", "s.cluster.barrier"]) => Self::OtherBarrier,
            _ if starts_with_any(name, &SAME_IN_GROUP_AMDGPU) => Self::SameInGroup,
            _ => Self::work_item_id(name.strip_prefix("workitem.id.")),
        }
    }

    fn on_nvptx(name: &str) -> Self {
        match name.strip_prefix("read.ptx.sreg.") {
            Some(register) if starts_with_any(register, &SAME_IN_GROUP_NVPTX) => Self::SameInGroup,
            Some(register) => Self::work_item_id(register.strip_prefix("tid.")),
            None if name.starts_with("barrier.cta.") && name.ends_with(".all") => {
                Self::GroupBarrier { is_fenced: true }
            }
            None if starts_with_any(name, &["barrier.", "mbarrier."]) => Self::OtherBarrier,
            None => Self::Other,
        }
    }

    fn work_item_id(dimension: Option<&str>) -> Self {
        ["x", "y", "z"].iter().position(|&name| Some(name) == dimension).map_or(Self::Other, Self::WorkItemId)
    }
}

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}

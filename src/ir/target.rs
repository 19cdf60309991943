//! Which machine a module is for.

use super::Module;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Generic,
    X86_64,
    AArch64,
    AmdGpu,
    Nvptx,
}

impl Target {
    pub const ALL: [Self; 5] = [Self::Generic, Self::X86_64, Self::AArch64, Self::AmdGpu, Self::Nvptx];

    /// The name in cost files.
    pub fn name(self) -> &'static str {
        ["generic", "x86-64", "aarch64", "amdgpu", "nvptx"][self as usize]
    }

    pub fn of_module(module: &Module) -> Self {
        Self::of_triple(&module.triple)
    }

    pub fn is_gpu(self) -> bool {
        matches!(self, Self::AmdGpu | Self::Nvptx)
    }

    pub fn of_triple(triple: &str) -> Self {
        match triple.split('-').next().unwrap_or_default() {
            "x86_64" | "x86_64h" | "amd64" => Self::X86_64,
            "aarch64" | "aarch64_be" | "arm64" | "arm64e" | "arm64ec" => Self::AArch64,
            "amdgcn" => Self::AmdGpu,
            "nvptx" | "nvptx64" => Self::Nvptx,
            _ => Self::Generic,
        }
    }

    /// The target that a processor's name, or a target's own, implies.
    pub fn of_cpu(cpu: &str) -> Option<Self> {
        let named = |parts: &[&str]| parts.iter().any(|part| cpu.contains(part));
        Self::ALL.into_iter().find(|target| target.name() == cpu).or(match cpu {
            _ if cpu.starts_with("gfx") => Some(Self::AmdGpu),
            _ if cpu.starts_with("sm_") => Some(Self::Nvptx),
            _ if named(&["cortex-", "neoverse-", "apple-", "ampere", "a64fx"]) => Some(Self::AArch64),
            _ if named(&["x86-64", "znver", "lake", "well", "bridge", "rapids", "nehalem"]) => Some(Self::X86_64),
            _ => None,
        })
    }
}

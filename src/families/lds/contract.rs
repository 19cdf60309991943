//! The words by which a module tells llc about its LDS.

/// The operand bundle by which a kernel claims a variable that it need not access.
pub const EXPLICIT_USE: &str = "ExplicitUse";
/// Both the intrinsic that reads a kernel's id and the metadata that sets it.
pub const KERNEL_ID: &str = "llvm.amdgcn.lds.kernel.id";
pub const NO_KERNEL_ID: &str = "amdgpu-no-lds-kernel-id";

/// The global that llc takes for a kernel's dynamic LDS, even if no code accesses it.
pub fn dynamic_name(kernel: &str) -> String {
    format!("llvm.amdgcn.{kernel}.dynlds")
}

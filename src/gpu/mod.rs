//! What holds of GPU kernels, for AMDGPU and NVPTX alike.
//!
//! The words are OpenCL's. A work-item is CUDA's thread, a group its block, and a wave its warp.
//!
//! An analysis of a kernel starts from its [inlined view](inlined). The [launch] says which work-items there
//! are, and [divergence] where they part and at which barriers they all meet.

pub mod barriers;
pub mod divergence;
pub mod environment;
pub mod evaluator;
pub mod inlined;
pub mod intrinsic;
pub mod launch;
pub mod occupancy;
pub mod pack;
pub mod paths;
#[cfg(test)]
mod tests;
pub mod uniformity;
pub mod usage;
pub mod variable;

/// The address space of generic pointers, which may point into any other.
pub const FLAT_SPACE: u32 = 0;
pub const GLOBAL_SPACE: u32 = 1;
/// The memory that a group shares, which AMDGPU calls the local data share (LDS).
pub const SHARED_SPACE: u32 = 3;
/// Nothing writes to it while a kernel runs.
pub const CONSTANT_SPACE: u32 = 4;

/// The width of an address in shared memory. Offsets wrap at it, also those of flat pointers.
pub const OFFSET_BITS: u32 = 32;

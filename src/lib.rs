//! An equality-saturation optimizer for LLVM 22 IR.

pub mod extract;

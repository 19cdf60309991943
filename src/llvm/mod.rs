//! Read, snapshot, apply, write: the only code that holds LLVM handles.
//!
//! Values are walked through the C API, since inkwell's typed wrappers panic on the metadata, token
//! and target-extension operands that ordinary modules have. Every raw handle here comes from a
//! module that is borrowed for as long as the handle is kept.
#![allow(unsafe_code)]

mod apply;
mod apply_body;
mod build;
mod io;
mod listing;
mod machine_code;
mod names;
mod prepare;
mod rehearsal;
mod shim;
mod snapshot;
mod snapshot_body;
mod snapshot_source;
mod tables;

pub use io::{CrashGuard, Format, Input, read, verify, write};
pub(crate) use listing::Listing;
pub(crate) use machine_code::code_sizes;
pub use machine_code::{extract_functions, machine_instructions};
pub use names::find_function;
pub(crate) use names::plain_name;
pub use prepare::{prepare, prepare_functions, prepare_keeping};
pub(crate) use rehearsal::Rehearsal;
pub(crate) use snapshot::Snapshot;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;

/// Follows one of LLVM's linked lists.
///
/// # Safety
/// `first` must be null or alive, and the list must not change during the walk.
unsafe fn walk<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    // SAFETY: each item is a live member of the list.
    std::iter::successors(present(first), move |&item| present(unsafe { next(item) }))
}

/// A function's blocks and instructions, in the order in which the snapshot numbers them.
///
/// # Safety
/// `function` must be a live function.
unsafe fn contents(function: LLVMValueRef) -> (Vec<LLVMBasicBlockRef>, Vec<LLVMValueRef>) {
    // SAFETY: the lists belong to `function` and are only read.
    unsafe {
        let blocks: Vec<_> = walk(LLVMGetFirstBasicBlock(function), LLVMGetNextBasicBlock).collect();
        let insts = blocks.iter().flat_map(|&block| walk(LLVMGetFirstInstruction(block), LLVMGetNextInstruction));
        let insts = insts.collect();
        (blocks, insts)
    }
}

/// The operands of an instruction or constant that are not blocks, each with its position in LLVM.
///
/// # Safety
/// `user` must be a live instruction or constant.
unsafe fn value_operands(user: LLVMValueRef) -> impl Iterator<Item = (u32, LLVMValueRef)> {
    // SAFETY: every position is below the operand count.
    unsafe {
        (0..LLVMGetNumOperands(user) as u32)
            .map(move |position| (position, LLVMGetOperand(user, position)))
            .filter(|&(_, operand)| LLVMValueIsBasicBlock(operand) == 0)
    }
}

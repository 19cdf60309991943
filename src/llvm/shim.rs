//! The functions of `shim.cpp`, which documents them.

use std::ffi::{c_char, c_int, c_void};

use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::target_machine::LLVMTargetMachineRef;

/// Borrowed bytes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Text {
    data: *const c_char,
    length: usize,
}

impl Text {
    pub fn new(data: *const c_char, length: usize) -> Self {
        Self { data, length }
    }

    /// # Safety
    /// The bytes must still be alive.
    pub unsafe fn to_owned(self) -> String {
        if self.length == 0 {
            return String::new();
        }
        // SAFETY: the caller vouches for the bytes, and a pointer to some is not null.
        String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(self.data.cast(), self.length) }).into_owned()
    }
}

#[repr(C)]
pub struct ReadOutcome {
    pub module: LLVMModuleRef,
    pub message: *mut c_char,
    pub line: c_int,
    pub column: c_int,
    pub parsed: bool,
    pub stripped_debug_info: bool,
}

#[repr(C)]
pub struct SpaceLayout {
    pub bits: u32,
    pub index_bits: u32,
    pub alloca_space: u32,
    pub globals_space: u32,
    pub integral: bool,
}

unsafe extern "C" {
    pub fn eqopt_read(context: LLVMContextRef, buffer: LLVMMemoryBufferRef) -> ReadOutcome;
    pub fn eqopt_exit_on_crash(message: Text);
    pub fn eqopt_restore_crash_handlers();
    pub fn eqopt_flags(value: LLVMValueRef) -> u32;
    pub fn eqopt_set_flags(inst: LLVMValueRef, flags: u32);
    pub fn eqopt_literal_bits(constant: LLVMValueRef, words: &mut [u64; 2]) -> bool;
    pub fn eqopt_literal(ty: LLVMTypeRef, low: u64, high: u64) -> LLVMValueRef;
    pub fn eqopt_gep_steps(
        module: LLVMModuleRef,
        gep: LLVMValueRef,
        step: unsafe extern "C" fn(*mut c_void, u64, bool),
        steps: *mut c_void,
    ) -> bool;
    pub fn eqopt_size_of(module: LLVMModuleRef, ty: LLVMTypeRef) -> i64;
    pub fn eqopt_space_layout(module: LLVMModuleRef, space: u32) -> SpaceLayout;
    pub fn eqopt_attributes_identity(holder: LLVMValueRef) -> *const c_void;
    pub fn eqopt_attribute_name(attribute: LLVMAttributeRef) -> Text;
    pub fn eqopt_attribute_text(context: LLVMContextRef, attribute: LLVMAttributeRef) -> Text;
    pub fn eqopt_attribute_range(attribute: LLVMAttributeRef, bounds: &mut [u64; 2]) -> bool;
    pub fn eqopt_metadata_kind_name(context: LLVMContextRef, kind: u32) -> Text;
    pub fn eqopt_sync_scope_name(context: LLVMContextRef, scope: u32) -> Text;
    pub fn eqopt_variable_name(address: LLVMValueRef) -> Text;
    pub fn eqopt_source_names(
        function: LLVMValueRef,
        found: unsafe extern "C" fn(*mut c_void, LLVMValueRef, Text, bool),
        list: *mut c_void,
    );
    pub fn eqopt_compile_directory(module: LLVMModuleRef) -> Text;
    pub fn eqopt_opcode_name(inst: LLVMValueRef) -> *const c_char;
    pub fn eqopt_distinct_node(
        context: LLVMContextRef,
        operands: *mut LLVMMetadataRef,
        count: usize,
    ) -> LLVMMetadataRef;
    pub fn eqopt_set_node_operand(node: LLVMMetadataRef, index: u32, operand: LLVMMetadataRef);
    pub fn eqopt_awaits_gcov(module: LLVMModuleRef) -> bool;
    pub fn eqopt_is_made_by(module: LLVMModuleRef, part: *const c_char) -> bool;
    pub fn eqopt_inline_accessors(function: LLVMValueRef, machine: LLVMTargetMachineRef, iterators: bool) -> bool;
    pub fn eqopt_run_passes_while_valid(
        module: LLVMModuleRef,
        passes: *const std::ffi::c_char,
        machine: LLVMTargetMachineRef,
    ) -> bool;
    pub fn eqopt_write_with_use_lists(module: LLVMModuleRef) -> LLVMMemoryBufferRef;
    pub fn eqopt_outline_nest(blocks: *mut LLVMBasicBlockRef, count: usize, vector_bits: u64);
    pub fn eqopt_outline_team(blocks: *mut LLVMBasicBlockRef, count: usize);
    pub fn eqopt_clone_function(function: LLVMValueRef, ty: LLVMTypeRef) -> LLVMValueRef;
    pub fn eqopt_call_like(
        call: LLVMValueRef,
        callee: LLVMValueRef,
        arguments: *mut LLVMValueRef,
        argument_count: usize,
        bundles: *mut LLVMOperandBundleRef,
        bundle_count: usize,
    ) -> LLVMValueRef;
    pub fn eqopt_place(inst: LLVMValueRef, block: LLVMBasicBlockRef, previous: LLVMValueRef);
    pub fn eqopt_move_before(inst: LLVMValueRef, next: LLVMValueRef);
    pub fn eqopt_address_taken(block: LLVMBasicBlockRef) -> bool;
    pub fn eqopt_rmw_operation(inst: LLVMValueRef) -> u32;
    pub fn eqopt_build_rmw(
        builder: LLVMBuilderRef,
        operation: u32,
        address: LLVMValueRef,
        value: LLVMValueRef,
        ordering: inkwell::llvm_sys::LLVMAtomicOrdering,
    ) -> LLVMValueRef;
    pub fn eqopt_clear_phi(phi: LLVMValueRef);
    pub fn eqopt_salvage_debug_info(inst: LLVMValueRef);
    pub fn eqopt_erase_blocks(blocks: *mut LLVMBasicBlockRef, count: usize);
    pub fn eqopt_take_name(to: LLVMValueRef, from: LLVMValueRef);
    pub fn eqopt_replace_initializer(global: LLVMValueRef, initializer: LLVMValueRef);
}

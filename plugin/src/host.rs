//! The boundary with the compiler that loaded the plugin. The other side is `passes.cpp`.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_void};
use std::mem::ManuallyDrop;

use eqopt::inkwell::llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
use eqopt::inkwell::module::Module;
use eqopt::inkwell::values::FunctionValue;

use crate::Stage;

/// LLVM's `PassPluginLibraryInfo`, which Rust only hands on.
#[repr(C)]
struct PluginInfo {
    api_version: u32,
    names_and_callbacks: [*const c_void; 4],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub enum Level {
    Passed,
    Missed,
    Warning,
}

unsafe extern "C" {
    fn eqopt_plugin_info(version: *const c_char) -> PluginInfo;
    fn eqopt_draft(drafts: *mut c_void, index: usize) -> LLVMValueRef;
    fn eqopt_adopt_draft(drafts: *mut c_void, index: usize);
    fn eqopt_diagnose(
        module: LLVMModuleRef,
        level: Level,
        family: *const c_char,
        function: *const c_char,
        line: u32,
        message: *const c_char,
    );
}

/// The entry point. It is here since a Rust library exports no C++ symbol.
#[unsafe(export_name = "llvmGetPassPluginInfo")]
extern "C" fn plugin_info() -> PluginInfo {
    // A panic becomes a warning. The hook belongs to this library's own copy of `std`.
    std::panic::set_hook(Box::new(|_| ()));
    // SAFETY: the version is static and ends with a NUL.
    unsafe { eqopt_plugin_info(concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()) }
}

/// # Safety
/// `module` must be alive, and `drafts` null or its drafts.
#[unsafe(no_mangle)]
unsafe extern "C" fn eqopt_run_stage(module: LLVMModuleRef, stage: Stage, for_size: bool, drafts: *mut c_void) -> bool {
    // SAFETY: the compiler keeps the module, so it is never dropped here.
    let module = ManuallyDrop::new(unsafe { Module::new(module) });
    crate::run_guarded(&mut Unit { module, drafts, for_size }, stage)
}

/// The module being compiled.
pub struct Unit<'ctx> {
    pub module: ManuallyDrop<Module<'ctx>>,
    pub for_size: bool,
    drafts: *mut c_void,
}

// SAFETY: the compiler's thread waits while another has the unit, so the context has one user at a time.
unsafe impl Send for Unit<'_> {}

impl<'ctx> Unit<'ctx> {
    /// In the loop stage, the copies that stand in for functions with nests and for their accessors.
    pub fn drafts(&self) -> Vec<FunctionValue<'ctx>> {
        if self.drafts.is_null() {
            return Vec::new();
        }
        // SAFETY: the drafts are alive, and each is a function, or null past the last.
        (0..).map_while(|index| unsafe { FunctionValue::new(eqopt_draft(self.drafts, index)) }).collect()
    }

    /// Keeps the drafts that `improved` accepts. The others are thrown away when the stage ends.
    pub fn adopt_drafts(&self, improved: impl Fn(&str) -> bool) {
        for (index, draft) in self.drafts().into_iter().enumerate() {
            if improved(&draft.get_name().to_string_lossy()) {
                // SAFETY: there is a draft at this index.
                unsafe { eqopt_adopt_draft(self.drafts, index) }
            }
        }
    }

    /// Hands a message to the compiler, which decides whether to show it. `line` is 0 if unknown.
    pub fn diagnose(&self, level: Level, family: &str, function: &str, line: u32, message: &str) {
        let [family, function, message] =
            [family, function, message].map(|text| CString::new(text.replace('\0', "")).unwrap_or_default());
        let module = self.module.as_mut_ptr();
        // SAFETY: the module and the strings outlive the call.
        unsafe { eqopt_diagnose(module, level, family.as_ptr(), function.as_ptr(), line, message.as_ptr()) }
    }
}

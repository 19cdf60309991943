//! The boundary with the compiler that loaded the plugin. The other side is `passes.cpp`.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::NonNull;

use eqopt::inkwell::llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
use eqopt::inkwell::module::Module;
use eqopt::inkwell::values::{AsValueRef, FunctionValue};
use eqopt::report::Note;
use eqopt::rounds::{ExtensionPoint, Stage};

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
    Analysis,
    Warning,
}

unsafe extern "C" {
    fn eqopt_plugin_info(version: *const c_char) -> PluginInfo;
    fn eqopt_option(index: usize) -> *const c_char;
    fn eqopt_save_module(backup: *mut c_void);
    fn eqopt_save_bodies(backup: *mut c_void, functions: *const LLVMValueRef, count: usize);
    fn eqopt_draft(backup: *mut c_void, index: usize) -> LLVMValueRef;
    fn eqopt_adopt_draft(backup: *mut c_void, draft: LLVMValueRef);
    fn eqopt_diagnose(
        module: LLVMModuleRef,
        level: Level,
        family: *const c_char,
        function: *const c_char,
        file: *const c_char,
        line: u32,
        column: u32,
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

/// Sets `stage` to the one with this index among those at `point`, if there are so many.
#[unsafe(no_mangle)]
extern "C" fn eqopt_stage_at(point: ExtensionPoint, index: usize, stage: &mut MaybeUninit<Stage>) -> bool {
    Stage::at(point).nth(index).map(|found| stage.write(found)).is_some()
}

/// # Safety
/// `module` and its `backup` must be alive.
#[unsafe(no_mangle)]
unsafe extern "C" fn eqopt_run_stage(
    module: LLVMModuleRef,
    stage: Option<&Stage>,
    for_size: bool,
    backup: *mut c_void,
) -> bool {
    // SAFETY: the compiler keeps the module, so it is never dropped here.
    let module = ManuallyDrop::new(unsafe { Module::new(module) });
    crate::run_guarded(&Unit { module, backup, for_size }, stage.copied())
}

/// What follows `-eqopt-` in each such option on the compiler's command line.
pub fn options() -> impl Iterator<Item = &'static CStr> {
    // SAFETY: each is null or ends with a NUL, and stays until the compiler ends.
    (0..).map_while(|index| unsafe {
        NonNull::new(eqopt_option(index).cast_mut()).map(|start| CStr::from_ptr(start.as_ptr()))
    })
}

/// The module being compiled.
pub struct Unit<'ctx> {
    pub module: ManuallyDrop<Module<'ctx>>,
    pub for_size: bool,
    /// What the compiler puts back after a failure. At first it holds only the drafts.
    backup: *mut c_void,
}

impl<'ctx> Unit<'ctx> {
    /// Must come before an edit of anything but a draft or a saved body.
    pub fn save_module(&self) {
        // SAFETY: the backup is alive.
        unsafe { eqopt_save_module(self.backup) }
    }

    /// Enough before an edit that only changes these bodies and adds symbols.
    pub fn save_bodies<'a>(&self, names: impl Iterator<Item = &'a str>) {
        let find = |name| self.module.get_function(name).map_or(std::ptr::null_mut(), |found| found.as_value_ref());
        let functions: Vec<_> = names.map(find).collect();
        // SAFETY: the backup and the list are alive, and each function is alive or null.
        unsafe { eqopt_save_bodies(self.backup, functions.as_ptr(), functions.len()) }
    }

    /// In the loop stage, the functions with nests and their accessors. Each has a copy of its body to work on.
    pub fn drafts(&self) -> Vec<FunctionValue<'ctx>> {
        // SAFETY: the backup is alive, and each draft is a function, or null past the last.
        (0..).map_while(|index| unsafe { FunctionValue::new(eqopt_draft(self.backup, index)) }).collect()
    }

    /// Keeps the drafts that `improved` accepts. The others get their own bodies back when the stage ends.
    pub fn adopt_drafts(&self, improved: impl Fn(&str) -> bool) {
        for draft in self.drafts().into_iter().filter(|draft| improved(&draft.get_name().to_string_lossy())) {
            // SAFETY: the backup and the draft are alive.
            unsafe { eqopt_adopt_draft(self.backup, draft.as_value_ref()) }
        }
    }

    /// Hands a note to the compiler, which decides whether to show it.
    pub fn diagnose(&self, level: Level, family: &str, note: &Note) {
        let [function, file] = [&note.function, &note.file].map(|text| text.as_deref().unwrap_or_default());
        let texts = [family, function, file, &note.message];
        let texts = texts.map(|text| CString::new(text.replace('\0', "")).unwrap_or_default());
        let [family, function, file, message] = texts.each_ref().map(|text| text.as_ptr());
        let [line, column] = [note.line, note.column].map(Option::unwrap_or_default);
        // SAFETY: the module and the strings outlive the call.
        unsafe { eqopt_diagnose(self.module.as_mut_ptr(), level, family, function, file, line, column, message) }
    }
}

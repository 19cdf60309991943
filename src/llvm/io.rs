//! Reading, verifying and writing whole modules.

use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::llvm_sys::core::{
    LLVMContextSetDiagnosticHandler, LLVMContextSetDiscardValueNames, LLVMContextShouldDiscardValueNames,
    LLVMDisposeMessage,
};
use inkwell::llvm_sys::linker::LLVMLinkModules2;
use inkwell::llvm_sys::prelude::{LLVMDiagnosticInfoRef, LLVMModuleRef};
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use inkwell::targets::{CodeModel, InitializationConfig, RelocMode, Target, TargetMachine};

use super::shim::{self, Text};
use crate::error::{Diagnostic, Error, Source};

/// How a module is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// `.bc`
    Bitcode,
    /// `.ll`
    Text,
}

/// A module that was read and verified.
#[derive(Debug)]
#[non_exhaustive]
pub struct Input<'ctx> {
    /// The module.
    pub module: Module<'ctx>,
    /// Its debug info was invalid or outdated, and has been removed, as LLVM's own tools do.
    pub stripped_debug_info: bool,
}

/// Parses bitcode or textual IR, and verifies it. `name` names the module, and the file in errors.
///
/// LLVM's diagnostics in `context` are silenced from here on. Its bitcode reader can crash on a
/// corrupt file; see [`CrashGuard`].
pub fn read<'ctx>(context: &'ctx Context, name: &str, bytes: &[u8]) -> Result<Input<'ctx>, Error> {
    extern "C" fn ignore(_: LLVMDiagnosticInfoRef, _: *mut c_void) {}
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let buffer = MemoryBuffer::create_from_memory_range_copy(bytes, &name.replace('\0', ""));
    // SAFETY: the context and the buffer are alive, and the parsed module keeps nothing of the buffer.
    let outcome = unsafe {
        LLVMContextSetDiagnosticHandler(context.raw(), Some(ignore), std::ptr::null_mut());
        shim::eqopt_read(context.raw(), buffer.as_mut_ptr())
    };
    if !outcome.module.is_null() {
        // SAFETY: the shim hands over a module that nothing else owns.
        let module = unsafe { Module::new(outcome.module) };
        return Ok(Input { module, stripped_debug_info: outcome.stripped_debug_info });
    }
    // SAFETY: on failure the shim hands over a message from `LLVMCreateMessage`.
    let message = unsafe {
        let message = CStr::from_ptr(outcome.message).to_string_lossy().trim_end().to_owned();
        LLVMDisposeMessage(outcome.message);
        message
    };
    let diagnostic = match (outcome.parsed, std::str::from_utf8(bytes)) {
        (true, _) => Diagnostic::in_file(name, format!("the module does not verify: {message}")),
        (false, Ok(text)) if outcome.line > 0 && !text.contains('\0') => {
            Source::new(name, text).at_line(outcome.line as usize, outcome.column.max(0) as usize, message)
        }
        (false, _) if outcome.line > 0 => {
            Diagnostic::in_file(name, format!("neither bitcode nor textual IR (line {}: {message})", outcome.line))
        }
        (false, _) => Diagnostic::in_file(name, format!("the bitcode is truncated or corrupt: {message}")),
    };
    Err(Error::Module(diagnostic))
}

pub(super) fn target_machine(module: &Module<'_>) -> Option<TargetMachine> {
    static TARGETS: Once = Once::new();
    TARGETS.call_once(|| Target::initialize_all(&InitializationConfig::default()));
    let (triple, level) = (module.get_triple(), OptimizationLevel::Default);
    Target::from_triple(&triple).ok()?.create_target_machine(
        &triple,
        "",
        "",
        level,
        RelocMode::Default,
        CodeModel::Default,
    )
}

/// Links textual IR of eqopt's own into a live module, for that module's target.
pub(super) fn link(module: LLVMModuleRef, text: &str) -> Result<(), Error> {
    // SAFETY: the module is alive, and is not dropped here.
    let module = ManuallyDrop::new(unsafe { Module::new(module) });
    let internal = |message: inkwell::support::LLVMString| Error::Internal(message.to_string());
    let source = MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "eqopt");
    let context = module.get_context();
    // SAFETY: the context is alive. A compiler's may drop names, and LLVM's parser needs them.
    let library = unsafe {
        let drops_names = LLVMContextShouldDiscardValueNames(context.raw());
        LLVMContextSetDiscardValueNames(context.raw(), 0);
        let parsed = context.create_module_from_ir(source);
        LLVMContextSetDiscardValueNames(context.raw(), drops_names);
        parsed.map_err(internal)?
    };
    library.set_triple(&module.get_triple());
    library.set_data_layout(&module.get_data_layout());
    // SAFETY: both modules are alive, and the linker takes the library over. inkwell would leave its own handler for
    // diagnostics in the context, where a compiler's belongs.
    let has_failed = unsafe { LLVMLinkModules2(module.as_mut_ptr(), ManuallyDrop::new(library).as_mut_ptr()) } != 0;
    if has_failed { Err(Error::Internal("eqopt's own functions do not link".to_owned())) } else { Ok(()) }
}

/// Checks a module that eqopt has edited, so a failure is eqopt's own.
pub fn verify(module: &Module<'_>) -> Result<(), Error> {
    module.verify().map_err(|message| Error::Internal(format!("the result does not verify: {}", message.to_string())))
}

/// The contents of a `.bc` or `.ll` file.
pub fn write(module: &Module<'_>, format: Format) -> Vec<u8> {
    match format {
        // What `openmp-opt` deduces depends on the order of each value's uses.
        Format::Bitcode if is_openmp_device(module) => {
            // SAFETY: the module is alive, and the shim hands over a buffer that nothing else owns.
            unsafe { MemoryBuffer::new(shim::eqopt_write_with_use_lists(module.as_mut_ptr())) }.as_slice().to_vec()
        }
        Format::Bitcode => module.write_bitcode_to_memory().as_slice().to_vec(),
        Format::Text => module.print_to_string().to_bytes().to_vec(),
    }
}

pub(super) fn is_openmp_device(module: &Module<'_>) -> bool {
    module.get_flag("openmp-device").is_some()
}

/// While it lives, a crash prints a message and ends the process with status 1.
///
/// LLVM's readers fault on some corrupt bitcode and overflow the stack on absurd nesting. A command
/// can hold this around [`read`]; a host that must survive such input has to read in a child process.
#[derive(Debug)]
pub struct CrashGuard {
    _exclusive: MutexGuard<'static, ()>,
}

impl CrashGuard {
    /// Takes over the process's handlers for fatal signals, once no other guard holds them.
    pub fn new(message: &str) -> Self {
        static HANDLERS: Mutex<()> = Mutex::new(());
        let exclusive = HANDLERS.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the shim copies the message, and the lock protects its statics.
        unsafe { shim::eqopt_exit_on_crash(Text::new(message.as_ptr().cast(), message.len())) };
        Self { _exclusive: exclusive }
    }
}

impl Drop for CrashGuard {
    fn drop(&mut self) {
        // SAFETY: `new` saved the handlers, and the lock is still held.
        unsafe { shim::eqopt_restore_crash_handlers() }
    }
}

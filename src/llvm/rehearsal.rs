//! Trying out, on a copy of a module, what LLVM's own pipeline will make of it.

use std::ffi::CStr;

use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::targets::TargetMachine;

use super::io::{is_openmp_device, target_machine};
use super::{Format, Snapshot, read, shim, verify, write};
use crate::error::Error;
use crate::gpu::environment::generic_environments;
use crate::ir;

/// A module kept as bitcode. Each run has a context of its own, so LLVM's remarks on it reach nobody.
pub(crate) struct Rehearsal {
    bitcode: Vec<u8>,
}

impl Rehearsal {
    /// `None` unless LLVM's `openmp-opt` takes `module` for device code.
    pub fn of_openmp_device(module: &Module<'_>) -> Option<Self> {
        is_openmp_device(module).then(|| Self { bitcode: write(module, Format::Bitcode) })
    }

    /// The module after `edit` and then `-O3`. `edit` finds the same ids as in a snapshot of the original.
    pub fn run(&self, edit: impl FnOnce(&mut ir::Module) -> Result<(), Error>) -> Result<Self, Error> {
        self.run_live(|module| {
            let snapshot = Snapshot::take(module);
            let mut copy = snapshot.module();
            edit(&mut copy)?;
            snapshot.apply(&copy)?;
            verify(module)
        })
    }

    /// Whether the same kernels stay generic with `edit` as without, before the link and at it.
    pub(super) fn keeps_modes(&self, edit: impl FnOnce(&Module<'_>) -> Result<(), Error>) -> Result<bool, Error> {
        if generic_environments(&self.module()?).is_empty() {
            return Ok(true);
        }
        let generic = |compiled: Self| {
            let before = generic_environments(&compiled.module()?);
            let after = if before.is_empty() { Vec::new() } else { generic_environments(&compiled.link()?) };
            Ok([before, after])
        };
        // Where LLVM alone makes invalid IR, there is no mode to keep.
        let Ok(alone) = self.run_live(|_| Ok(())).and_then(generic) else { return Ok(true) };
        Ok(self.run_live(edit).and_then(generic).is_ok_and(|edited| edited == alone))
    }

    fn run_live(&self, edit: impl FnOnce(&Module<'_>) -> Result<(), Error>) -> Result<Self, Error> {
        let context = Context::create();
        let module = read(&context, "rehearsal", &self.bitcode)?.module;
        edit(&module)?;
        optimize(&module, c"default<O3>")?;
        Ok(Self { bitcode: write(&module, Format::Bitcode) })
    }

    pub fn module(&self) -> Result<ir::Module, Error> {
        let context = Context::create();
        let module = read(&context, "rehearsal", &self.bitcode)?.module;
        Ok(Snapshot::take(&module).module())
    }

    /// The module after `openmp-opt` has run again, as it does at the link. The runtime's `omp_` functions have
    /// bodies by then, which are taken to be no obstacle to SPMD mode.
    pub fn link(&self) -> Result<ir::Module, Error> {
        let context = Context::create();
        let module = read(&context, "rehearsal", &self.bitcode)?.module;
        let amenable = context.create_string_attribute("llvm.assume", "ompx_spmd_amenable");
        for function in module.get_functions().filter(|function| function.count_basic_blocks() == 0) {
            if function.get_name().to_bytes().starts_with(b"omp_") {
                function.add_attribute(AttributeLoc::Function, amenable);
            }
        }
        optimize(&module, c"openmp-opt")?;
        Ok(Snapshot::take(&module).module())
    }
}

fn optimize(module: &Module<'_>, passes: &CStr) -> Result<(), Error> {
    let machine = target_machine(module);
    let machine_ref = machine.as_ref().map_or(std::ptr::null_mut(), TargetMachine::as_mut_ptr);
    // SAFETY: all arguments outlive the call, and the machine may be null.
    let is_valid = unsafe { shim::eqopt_run_passes_while_valid(module.as_mut_ptr(), passes.as_ptr(), machine_ref) };
    if is_valid { Ok(()) } else { Err(Error::Internal("LLVM's own passes make invalid IR of this module".to_owned())) }
}

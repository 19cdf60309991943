//! Trying out, on a copy of a module, what LLVM's own pipeline will make of it.

use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::module::Module;

use super::io::run_passes;
use super::{Format, Snapshot, read, verify, write};
use crate::error::Error;
use crate::ir;

/// A module kept as bitcode. Each run has a context of its own, so LLVM's remarks on it reach nobody.
pub(crate) struct Rehearsal {
    bitcode: Vec<u8>,
}

impl Rehearsal {
    /// `None` unless LLVM's `openmp-opt` takes `module` for device code.
    pub fn of_openmp_device(module: &Module<'_>) -> Option<Self> {
        module.get_flag("openmp-device").map(|_| Self { bitcode: write(module, Format::Bitcode) })
    }

    /// The module after `edit` and then `-O3`. `edit` finds the same ids as in a snapshot of the original.
    pub fn run(&self, edit: impl FnOnce(&mut ir::Module) -> Result<(), Error>) -> Result<Self, Error> {
        let context = Context::create();
        let module = read(&context, "rehearsal", &self.bitcode)?.module;
        let snapshot = Snapshot::take(&module);
        let mut copy = snapshot.module();
        edit(&mut copy)?;
        snapshot.apply(&copy)?;
        verify(&module)?;
        optimize(&module, "default<O3>")?;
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
        optimize(&module, "openmp-opt")?;
        Ok(Snapshot::take(&module).module())
    }
}

fn optimize(module: &Module<'_>, passes: &str) -> Result<(), Error> {
    let definitions = module.get_functions().filter(|function| function.count_basic_blocks() > 0);
    run_passes(module, &Vec::from_iter(definitions), passes)
}

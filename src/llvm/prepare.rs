//! The few LLVM passes that raw front-end IR needs before eqopt can see into it.

use std::ffi::{CStr, CString};

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use inkwell::llvm_sys::transforms::pass_builder::{LLVMRunPasses, LLVMRunPassesOnFunction};
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::TargetMachine;
use inkwell::values::{AsValueRef, FunctionValue};

use super::io::target_machine;
use super::names::find_function;
use super::{Rehearsal, shim};
use crate::error::Error;
use crate::ir;

/// What raw front-end IR needs: values in registers, and one form for each address and branch.
const PREPARE_PASSES: &str = "function(sroa,early-cse,simplifycfg)";
/// Of a struct's copy in a loop, as of a Fortran descriptor, `sroa` leaves a `memcpy` of the fields that nothing reads.
const DEAD_COPY_PASSES: &str = "function(dse)";
/// An inlined `next()` tests its counter to make an `Option`, and the loop then tests that. These make one test of both.
const ITERATOR_PASSES: &str = "function(lower-expect,sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,\
    jump-threading,correlated-propagation,instcombine<no-verify-fixpoint>,jump-threading,simplifycfg)";
/// Adapters come in layers, and tidying one can expose the calls of the next.
const ITERATOR_ROUNDS: usize = 4;

/// Runs the few LLVM passes that raw front-end IR needs before eqopt can see into it.
///
/// On a CPU target, the small functions that nested loops call are inlined too, so that accessors hide no address.
/// A module that is yet to be instrumented for gcov stays as it is, so that every line is counted. So does an OpenMP
/// device module in which these passes would change the mode that LLVM picks for a kernel.
pub fn prepare(module: &Module<'_>) -> Result<(), Error> {
    prepare_functions(module, &Vec::from_iter(module.get_functions()))
}

/// Does to some of a module's functions what [`prepare`] does to all.
pub fn prepare_functions<'ctx>(module: &Module<'ctx>, functions: &[FunctionValue<'ctx>]) -> Result<(), Error> {
    // SAFETY: the module is alive.
    if unsafe { shim::eqopt_awaits_gcov(module.as_mut_ptr()) } {
        return Ok(());
    }
    let mut definitions = functions.to_vec();
    definitions.retain(|function| function.count_basic_blocks() > 0);
    if !keeps_kernel_modes(module, &definitions)? {
        return Ok(());
    }
    run_passes(module, &definitions, PREPARE_PASSES)?;
    if ir::Target::of_triple(&module.get_triple().as_str().to_string_lossy()).is_gpu() {
        return Ok(());
    }
    run_passes(module, &definitions, DEAD_COPY_PASSES)?;
    let machine = target_machine(module);
    let machine_ref = machine.as_ref().map_or(std::ptr::null_mut(), TargetMachine::as_mut_ptr);
    // SAFETY: the module is alive.
    let is_rust = unsafe { shim::eqopt_is_made_by(module.as_mut_ptr(), c"rustc ".as_ptr()) };
    let (rounds, passes) = if is_rust { (ITERATOR_ROUNDS, ITERATOR_PASSES) } else { (1, PREPARE_PASSES) };
    for _ in 0..rounds {
        // SAFETY: the function is alive and has a body, and the machine is alive or null.
        definitions.retain(|own| unsafe { shim::eqopt_inline_accessors(own.as_value_ref(), machine_ref, is_rust) });
        if !definitions.is_empty() {
            run_passes(module, &definitions, passes)?;
        }
    }
    Ok(())
}

/// Like [`prepare_functions`], but inlines none of the functions that have the names in `kept`.
///
/// A [forced schedule](crate::ForcedSchedule) would not apply to an inlined copy of its function.
pub fn prepare_keeping<'ctx>(
    module: &Module<'ctx>,
    functions: &[FunctionValue<'ctx>],
    kept: &[&str],
) -> Result<(), Error> {
    let (place, no_inline) = (AttributeLoc::Function, Attribute::get_named_enum_kind_id("noinline"));
    let kept = kept.iter().filter_map(|name| module.get_function(&find_function(module, name).ok()?));
    let unmarked: Vec<_> = kept.filter(|function| function.get_enum_attribute(place, no_inline).is_none()).collect();
    for function in &unmarked {
        function.add_attribute(place, module.get_context().create_enum_attribute(no_inline, 0));
    }
    let outcome = prepare_functions(module, functions);
    for function in &unmarked {
        function.remove_enum_attribute(place, no_inline);
    }
    outcome
}

/// Whether LLVM gives each OpenMP kernel the same mode once `definitions` are prepared. Even these passes can fold
/// away the call that keeps a kernel generic.
fn keeps_kernel_modes<'ctx>(module: &Module<'ctx>, definitions: &[FunctionValue<'ctx>]) -> Result<bool, Error> {
    let Some(rehearsal) = Rehearsal::of_openmp_device(module) else { return Ok(true) };
    let chosen = Vec::from_iter(module.get_functions().map(|function| definitions.contains(&function)));
    rehearsal.keeps_modes(|copy| {
        let twins = copy.get_functions().zip(chosen).filter_map(|(twin, is_chosen)| is_chosen.then_some(twin));
        run_passes(copy, &Vec::from_iter(twins), PREPARE_PASSES)
    })
}

/// `passes` may work on the whole module only if `definitions` are all that it has.
fn run_passes(module: &Module<'_>, definitions: &[FunctionValue<'_>], passes: &str) -> Result<(), Error> {
    let machine = target_machine(module);
    let machine_ref = machine.as_ref().map_or(std::ptr::null_mut(), TargetMachine::as_mut_ptr);
    let (passes, options) = (CString::new(passes).unwrap_or_default(), PassBuilderOptions::create());
    // SAFETY: all arguments outlive the call. LLVM, unlike inkwell, accepts a missing target machine.
    unsafe {
        let (passes, options) = (passes.as_ptr(), options.as_mut_ptr());
        let error = if definitions.len()
            == module.get_functions().filter(|function| function.count_basic_blocks() > 0).count()
        {
            // Setting the passes up costs as much as running them on a small function.
            Some(LLVMRunPasses(module.as_mut_ptr(), passes, machine_ref, options)).filter(|error| !error.is_null())
        } else {
            let run = |function: &FunctionValue<'_>| {
                LLVMRunPassesOnFunction(function.as_value_ref(), passes, machine_ref, options)
            };
            definitions.iter().map(run).find(|error| !error.is_null())
        };
        let Some(error) = error else { return Ok(()) };
        let raw = LLVMGetErrorMessage(error);
        let message = CStr::from_ptr(raw).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(raw);
        Err(Error::Internal(message))
    }
}

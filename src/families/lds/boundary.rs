//! Where the module meets code that it does not show. A frame can be planned only if such code has no part in it.

use super::program::{Program, Variable};
use crate::gpu::SHARED_SPACE;
use crate::ir::{FuncId, Linkage, Module, Value};

/// clang exports a copy of each OpenCL kernel's body under this prefix, for other kernels to call.
const KERNEL_BODY: &str = "__clang_ocl_kern_imp_";

/// Why the module is not the whole of the program that uses its LDS.
pub fn find(program: &Program<'_>) -> Option<String> {
    undefined_function(program)
        .or_else(|| undefined_variable(program.module))
        .or_else(|| open_use(program))
        .or_else(|| call_of_foreign_address(program))
}

fn undefined_function(program: &Program<'_>) -> Option<String> {
    let is_used = |id| !program.calls.sites(id).is_empty() || program.calls.is_address_taken(id);
    program.module.functions().find_map(|(id, function)| {
        let is_replaceable = function.linkage.is_interposable() || function.linkage == Linkage::AvailableExternally;
        let is_missing = function.is_declaration() && function.intrinsic().is_none();
        ((is_missing || is_replaceable) && is_used(id))
            .then(|| format!("code linked later may define `{}`, and bring its own", function.name))
    })
}

fn undefined_variable(module: &Module) -> Option<String> {
    let (_, global) = module.globals.iter_enumerated().find(|&(id, global)| {
        let is_declared = global.space == SHARED_SPACE && !global.erased && global.initializer.is_none();
        is_declared && Variable::of(module, Value::Global(id)) != Some(Variable::Dynamic)
    })?;
    Some(format!("`{}` is defined in another module", global.name))
}

/// The copy of an OpenCL kernel does no harm while nothing here calls it: it keeps its variables, for llc to place.
fn open_use(program: &Program<'_>) -> Option<String> {
    let (module, calls) = (program.module, &program.calls);
    let is_spare = |id: FuncId| {
        module[id].name.starts_with(KERNEL_BODY) && calls.sites(id).is_empty() && !calls.is_address_taken(id)
    };
    let site = program.sites.keys().find(|site| program.is_open(site.function) && !is_spare(site.function))?;
    let (function, variable) = (&module[site.function].name, program.name(site.variable));
    Some(format!("`{function}` names {variable}, and may run under a kernel that is not in the module"))
}

fn call_of_foreign_address(program: &Program<'_>) -> Option<String> {
    let module = program.module;
    module.definitions().find_map(|(id, function)| {
        let calls = function.instructions().filter(|(_, inst)| inst.as_call().is_some());
        let leaves = |call| program.kernels(id).iter().any(|&kernel| program.reach(kernel).leaves_module(id, call));
        (calls.map(|(call, _)| call).any(leaves))
            .then(|| format!("`{}` calls an address that may come from another module", function.name))
    })
}

//! The `layout` family: where the bytes of a GPU kernel's shared arrays lie, so that lanes seldom share a bank.
//!
//! Each array is lifted as `(in-banks (declared array))`. Rules wrap that layout in padding, swizzles and
//! transposition, or move the array to registers. Traces of the likely launches price each term, and the plan keeps
//! the frame small enough for the kernel's occupancy. Barriers are lifted beside the arrays.

mod array;
mod barriers;
mod choose;
mod cost;
mod formula;
mod kernel;
mod lower;
mod mapping;
mod notes;
mod obstacles;
mod offset;
mod owners;
pub mod profile;
mod remap;
#[cfg(test)]
mod tests;
mod theory;
mod unavoidable;

use std::time::Instant;

use rayon::prelude::*;

use crate::analysis::calls::graph::{CallGraph, is_kernel};
use crate::analysis::calls::reach::Reach;
use crate::engine::context::Context;
use crate::engine::family::{CHECKED, Family};
use crate::engine::terms::TermRules;
use crate::engine::{fault, shapes, structural};
use crate::error::Error;
use crate::gpu::inlined::InlinedKernel;
use crate::ir::{FuncId, Module, Target};
use crate::report::{FunctionReport, Round};
use crate::rules::Rule;
use array::Array;
use choose::Choice;
use cost::Model;
use kernel::Kernel;
use lower::Edits;
use obstacles::Mentions;
use profile::KernelProfile;
use theory::Choices;

pub const FAMILY: Family = Family {
    name: "layout",
    operators: TermRules::<Choices<'_>>::operators,
    concerns: has_kernel,
    new: || structural::rewriter::<Choices<'_>>(run),
};

fn has_kernel(module: &Module) -> bool {
    Target::of_module(module).is_gpu() && module.definitions().any(|(_, function)| is_kernel(function))
}

fn run(rules: &TermRules<Choices<'_>>, module: &mut Module, context: &Context<'_>) -> Result<Round, Error> {
    let outcomes = each_kernel(rules, module, context, |kernel, arrays, model, choice| {
        let ignored = notes::on_ignored_shape(kernel, shapes::of(&context.options.block_shapes, kernel.function()));
        let notes = Vec::from_iter(ignored.into_iter().chain(notes::on_choice(kernel, arrays, model, &choice)));
        (Edits::new(kernel, arrays, &choice), choice.report, notes)
    })?;
    let (mut round, mut all_edits) = (Round::default(), Vec::new());
    for (edits, report, notes) in outcomes {
        all_edits.extend(report.changed.then_some(edits));
        round.functions.push(report);
        round.notes.extend(notes);
    }
    lower::lower(module, &all_edits);
    Ok(round)
}

/// What the `rules` of this family would do to the kernels that have shared memory.
pub fn profiles<'r>(
    rules: impl Iterator<Item = &'r Rule>,
    module: &Module,
    context: &Context<'_>,
) -> Result<Vec<KernelProfile>, Error> {
    let mut compiled = TermRules::new();
    for rule in rules {
        compiled.add(rule).expect(CHECKED);
    }
    let mut profiles = each_kernel(&compiled, module, context, |kernel, arrays, model, choice| {
        profile::of_kernel(kernel, arrays, model, &choice)
    })?;
    profiles.retain(|profile| !profile.arrays.is_empty());
    Ok(profiles)
}

/// The kernels that this family does not look at, each with the reason.
pub fn closed_kernels(module: &Module) -> Vec<(FuncId, &'static str)> {
    let (calls, kernels) = (CallGraph::new(module), module.definitions().filter(|(_, function)| is_kernel(function)));
    kernels.filter_map(|(id, _)| Some((id, why_closed(module, &calls, id)?))).collect()
}

fn why_closed(module: &Module, calls: &CallGraph, kernel: FuncId) -> Option<&'static str> {
    Some(match &module[kernel] {
        _ if !Target::of_module(module).is_gpu() => "its target is neither NVPTX nor AMDGPU",
        function if function.is_optnone() => "it is `optnone`, as all code is at -O0",
        function if function.attributes.function.has("sanitize_address") => "it has the address sanitizer",
        _ if !calls.sites(kernel).is_empty() => "it is also called as a function",
        _ => return None,
    })
}

/// Chooses for each kernel in parallel, and returns what `conclude` makes of that, in module order.
fn each_kernel<T: Send>(
    rules: &TermRules<Choices<'_>>,
    module: &Module,
    context: &Context<'_>,
    conclude: impl for<'k> Fn(&'k Kernel<'k>, &'k [Array], &'k Model<'k>, Choice) -> T + Sync,
) -> Result<Vec<T>, Error> {
    let (calls, mentions) = (CallGraph::new(module), Mentions::new(module));
    let decide = |id: FuncId, reach: &Reach| {
        let (start, view) = (Instant::now(), InlinedKernel::new(module, reach, id));
        let kernel = Kernel::new(module, id, reach, &view, shapes::of(&context.options.block_shapes, &module[id]));
        let arrays = Array::find_all(&kernel, &mentions);
        let model = Model::new(&kernel, &arrays, context.costs);
        let Some(choice) = choose::choose(&kernel, &arrays, &model, rules, context)? else { return Ok(None) };
        let report = FunctionReport { ms: start.elapsed().as_secs_f64() * 1e3, ..choice.report };
        Ok(Some(conclude(&kernel, &arrays, &model, Choice { report, ..choice })))
    };
    let mut kernels = Reach::of_kernels(module, &calls);
    kernels.retain(|&(id, _)| context.selects(module, id) && why_closed(module, &calls, id).is_none());
    let outcomes: Vec<_> = (kernels.par_iter())
        .map(|(id, reach)| fault::within(format_args!("function `{}`", module[*id].name), || decide(*id, reach)))
        .collect();
    outcomes.into_iter().filter_map(Result::transpose).collect()
}

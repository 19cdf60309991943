//! The `loops` family: in what order the instances of a nest's statements run.
//!
//! A nest is [detected](detect) and described by a [`model`]. That is lifted to a term of the language of
//! [schedules](schedule), which rules rewrite and [`cost`] prices. [`codegen`] turns the cheapest into loops, checks
//! those, and puts them into the function. [`search`] takes one nest through all this, and [`function`] picks the
//! nests. The user may [`force`] a schedule, and is given an [`account`] in the source's [`words`].

mod account;
mod budget;
mod codegen;
mod cost;
mod detect;
mod force;
mod function;
mod model;
mod notes;
mod refusal;
#[cfg(test)]
mod samples;
mod schedule;
mod search;
mod study;
mod uncollapse;
mod words;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::analysis::cache::FunctionAnalyses;
use crate::engine::context::Context;
use crate::engine::family::Family;
use crate::engine::structural;
use crate::engine::terms::TermRules;
use crate::error::Error;
use crate::ir::{BlockId, FuncId, Module};
use crate::report::{FunctionReport, Round};
use budget::Allowance;
use codegen::runtime::Support;
use cost::Machine;
use schedule::Schedules;
use search::NestSearch;
use study::Study;
use uncollapse::{Uncollapsed, uncollapse};

pub use codegen::lower::{NEW_CODE, SIZE_TEST};

pub const FAMILY: Family = Family {
    name: "loops",
    operators: TermRules::<Schedules<'_>>::operators,
    concerns: |_| true,
    new: || structural::rewriter::<Schedules<'_>>(run),
};

fn run(rules: &TermRules<Schedules<'static>>, module: &mut Module, context: &Context<'_>) -> Result<Round, Error> {
    let (machine, support) = (Machine::new(context.costs), Support::of(module, context.options));
    let with_loops = functions_with_loops(module, context);
    let has_loops = |name: &str| with_loops.values().any(|analyses| analyses.function.name == name);
    if let Some(forced) = context.options.schedules.iter().find(|forced| !has_loops(&forced.function)) {
        return Err(forced.refused("the function has no loop, or is not to be optimized"));
    }
    let has_nest = |analyses: &&FunctionAnalyses<'_>| analyses.loops().loops.iter().any(|own| own.parent.is_some());
    let nested = with_loops.values().filter(has_nest).count();
    let (round, edits) = context.run_jobs(module, |id, requests| {
        let Some(analyses) = with_loops.get(&id) else { return Ok(None) };
        let function = analyses.function;
        let mut machine = match machine.running(analyses.module, function) {
            Ok(machine) => machine,
            Err(reason) => return function::refuse(analyses, context, reason).map(Some),
        };
        let runtime = &support.request(function, requests);
        machine.has_threads = runtime.threads.is_some();
        if runtime.heap.is_none() {
            machine.buffer_bytes = machine.buffer_bytes.min(machine.stack_bytes);
        }
        let mut optimize = |analyses: &FunctionAnalyses<'_>, wrappers: &[BlockId]| {
            let (allowance, report) = (Allowance::new(&machine, function, nested), FunctionReport::new(function));
            let (machine, study) = (machine.clone(), Study::default());
            let search = NestSearch { rules, runtime, context, analyses, machine, allowance, report, study };
            function::optimize(search, wrappers, requests)
        };
        if let Some(Uncollapsed { function, headers }) = uncollapse(analyses)
            && let Some(outcome) = optimize(&FunctionAnalyses::new(analyses.module, &function), &headers)?
        {
            return Ok(Some(outcome));
        }
        optimize(analyses, &[])
    })?;
    drop(with_loops);
    module.install(edits);
    Ok(round)
}

fn functions_with_loops<'m>(module: &'m Module, context: &Context<'_>) -> FxHashMap<FuncId, FunctionAnalyses<'m>> {
    let selected: Vec<_> = module.definitions().filter(|&(id, _)| context.selects(module, id)).collect();
    let candidates = selected.into_par_iter().filter(|(_, function)| function.may_have_loops());
    let analysed = candidates.map(|(id, function)| (id, FunctionAnalyses::new(module, function)));
    analysed.filter(|(_, analyses)| !analyses.loops().loops.is_empty()).collect()
}

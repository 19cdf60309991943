//! Rehearsing plans under LLVM, until one leaves no kernel worse than LLVM alone does.

use std::collections::BTreeSet;

use super::analysis::device::DeviceModule;
use super::analysis::runtime::DeviceRuntime;
use super::inventory::{Inventory, Pending, selected};
use super::lower;
use super::plan::{Effects, HomePlanner};
use super::spmd::advice::Advice;
use super::spmd::fences::{self, Fence};
use super::spmd::forecast::Forecast;
use super::spmd::symptoms::Symptoms;
use crate::engine::context::Context;
use crate::error::Error;
use crate::ir::Module;
use crate::report::Round;

/// Returns the advice for the plan that stands, and the symptoms to fence in, if fences make no kernel worse.
pub fn consult_llvm(planner: HomePlanner<'_>, module: &Module) -> Result<(Advice, Option<Symptoms>), Error> {
    let Some(rehearsal) = planner.context.rehearsal.filter(|_| has_work(module, planner.context)) else {
        return Ok((Advice::default(), None));
    };
    let context = &Context { observer: &(), settled: &[], ..*planner.context };
    let make_plan = |module: &mut Module, advice: &Advice| {
        HomePlanner { context, ..planner }.apply(module, advice, &mut Round::default())
    };
    let rehearse = |advice: &Advice, symptoms: Option<&Symptoms>| -> Result<Forecast, Error> {
        let compiled = rehearsal.run(|module| {
            make_plan(module, advice)?;
            fence(module, context, advice, symptoms);
            Ok(())
        })?;
        Ok(Forecast::read(&compiled.module()?))
    };
    let mut advice =
        Advice::new(Forecast::of_input(rehearsal, |module| drop(fence(module, context, &Advice::default(), None)))?);
    let (plan, outcome) = loop {
        let mut plan = module.clone();
        let Effects { repaired, endangered } = make_plan(&mut plan, &advice)?;
        if advice.note_repairs(&repaired) || advice.give_up(endangered) {
            continue;
        }
        if !plan.functions.indices().any(|id| plan.has_changed(id, &module.functions.raw)) {
            break (plan, None);
        }
        let outcome = rehearse(&advice, None)?;
        if !advice.revise(&outcome, &repaired) {
            break (plan, Some(outcome));
        }
    };

    let needs_fences = |outcome: &&Forecast| {
        let needed = |device| fences::of_arguments(&device, selected(&plan, context), &advice, Some(&outcome.symptoms));
        device(&plan).is_some_and(|device| !needed(device).is_empty())
    };
    let mut symptoms = None;
    if let Some(outcome) = outcome.as_ref().or(advice.alone()).filter(needs_fences)
        && rehearse(&advice, Some(&outcome.symptoms))?.is_as_good_as(outcome)
    {
        symptoms = Some(outcome.symptoms.clone());
    }
    Ok((advice, symptoms))
}

/// Builds the fences on results, and with `symptoms` those on arguments.
pub fn fence(
    module: &mut Module,
    context: &Context<'_>,
    advice: &Advice,
    symptoms: Option<&Symptoms>,
) -> BTreeSet<Fence> {
    let mut needed = BTreeSet::new();
    if let Some(device) = device(module) {
        needed = fences::of_results(&device, selected(module, context));
        if symptoms.is_some() {
            needed.extend(fences::of_arguments(&device, selected(module, context), advice, symptoms));
        }
    }
    lower::fences::build(module, &needed);
    needed
}

fn device(module: &Module) -> Option<DeviceModule<'_>> {
    DeviceRuntime::of(module).and_then(DeviceModule::new)
}

/// Whether anything could come of a rehearsal.
fn has_work(module: &Module, context: &Context<'_>) -> bool {
    let Some(device) = device(module) else { return false };
    let advice = Advice::default();
    if !fences::of_arguments(&device, selected(module, context), &advice, None).is_empty() {
        return true;
    }
    let inventory = Inventory::take(device, context, &advice, Pending::all(context));
    !inventory.variables.is_empty() || !inventory.lone.is_empty()
}

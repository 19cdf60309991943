//! Rehearsing plans under LLVM, until one leaves no kernel worse than LLVM alone does.

use std::collections::BTreeSet;

use super::analysis::device::DeviceModule;
use super::analysis::runtime::DeviceRuntime;
use super::inventory::{Inventory, Pending, selected};
use super::lower;
use super::plan::HomePlanner;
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
    let mut advice = Advice::new(Forecast::of_input(rehearsal)?);
    let (plan, outcome) = loop {
        let mut plan = module.clone();
        let repaired = make_plan(&mut plan, &advice)?;
        if !plan.functions.indices().any(|id| plan.has_changed(id, &module.functions.raw)) {
            break (plan, None);
        }
        let outcome = Forecast::read(&rehearsal.run(|module| make_plan(module, &advice).map(drop))?.module()?);
        if !advice.revise(&outcome, &repaired) {
            break (plan, Some(outcome));
        }
    };

    let mut symptoms = None;
    if let Some(outcome) = outcome.as_ref().or(advice.alone())
        && !find_fences(&plan, context, &advice, &outcome.symptoms).is_empty()
    {
        let fenced = rehearsal.run(|module| {
            make_plan(module, &advice)?;
            lower::fences::build(module, &find_fences(module, context, &advice, &outcome.symptoms));
            Ok(())
        })?;
        if Forecast::read(&fenced.module()?).is_as_good_as(outcome) {
            symptoms = Some(outcome.symptoms.clone());
        }
    }
    Ok((advice, symptoms))
}

pub fn find_fences(module: &Module, context: &Context<'_>, advice: &Advice, symptoms: &Symptoms) -> BTreeSet<Fence> {
    let Some(device) = DeviceRuntime::of(module).and_then(DeviceModule::new) else { return BTreeSet::new() };
    fences::find(&device, selected(module, context), advice, Some(symptoms))
}

/// Whether anything could come of a rehearsal.
fn has_work(module: &Module, context: &Context<'_>) -> bool {
    let Some(device) = DeviceRuntime::of(module).and_then(DeviceModule::new) else { return false };
    let advice = Advice::default();
    if !fences::find(&device, selected(module, context), &advice, None).is_empty() {
        return true;
    }
    let inventory = Inventory::take(device, context, &advice, Pending::all(context));
    !inventory.variables.is_empty() || !inventory.lone.is_empty()
}

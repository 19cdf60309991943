//! One plan for a module, from its inventory to the edits and the report.

use super::analysis::device::DeviceModule;
use super::analysis::runtime::DeviceRuntime;
use super::analysis::variable::{Variable, VariableId};
use super::choose::decision::{Assignment, Decision};
use super::choose::home::Home;
use super::choose::prices::Prices;
use super::choose::{Rules, choose};
use super::inventory::{Inventory, Pending};
use super::lower::{allocas, by_value, copies, generic, homes, lone};
use super::notes;
use super::spmd::advice::{Advice, Names};
use crate::engine::context::Context;
use crate::error::Error;
use crate::ir::{Function, Module};
use crate::report::{FunctionReport, Round};

#[derive(Clone, Copy)]
pub struct HomePlanner<'a> {
    pub rules: &'a Rules,
    pub prices: &'a Prices,
    pub context: &'a Context<'a>,
}

/// What a plan does to kernels.
#[derive(Default)]
pub struct Effects {
    /// It mends what LLVM alone would get wrong.
    pub repaired: Names,
    /// It displaces a buffer, whose address LLVM could have folded for the threads that lack it.
    pub endangered: Names,
}

impl HomePlanner<'_> {
    /// Gives each variable its home.
    pub fn apply(&self, module: &mut Module, advice: &Advice, round: &mut Round) -> Result<Effects, Error> {
        let (mut pending, mut effects) = (Pending::all(self.context), Effects::default());
        while let Some(runtime) = DeviceRuntime::of(module) {
            let Some(device) = DeviceModule::new(runtime) else {
                round.notes.push(notes::on_budget());
                break;
            };
            let mut inventory = Inventory::take(device, self.context, advice, pending);
            if inventory.variables.is_empty() {
                finish(module, &inventory, None, advice, round);
                break;
            }
            let assignment = self.choose_safely(module, &mut inventory)?;
            let Inventory { variables, kernels, .. } = &inventory;
            let chosen = |wanted: fn(&Variable, &Decision) -> bool| {
                Vec::from_iter(variables.indices().filter(|&id| wanted(&variables[id], &assignment.decisions[id])))
            };
            let kernels_with = |wanted| -> Names {
                let names = chosen(wanted).into_iter().flat_map(|id| kernels.names(module, variables[id].function));
                names.map(str::to_owned).collect()
            };
            effects.repaired.extend(kernels_with(|variable, decision| decision.is_repair(variable)));
            let holders = kernels_with(|variable, _| variable.llvm.holds_address && !variable.llvm.is_mishandled);
            effects.endangered.extend(&kernels_with(|variable, decision| decision.is_displaced(variable)) & &holders);
            let globalized = chosen(|variable, decision| variable.is_alloca && decision.is(Home::Runtime));
            let cloned = chosen(|_, decision| decision.is(Home::Cloned));
            if !globalized.is_empty() {
                self.report(module, &inventory, &assignment, &globalized, round);
                allocas::globalize(module, &Vec::from_iter(globalized.iter().map(|&id| variables[id].place())));
                pending.allocas = false;
            } else if !cloned.is_empty() {
                self.report(module, &inventory, &assignment, &cloned, round);
                copies::make(module, kernels, &Vec::from_iter(cloned.iter().map(|&id| variables[id].function)));
                pending.copies = false;
            } else {
                self.report(module, &inventory, &assignment, &Vec::from_iter(variables.indices()), round);
                finish(module, &inventory, Some(&assignment), advice, round);
                break;
            }
        }
        Ok(effects)
    }

    /// A variable that costs or limits keep off the stack can make the stack unsafe for others.
    fn choose_safely(&self, module: &Module, inventory: &mut Inventory) -> Result<Assignment, Error> {
        let Inventory { variables, kernels, hazards, .. } = inventory;
        loop {
            let assignment = choose(module, variables, kernels, self.rules, self.prices, self.context)?;
            let private = variables.iter().zip(&assignment.decisions).filter(|(_, decision)| decision.is_private());
            let private = private.map(|(variable, _)| variable.place()).collect();
            if !hazards.record(kernels, &private, variables) {
                return Ok(assignment);
            }
        }
    }

    /// Adds some variables to the report. The module has one e-graph, which the first function shows.
    fn report(
        &self,
        module: &Module,
        inventory: &Inventory,
        assignment: &Assignment,
        ids: &[VariableId],
        round: &mut Round,
    ) {
        for &id in ids {
            let (variable, decision) = (&inventory.variables[id], &assignment.decisions[id]);
            round.notes.push(notes::on_variable(module, id, &inventory.variables, assignment));
            let report = report_on(round, &module[variable.function]);
            if !variable.is_alloca && !decision.is(Home::Cloned) {
                report.cost_before += self.prices.of(variable, Home::Runtime);
                report.cost_after += decision.homes().iter().map(|&(_, it)| self.prices.of(variable, it)).sum::<f64>();
            }
        }
        if let Some(first) = round.functions.first_mut() {
            first.saturation.absorb(assignment.saturation.clone());
        }
    }
}

/// The edits that make no new site. A module without variables has no `assignment`.
fn finish(
    module: &mut Module,
    inventory: &Inventory,
    assignment: Option<&Assignment>,
    advice: &Advice,
    round: &mut Round,
) {
    let Inventory { variables, kernels, .. } = inventory;
    round.notes.extend(inventory.doubtful.iter().map(|(&local, path)| notes::on_doubtful_local(module, local, path)));
    if let Some(assignment) = assignment {
        generic::keep_generic(module, variables, kernels, assignment, advice);
        let copied = variables.iter().zip(&assignment.decisions).filter(|(_, decision)| decision.is(Home::ByValue));
        by_value::pass_by_value(module, copied.map(|(variable, _)| variable));
        homes::build(module, variables, assignment);
    }
    for &region in &inventory.lone {
        if advice.may_be_spmd(module, kernels, region.function) {
            round.notes.push(notes::on_lone_region(module, region));
            lone::ask_for_one_thread(module, region);
        }
    }
}

pub fn report_on<'r>(round: &'r mut Round, function: &Function) -> &'r mut FunctionReport {
    let new = FunctionReport::new(function);
    let index = round.functions.iter().rposition(|report| report.name == new.name).unwrap_or_else(|| {
        round.functions.push(new);
        round.functions.len() - 1
    });
    &mut round.functions[index]
}

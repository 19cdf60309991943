//! Where the locals of OpenMP GPU code live.
//!
//! One GPU thread cannot read another's stack, so clang allocates every local that might be shared
//! through the device runtime. Each such allocation is a *site*, lifted as `(globalized site)`. Rules
//! offer other homes for it, and the module plan picks one within each kernel's shared memory.
//!
//! LLVM's `openmp-opt` runs afterwards and does a part of the same job. It keeps the variables that it handles
//! well: see [`advice`].

mod advice;
mod allocas;
mod allocas_lower;
mod bounds;
mod budget;
mod by_value;
mod by_value_uses;
mod choose;
mod copies;
mod escape;
mod facts;
mod fences;
mod forecast;
mod frames;
mod guarded;
mod kernels;
mod live;
mod lone;
mod lower;
mod notes;
mod overwrite;
mod races;
mod runtime;
mod sites;
mod theory;
mod undecided;
mod variable;

use crate::analysis::memory::points_to::Place;
use crate::engine::context::Context;
use crate::engine::family::Family;
use crate::engine::structural;
use crate::engine::terms::TermRules;
use crate::error::Error;
use crate::ir::{FuncId, Function, Module};
use crate::llvm::Rehearsal;
use crate::report::{FunctionReport, Round};
use advice::{Advice, Names};
use budget::price;
use choose::{Choice, Decision, choose};
use facts::Facts;
use fences::Symptoms;
use forecast::Forecast;
use runtime::DeviceRuntime;
use theory::{Home, Homes};
pub use undecided::undecided;
use variable::Variable;

/// The address space of a team's shared memory, on both targets.
const SHARED_SPACE: u32 = 3;

pub const FAMILY: Family = Family {
    name: "globalize",
    operators: TermRules::<Homes<'_>>::operators,
    concerns: |module| DeviceRuntime::of(module).is_some(),
    new: || structural::rewriter::<Homes<'_>>(run),
};

/// The steps that make new sites and may still be taken. Each is taken once, and then all is decided anew.
#[derive(Clone, Copy)]
struct Pending {
    allocas: bool,
    copies: bool,
}

impl Pending {
    fn all(context: &Context<'_>) -> Self {
        Self { allocas: true, copies: context.options.only_functions.is_empty() }
    }
}

type Rules = TermRules<Homes<'static>>;

/// Rehearses plans until one leaves no kernel worse than LLVM alone does. Also returns the symptoms that are to be
/// fenced in.
fn consult_llvm(
    rules: &Rules,
    module: &Module,
    runtime: &DeviceRuntime<'_>,
    context: &Context<'_>,
) -> Result<(Advice, Option<Symptoms>), Error> {
    let has_work = |_: &_| {
        let facts = Facts::gather(module, runtime, context, &Advice::default(), Pending::all(context));
        facts.is_some_and(|facts| !facts.variables.is_empty() || !facts.lone.is_empty())
            || !fences::find(module, context, &Advice::default(), None).is_empty()
    };
    let Some(rehearsal) = context.rehearsal.filter(has_work) else { return Ok((Advice::default(), None)) };
    let (mut advice, quiet) =
        (Advice::new(Forecast::of_input(rehearsal)?), Context { observer: &(), settled: &[], ..*context });
    let (plan, outcome) = loop {
        let make_plan = |module: &mut Module| decide(rules, module, &quiet, &advice, &mut Round::default());
        let mut plan = module.clone();
        let repaired = make_plan(&mut plan)?;
        if !plan.functions.indices().any(|id| plan.has_changed(id, &module.functions.raw)) {
            break (plan, None);
        }
        let outcome = Forecast::read(&rehearsal.run(|module| make_plan(module).map(drop))?.module()?);
        if !advice.revise(&outcome, &repaired) {
            break (plan, Some(outcome));
        }
    };
    let symptoms = match outcome.as_ref().or(advice.alone()) {
        Some(outcome) => try_fences(rules, &plan, outcome, rehearsal, &quiet, &advice)?,
        None => None,
    };
    Ok((advice, symptoms))
}

/// Returns the symptoms in the `outcome` of `plan`, if there are fences against them that make no kernel worse.
fn try_fences(
    rules: &Rules,
    plan: &Module,
    outcome: &Forecast,
    rehearsal: &Rehearsal,
    context: &Context<'_>,
    advice: &Advice,
) -> Result<Option<Symptoms>, Error> {
    let find = |module: &Module| fences::find(module, context, advice, Some(&outcome.symptoms));
    if find(plan).is_empty() {
        return Ok(None);
    }
    let fenced = rehearsal.run(|module| {
        decide(rules, module, context, advice, &mut Round::default())?;
        fences::build(module, &find(module));
        Ok(())
    })?;
    Ok(Forecast::read(&fenced.module()?).is_as_good_as(outcome).then(|| outcome.symptoms.clone()))
}

/// Returns the kernels in which it mends what LLVM alone would get wrong.
fn decide(
    rules: &Rules,
    module: &mut Module,
    context: &Context<'_>,
    advice: &Advice,
    round: &mut Round,
) -> Result<Names, Error> {
    let (mut pending, mut repaired) = (Pending::all(context), Names::new());
    while let Some(runtime) = DeviceRuntime::of(module) {
        let Some(mut facts) = Facts::gather(module, &runtime, context, advice, pending) else {
            round.notes.push(notes::on_budget());
            break;
        };
        let doubts = facts.doubtful.iter().map(|(local, path)| notes::on_doubtful_local(module, *local, path));
        let doubts: Vec<_> = doubts.collect();
        if facts.variables.is_empty() {
            round.notes.extend(doubts);
            mend_lone_regions(module, &facts, advice, round);
            break;
        }
        let choice = choose_safely(rules, module, &mut facts, context)?;
        for (variable, decision) in facts.variables.iter().zip(&choice.decisions) {
            if decision.is_repair(variable) {
                repaired.extend(facts.kernels.names(module, variable.function).map(str::to_owned));
            }
        }
        let chosen = |wanted: fn(&Variable, &Decision) -> bool| {
            let all = 0..facts.variables.len();
            Vec::from_iter(all.filter(|&index| wanted(&facts.variables[index], &choice.decisions[index])))
        };
        let places =
            |indices: &[usize]| -> Vec<Place> { indices.iter().map(|&index| facts.variables[index].place()).collect() };
        let globalized = chosen(|variable, decision| variable.is_alloca && decision.is(Home::Runtime));
        let cloned = chosen(|_, decision| decision.is(Home::Cloned));
        if !globalized.is_empty() {
            account(module, &facts, &choice, &globalized, context, round);
            allocas::globalize(module, &places(&globalized));
            pending.allocas = false;
        } else if !cloned.is_empty() {
            account(module, &facts, &choice, &cloned, context, round);
            let functions: Vec<FuncId> = places(&cloned).iter().map(|place| place.function).collect();
            copies::make(module, &facts.kernels, &functions);
            pending.copies = false;
        } else {
            account(module, &facts, &choice, &chosen(|_, _| true), context, round);
            round.notes.extend(doubts);
            lower::keep_generic(module, &facts, &choice, advice);
            facts.captures.lower(module, &places(&chosen(|_, decision| decision.is(Home::ByValue))));
            lower::lower(module, &facts, &choice);
            mend_lone_regions(module, &facts, advice, round);
            break;
        }
    }
    Ok(repaired)
}

/// A variable that costs or limits keep off the stack can make the stack unsafe for others.
fn choose_safely(rules: &Rules, module: &Module, facts: &mut Facts, context: &Context<'_>) -> Result<Choice, Error> {
    loop {
        let choice = choose(module, facts, rules, context)?;
        let private = facts.variables.iter().zip(&choice.decisions).filter(|(_, decision)| decision.is_private());
        let private = private.map(|(variable, _)| variable.place()).collect();
        if !facts.add_spmd_hazards(&private) {
            return Ok(choice);
        }
    }
}

fn run(rules: &Rules, module: &mut Module, context: &Context<'_>) -> Result<Round, Error> {
    let Some(runtime) = DeviceRuntime::of(module) else { return Ok(Round::default()) };
    let mut round = Round { notes: notes::on_unknown_shapes(module, &runtime), ..Round::default() };
    let (advice, symptoms) = consult_llvm(rules, module, &runtime, context)?;
    let before = module.functions.clone();
    let repaired = decide(rules, module, context, &advice, &mut round)?;
    round.notes.extend(repaired.iter().map(|kernel| notes::on_repair(kernel)));
    if let Some(symptoms) = symptoms {
        let fences = fences::find(module, context, &advice, Some(&symptoms));
        round.notes.extend(fences.iter().map(|fence| notes::on_fence(module, fence)));
        fences::build(module, &fences);
    }
    for (id, function) in module.functions.iter_enumerated() {
        if module.has_changed(id, &before.raw) {
            report_on(&mut round, function).changed = true;
        }
    }
    Ok(round)
}

fn mend_lone_regions(module: &mut Module, facts: &Facts, advice: &Advice, round: &mut Round) {
    for &region in &facts.lone {
        let (kernels, function) = (&facts.kernels, region.function);
        if advice.modes(module, kernels, function).contains(&true) || advice.awaits_spmd(module, kernels, function) {
            round.notes.push(notes::on_lone_region(module, region));
            lone::ask_for_one_thread(module, region);
        }
    }
}

/// Adds the variables with these `indices` to the report. The module has one e-graph, which the first function shows.
fn account(
    module: &Module,
    facts: &Facts,
    choice: &Choice,
    indices: &[usize],
    context: &Context<'_>,
    round: &mut Round,
) {
    for &index in indices {
        let (variable, homes) = (&facts.variables[index], choice.decisions[index].homes());
        round.notes.push(notes::on_variable(module, index, facts, choice));
        let report = report_on(round, &module[variable.function]);
        if !variable.is_alloca && !choice.decisions[index].is(Home::Cloned) {
            report.cost_before += price(context.costs, variable, Home::Runtime);
            report.cost_after += homes.iter().map(|&(_, home)| price(context.costs, variable, home)).sum::<f64>();
        }
    }
    if let Some(first) = round.functions.first_mut() {
        first.saturation.absorb(choice.saturation.clone());
    }
}

fn report_on<'r>(round: &'r mut Round, function: &Function) -> &'r mut FunctionReport {
    let new = FunctionReport::new(function);
    let index = round.functions.iter().rposition(|report| report.name == new.name).unwrap_or_else(|| {
        round.functions.push(new);
        round.functions.len() - 1
    });
    &mut round.functions[index]
}

//! Where the locals of OpenMP GPU code live.
//!
//! One GPU thread cannot read another's stack, so clang allocates every local that might be shared
//! through the device runtime. Each such allocation is a *site*, lifted as `(globalized site)`. Rules
//! offer other homes for it, and the module plan picks one within each kernel's shared memory.
//!
//! LLVM's `openmp-opt` runs afterwards and does a part of the same job. It keeps the variables that it handles
//! well.
//!
//! [`analysis`] reads the program, [`spmd`] foresees what LLVM will do with it, [`choose`] picks the homes and
//! [`lower`] builds them. Each uses only those before it.

mod analysis;
mod choose;
mod consult;
mod inventory;
mod lower;
mod notes;
mod plan;
mod spmd;

use crate::engine::context::Context;
use crate::engine::family::Family;
use crate::engine::structural;
use crate::error::Error;
use crate::ir::Module;
use crate::report::Round;
use analysis::runtime::DeviceRuntime;
use choose::Rules;
use consult::{consult_llvm, fence};
use plan::{HomePlanner, report_on};
pub use spmd::undecided::undecided;

pub const FAMILY: Family = Family {
    name: "globalize",
    operators: Rules::operators,
    concerns: |module| DeviceRuntime::of(module).is_some(),
    new: || structural::rewriter(run),
};

fn run(rules: &Rules, module: &mut Module, context: &Context<'_>) -> Result<Round, Error> {
    let Some(runtime) = DeviceRuntime::of(module) else { return Ok(Round::default()) };
    let mut round = Round { notes: notes::on_unknown_shapes(&runtime), ..Round::default() };
    let planner = HomePlanner { rules, prices: &context.costs.table(FAMILY.name), context };
    let (advice, symptoms) = consult_llvm(planner, module)?;
    let before = module.functions.clone();
    let repaired = planner.apply(module, &advice, &mut round)?.repaired;
    round.notes.extend(repaired.iter().map(|kernel| notes::on_repair(kernel)));
    if context.rehearsal.is_some() {
        let fences = fence(module, context, &advice, symptoms.as_ref());
        round.notes.extend(fences.iter().map(|fence| notes::on_fence(module, fence)));
    }
    for (id, function) in module.functions.iter_enumerated() {
        if module.has_changed(id, &before.raw) {
            report_on(&mut round, function).changed = true;
        }
    }
    Ok(round)
}

//! Checking a round of the loop family, by running each function before and after. This is `--verify` for nests.
//!
//! Both runs start at the function's entry, on the same made-up [inputs](inputs). The new one must make the same calls, return
//! the same, and leave the same memory, having stored only where the old one did. All that is taken from the family is
//! where its new code starts, and which tests only ask whether a nest is large. Those are made to pass.

mod accesses;
mod calls;
mod inputs;
mod machine;
mod memory;
mod operations;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use inkwell::context::Context;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::changes::{REFUTED, undo};
use crate::error::Error;
use crate::families::loops::NEW_CODE;
use crate::ir::{BlockId, Flags, FuncId, Function, Module, Opcode};
use crate::llvm::{self, Snapshot};
use crate::report::{Note, Round, Verification};
use inputs::Inputs;
use machine::{Halt, Machine, Program};

/// The trials that are made in any case, and while some nest has not run.
const LEAST_TRIALS: u64 = 48;
const MOST_TRIALS: u64 = 500;
/// The instructions that the old code may run in one trial, where the sizes are equal and where they differ.
const STEPS_IF_EQUAL: u64 = 1_200_000;
const STEPS_IF_UNEQUAL: u64 = 120_000;
/// Those of all trials, after which no further one starts.
const STEPS: u64 = 4_000_000;
/// How many times as many instructions the new code may take.
const SLACK: u64 = 16;
/// Below this, a nest's loops hardly have an order.
const LEAST_TELLING_SIZE: u64 = 3;

struct Findings {
    /// The first blocks of the new nests that ran and agreed.
    tested: FxHashSet<BlockId>,
    /// Why the others did not.
    obstacle: String,
    difference: Option<String>,
}

/// Checks each function that differs from its namesake `before`, and puts that back if a run tells the two apart.
pub fn check_round(module: &mut Module, before: &[Arc<Function>], round: &mut Round) -> Result<(), Error> {
    let read = |text: &Arc<str>| {
        let context = Context::create();
        let mut library =
            Snapshot::take(&llvm::read(&context, "the run-time library", text.as_bytes())?.module).module();
        // Its text names no target, but it reads pointers that the new code has stored.
        library.layout = module.layout.clone();
        Ok(library)
    };
    let libraries: Vec<_> = module.libraries.iter().map(read).collect::<Result<_, Error>>()?;
    let is_changed = |id: &FuncId| id.index() < before.len() && module.has_changed(*id, before);
    let changed = Vec::from_iter(module.definitions().map(|(id, _)| id).filter(is_changed));
    let program = Program { module, libraries: &libraries, old_functions: before.len() };
    let check = |&id: &FuncId| run_trials(program, &before[id.index()], &program.module[id]);
    let findings: Vec<_> = changed.par_iter().with_max_len(1).map(check).collect();

    let mut counts = Verification::default();
    for (id, Findings { tested, obstacle, difference }) in changed.into_iter().zip(findings) {
        let (old, new) = (&before[id.index()], module.functions[id].clone());
        let note =
            |start: BlockId, message| Note::in_function(old, new[new.terminator(start)].users_location(), message);
        let nests = Vec::from_iter(new_nests(&new));
        if let Some(difference) = difference {
            let message = if shows_rounding(old) {
                counts.undecided += 1;
                format!("a change was undone, as this may be more than reassociation; {difference}")
            } else {
                counts.refuted += 1;
                format!("{REFUTED}, and was undone; {difference}")
            };
            round.notes.retain(|own| own.schedule.is_none() || own.function.as_ref() != Some(&old.name));
            undo(module, id, old, round, note(nests.first().copied().unwrap_or(new.entry()), message));
            continue;
        }
        counts.tested += tested.len();
        for start in nests.into_iter().filter(|start| !tested.contains(start)) {
            counts.undecided += 1;
            round.notes.push(note(start, format!("a nest is not tested: {obstacle}")));
        }
    }
    round.verification = Some(counts);
    Ok(())
}

fn may_reassociate(function: &Function) -> bool {
    function.instructions().any(|(_, inst)| inst.flags.contains(Flags::REASSOC))
}

/// Whether another rounding of floats, where that is allowed, can change an integer or a branch.
fn shows_rounding(function: &Function) -> bool {
    let shows = |opcode: Opcode| {
        matches!(opcode, Opcode::FPToSI | Opcode::FPToUI | Opcode::FCmp(_) | Opcode::BitCast)
            || opcode.rounds_to_integer()
    };
    may_reassociate(function) && function.instructions().any(|(_, inst)| inst.opcode().is_some_and(shows))
}

fn new_nests(function: &Function) -> impl Iterator<Item = BlockId> {
    function.layout.iter().copied().filter(|&block| function[block].name == NEW_CODE)
}

fn run_trials(program: Program<'_>, old: &Function, new: &Function) -> Findings {
    let obstacle = "no input that was tried reaches it and passes its run-time test".to_owned();
    let mut findings = Findings { tested: FxHashSet::default(), obstacle, difference: None };
    let is_inexact = may_reassociate(old);
    let (mut steps, nests) = (0, new_nests(new).count());
    for trial in 0..MOST_TRIALS {
        if steps > STEPS || trial >= LEAST_TRIALS && findings.tested.len() == nests {
            break;
        }
        let inputs = Inputs::new(trial, is_inexact);
        let mut source =
            Machine::new(program, &inputs, if inputs.are_equal { STEPS_IF_EQUAL } else { STEPS_IF_UNEQUAL });
        let allowed = source.run(old);
        steps += source.steps;
        let allowed = match allowed {
            Ok(allowed) => allowed,
            Err(Halt::Undefined(_)) => continue,
            Err(Halt::TooLong) if trial > 0 => continue,
            Err(halt) => {
                findings.obstacle = halt.to_string();
                continue;
            }
        };
        let mut target = Machine::new(program, &inputs, SLACK * source.steps + STEPS_IF_UNEQUAL);
        target.memory = source.memory.at_start();
        let difference = match target.run(new) {
            Ok(result) => source.difference(old, &allowed, &target, &result),
            Err(Halt::Undefined(cause)) => Some(format!("the new code has undefined behaviour: {cause}")),
            Err(halt) => {
                findings.obstacle = format!("in the new code, {halt}");
                target.new_nests.clear();
                None
            }
        };
        if let Some(difference) = difference {
            findings.difference = Some(format!("with {}, {difference}", source.arguments(old)));
            break;
        } else if inputs.size >= LEAST_TELLING_SIZE {
            findings.tested.extend(&target.new_nests);
        }
        steps += target.steps;
    }
    findings
}

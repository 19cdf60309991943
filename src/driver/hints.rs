//! Recognising input that eqopt can do little with.

use crate::families::globalize;
use crate::ir::{Function, Module, Op, Value};
use crate::report::{Round, Verification};
use crate::verify::changes::REFUTED;

pub fn hints(module: &Module) -> Vec<String> {
    let count = |test: fn(&Function) -> bool| module.definitions().filter(|(_, function)| test(function)).count();
    let (all, optnone, raw) = (count(|_| true), count(Function::is_optnone), count(spills_a_parameter));
    let mut hints = Vec::new();
    if module.awaits_gcov {
        hints.push("the module was left alone, so that `--coverage` counts the lines of its source".to_owned());
    } else if optnone * 2 > all {
        hints.push(format!(
            "{optnone} of {all} functions are `optnone` and were left alone; \
             compile with `-O2 -Xclang -disable-llvm-passes` rather than `-O0`"
        ));
    } else if raw * 2 > count(|function| !function.params.is_empty()) {
        let is_openmp = (globalize::FAMILY.concerns)(module);
        let proviso = if is_openmp { ", which acts unless it would change a kernel's mode" } else { "" };
        hints
            .push(format!("this looks like raw front-end IR, with its variables in memory; pass `--prepare`{proviso}"));
    }
    hints
}

pub fn on_undecided(functions: usize) -> String {
    format!(
        "{functions} functions get only the `globalize` rules, since another edit could change the mode that LLVM \
         picks for an OpenMP kernel; run eqopt on the linked and optimized module for the rest"
    )
}

/// Front ends start a function by storing each parameter to a stack slot.
fn spills_a_parameter(function: &Function) -> bool {
    let is_slot =
        |address: Value| function.definition(address).is_some_and(|inst| matches!(inst.op, Op::Alloca { .. }));
    let only_accessed = |slot: Value| {
        let mut users = function.instructions().filter(|(_, inst)| inst.operands.contains(&slot));
        users.all(|(_, inst)| inst.address() == Some(slot) && inst.op.access().is_some_and(|access| access.is_plain()))
    };
    let first_store =
        function[function.entry()].insts.iter().map(|&id| &function[id]).find(|inst| matches!(inst.op, Op::Store(_)));
    first_store.is_some_and(|store| {
        // AMDGPU's slots are used through a cast to the generic address space.
        let slot = store.operands[1];
        let base = function.definition(slot).filter(|inst| inst.opcode().is_some_and(|opcode| opcode.is_cast()));
        matches!(store.operands[0], Value::Arg(_))
            && is_slot(base.map_or(slot, |cast| cast.operands[0]))
            && only_accessed(slot)
    })
}

/// Each change that was refuted, and then the counts.
pub fn on_verification(rounds: &[Round]) -> Vec<String> {
    let checked = || rounds.iter().filter(|round| round.verification.is_some());
    let refutations = checked().flat_map(|round| &round.notes).filter(|note| note.message.starts_with(REFUTED));
    let refutations =
        refutations.map(|note| format!("`{}`: {}", note.function.as_deref().unwrap_or_default(), note.message));
    let sum = |family: &str, count: fn(Verification) -> usize| {
        checked()
            .filter(|round| round.family == family)
            .filter_map(|round| round.verification)
            .map(count)
            .sum::<usize>()
    };
    let counts = |family, what: &str, good, verdict: &str| {
        let (good, undecided, refuted) =
            (sum(family, good), sum(family, |own| own.undecided), sum(family, |own| own.refuted));
        let line = format!("verified the {what}: {good} {verdict}, {undecided} undecided, {refuted} refuted");
        (good + undecided + refuted, line)
    };
    let nests = Some(counts("loops", "nests", |own| own.tested, "tested")).filter(|&(all, _)| all > 0);
    let changes = checked().next().and(Some(counts("scalar", "scalar changes", |own| own.proved, "proved")));
    refutations.chain(nests.into_iter().chain(changes).map(|(_, line)| line)).collect()
}

//! The report's account of each variable: its home, and why.

use super::Decision;
use super::escape::Step;
use super::facts::{Obstacle, Variable};
use super::runtime::{DeviceRuntime, RuntimeCall, Threads};
use super::theory::Home;
use crate::analysis::pointers::{Object, Place};
use crate::ir::{Inst, Module, Op};
use crate::report::Note;

pub fn on_variable(module: &Module, variable: &Variable, decision: Decision) -> Note {
    let size = match variable.bytes {
        Some(bytes) if variable.site.size.as_int().is_some() => format!("{bytes} bytes"),
        Some(bytes) => format!("at most {bytes} bytes"),
        None => "variable size".to_owned(),
    };
    let escape = variable.escape.as_ref().map(|path| {
        let steps: Vec<_> = path.iter().map(|&step| describe_step(module, step)).collect();
        format!("its address is {}", steps.join(", whose address is "))
    });
    let fate = match (decision.home, escape) {
        (Home::Stack, None) => "moved to the stack".to_owned(),
        (Home::Stack, Some(escape)) => format!("moved to the stack by an unsafe rule: {escape}"),
        (Home::Runtime, Some(escape)) => format!("stays globalized: {escape}"),
        (Home::Runtime, None) => format!("stays globalized: {}", why_not_stack(module, variable, decision)),
    };
    let call = inst(module, variable.place());
    let name = call.name.as_ref().map_or("a variable".to_owned(), |name| format!("`{name}`"));
    Note::in_function(&module[variable.function], call.line, format!("{name} ({size}) {fate}"))
}

pub fn on_unknown_shapes(module: &Module, runtime: &DeviceRuntime<'_>) -> Vec<Note> {
    let mut notes = Vec::new();
    for (_, function) in module.definitions() {
        for (_, call) in function.instructions() {
            if let (Some(RuntimeCall::UnknownShape), Some(name)) = (runtime.classify(call), module.callee_name(call)) {
                let message =
                    format!("a call of `{name}` has an unknown shape; the variables that it affects are left alone");
                notes.push(Note::in_function(function, call.line, message));
            }
        }
    }
    notes
}

pub fn on_budget() -> Note {
    Note::on_module("the pointer analysis ran out of steps; all globalized variables are left alone")
}

fn why_not_stack(module: &Module, variable: &Variable, decision: Decision) -> String {
    let reason = match variable.stack_obstacle() {
        Some(Obstacle::StrayFree(place)) => {
            return format!("the free {} does not match it in pointer and size", locate(module, place));
        }
        Some(Obstacle::NeedsMemory(place)) => {
            return format!("an atomic or target operation {} cannot work on the stack", locate(module, place));
        }
        Some(Obstacle::Unreached) => "no kernel or exported function reaches it",
        Some(Obstacle::OutlivesIteration) => "it may be allocated again before it is freed",
        Some(Obstacle::OutlivesFunction) => "it is not freed on every exit",
        Some(Obstacle::Unbounded) => "its size has no known bound",
        None if !decision.stack_offered => "no rule offers another home",
        None if decision.crowded_out => "the frame would exceed `stack-limit`",
        None => "the stack costs no less",
    };
    reason.to_owned()
}

fn describe_step(module: &Module, step: Step) -> String {
    match step {
        Step::Stored(holder, place) => {
            let holder = match holder {
                Object::Global(id) => format!("the global `{}`", module[id].name),
                Object::Local(place) => match &inst(module, place).name {
                    Some(name) => format!("`{name}`"),
                    None => "another local".to_owned(),
                },
                Object::Outside | Object::Function(_) => "unknown memory".to_owned(),
            };
            format!(
                "stored in {holder}{}",
                place.map(|place| format!(" {}", locate(module, place))).unwrap_or_default()
            )
        }
        Step::Exposed(place) => format!("{} {}", describe_exposure(module, inst(module, place)), locate(module, place)),
        Step::Captured(place, Threads::Main) => {
            format!("shared with the workers of the region {}", locate(module, place))
        }
        Step::Captured(place, _) => format!("captured by a region that may have workers {}", locate(module, place)),
    }
}

fn describe_exposure(module: &Module, inst: &Inst) -> String {
    match (&inst.op, module.callee_name(inst)) {
        (Op::Call(_), Some(name)) if name.starts_with("llvm.mem") => {
            "copied to memory that other threads can read".to_owned()
        }
        (Op::Call(_), Some(name)) => format!("passed to `{name}`"),
        (Op::Call(_), None) => "passed to an unknown callee".to_owned(),
        (Op::Ret, _) => "returned to an unknown caller".to_owned(),
        (Op::Other(name), _) => format!("used by `{name}`"),
        _ => "stored in memory that other threads can read".to_owned(),
    }
}

fn inst(module: &Module, place: Place) -> &Inst {
    &module[place.function][place.inst]
}

fn locate(module: &Module, place: Place) -> String {
    match inst(module, place).line {
        0 => format!("in `{}`", module[place.function].name),
        line => format!("in `{}`, line {line}", module[place.function].name),
    }
}

//! The report's account of each variable: its home, and why.

use super::choose::{Choice, Decision};
use super::escape::Step;
use super::facts::Facts;
use super::fences::{Fault, Fence};
use super::runtime::{DeviceRuntime, RuntimeCall, Threads};
use super::theory::Home;
use super::variable::{Obstacle, Part, Side, Variable, Yield};
use crate::analysis::memory::points_to::{Object, Place};
use crate::ir::{Inst, Module, Op};
use crate::report::Note;

pub fn on_variable(module: &Module, index: usize, facts: &Facts, choice: &Choice) -> Note {
    let (variable, decision) = (&facts.variables[index], &choice.decisions[index]);
    let size = match variable.bytes {
        _ if variable.is_alloca => "a local".to_owned(),
        Some(bytes) if variable.site.size.as_int().is_some() => format!("{bytes} bytes"),
        Some(bytes) => format!("at most {bytes} bytes"),
        None => "variable size".to_owned(),
    };
    let fate = |(side, home): (Side, Home)| {
        let escape = variable.escape(side).map(|path| describe_path(module, path));
        let because = escape.as_ref().map(|escape| format!(": {escape}")).unwrap_or_default();
        let fate = match home {
            Home::Local if variable.is_copied_by_spmd() => {
                "stays on the stack, since in SPMD mode each thread has a copy".to_owned()
            }
            Home::Local => format!("stays on the stack, where other threads cannot read it{because}"),
            Home::Runtime if variable.is_alloca => format!("is globalized{because}"),
            Home::Runtime if variable.yielded == Some(Yield::Removed) => {
                "is left to LLVM, which needs no allocation for it".to_owned()
            }
            Home::Shared | Home::Overlaid if choice.is_shared_by_llvm(facts, index) => {
                let why = variable.race.filter(|_| variable.read_only_capture || escape.is_none());
                let why = why.map(|write| format!(": {}", describe_race(module, write))).unwrap_or_default();
                format!("is left to LLVM, which moves it to shared memory{why}")
            }
            Home::Runtime | Home::Field => {
                let reasons: Vec<_> = escape.into_iter().chain([why_it_stays(module, variable, decision)]).collect();
                let in_record = home == Home::Field && has_neighbour(index, facts, choice);
                format!("stays globalized{}: {}", if in_record { " in a record" } else { "" }, reasons.join("; "))
            }
            Home::Stack if escape.is_some() => format!("moved to the stack by an unsafe rule{because}"),
            Home::Stack => "moved to the stack".to_owned(),
            Home::ByValue => "moved to the stack, and is passed to regions by value".to_owned(),
            Home::Shared | Home::Overlaid => {
                format!("moved to shared memory{}", overlays(module, Part { variable: index, side }, facts, choice))
            }
            Home::Slots => {
                format!("moved to shared memory, with a slot for each of {} threads", variable.threads.unwrap_or(0))
            }
            Home::Cloned => "is decided in a private copy of its function".to_owned(),
        };
        match side {
            Side::Whole => fate,
            Side::Main => format!("{fate} on the main thread"),
            Side::Regions => format!("{fate} inside regions"),
        }
    };
    let fates: Vec<_> = decision.homes().into_iter().map(fate).collect();
    let stays = if variable.is_alloca {
        decision.is(Home::Local) && !variable.is_copied_by_spmd()
    } else {
        decision.is_allocated() && variable.yielded != Some(Yield::Removed)
    };
    at(module, variable.place(), &format!("({size}) {}", fates.join(", and "))).missed(stays)
}

pub fn on_doubtful_local(module: &Module, local: Place, path: &[Step]) -> Note {
    at(module, local, &format!("(a local) stays on the stack, although {}", describe_path(module, path))).missed(true)
}

fn at(module: &Module, variable: Place, message: &str) -> Note {
    let message = format!("{} {message}", name(module, variable));
    Note::in_function(&module[variable.function], inst(module, variable).line, message)
}

fn name(module: &Module, variable: Place) -> String {
    inst(module, variable).name.as_ref().map_or("a variable".to_owned(), |name| format!("`{name}`"))
}

fn has_neighbour(index: usize, facts: &Facts, choice: &Choice) -> bool {
    let record = |index: usize| (facts.variables[index].function, facts.variables[index].record);
    (0..facts.variables.len())
        .any(|other| other != index && record(other) == record(index) && choice.decisions[other].is(Home::Field))
}

fn overlays(module: &Module, part: Part, facts: &Facts, choice: &Choice) -> String {
    let buffer = choice.buffers.iter().find(|buffer| buffer.members.iter().any(|claim| claim.part == part));
    let others = buffer.into_iter().flat_map(|buffer| &buffer.members).filter(|claim| claim.part != part);
    let names: Vec<_> = others.map(|claim| name(module, facts.variables[claim.part.variable].place())).collect();
    if names.is_empty() { String::new() } else { format!(", overlaid with {}", names.join(" and ")) }
}

pub fn on_unknown_shapes(module: &Module, runtime: &DeviceRuntime<'_>) -> Vec<Note> {
    let mut notes = Vec::new();
    for (_, function) in module.definitions() {
        for (_, call) in function.instructions() {
            if let (Some(RuntimeCall::UnknownShape), Some(name)) = (runtime.classify(call), module.callee_name(call)) {
                let message =
                    format!("a call of `{name}` has an unknown shape; the variables that it affects are left alone");
                notes.push(Note::in_function(function, call.line, message).missed(true));
            }
        }
    }
    notes
}

pub fn on_repair(kernel: &str) -> Note {
    Note::on_module(format!("`{kernel}` may take more memory than under LLVM alone, where it is unsafe or over budget"))
}

pub fn on_lone_region(module: &Module, region: Place) -> Note {
    let message =
        "a region gets a team of one thread if its `if` clause is false, so that SPMD mode does not repeat it";
    Note::in_function(&module[region.function], inst(module, region).line, message.to_owned())
}

pub fn on_fence(module: &Module, fence: &Fence) -> Note {
    let message = match fence.fault {
        Fault::InnerResult => "the result is hidden from LLVM, which may confuse it with that of a recursive call",
        Fault::KeptAddress => "an address is copied before a call, since LLVM overlooks that the callee keeps it",
        Fault::LateConstant => "an address is hidden from LLVM, which may overlook that the callee uses it",
    };
    Note::in_function(&module[fence.place.function], inst(module, fence.place).line, message.to_owned())
}

pub fn on_budget() -> Note {
    Note::on_module("the pointer analysis ran out of steps; all globalized variables are left alone").missed(true)
}

fn why_it_stays(module: &Module, variable: &Variable, decision: &Decision) -> String {
    let private = variable.stays_in_thread(Side::Whole);
    let obstacle = if private { variable.stack_obstacle(Side::Whole) } else { variable.static_obstacle() };
    let offers = |kind: fn(Home) -> bool| decision.offered.iter().copied().any(kind);
    let is_exported = variable.yielded == Some(Yield::Exported);
    let reason = match if is_exported { Some(Obstacle::Open) } else { obstacle } {
        _ if variable.yielded == Some(Yield::NoGain) && !decision.must_stay(variable) => {
            "after LLVM, its kernel would be worse off with other homes"
        }
        _ if variable.yielded == Some(Yield::Undecided) && !decision.must_stay(variable) => {
            "its kernel may become SPMD at the link, and is left to LLVM"
        }
        _ if let Some(Yield::Barrier(place)) = variable.yielded => {
            return format!("in SPMD mode its barriers hold back the write {}", locate(module, place));
        }
        Some(Obstacle::Race(write)) => return describe_race(module, write),
        Some(Obstacle::Deep) => "the stack has no known bound below a recursion or an indirect call",
        Some(Obstacle::StrayFree(place)) => {
            return format!("the free {} does not match it in pointer and size", locate(module, place));
        }
        Some(Obstacle::NeedsMemory(place)) => {
            return format!("an atomic or target operation {} cannot work on the stack", locate(module, place));
        }
        Some(Obstacle::GuardedStore(place)) => {
            return format!("in SPMD mode the store {} may write only one thread's stack", locate(module, place));
        }
        Some(Obstacle::UnknownCall(place)) => return format!("the call {} is not understood", locate(module, place)),
        Some(Obstacle::Unreached) => "no kernel or exported function reaches it",
        Some(Obstacle::OutlivesIteration) => "it may be allocated again before it is freed",
        Some(Obstacle::OutlivesFunction) => "it is not freed on every exit",
        Some(Obstacle::Unbounded) => "its size has no known bound",
        Some(Obstacle::Open) => "kernels of other modules may reach it",
        None if decision.crowded_out => "the frames would exceed `stack-limit`",
        None if private && offers(Home::is_on_stack) => "the stack costs no less",
        None if offers(Home::is_static) => "shared memory is over budget or costs no less",
        None if !private && variable.is_reentered(Side::Whole) => "it is live across a call that may allocate it again",
        None => "no rule offers another home",
    };
    reason.to_owned()
}

fn describe_race(module: &Module, write: Place) -> String {
    format!("in SPMD mode the write {} may leave the threads with different values", locate(module, write))
}

fn describe_path(module: &Module, path: &[Step]) -> String {
    let steps: Vec<_> = path.iter().map(|&step| describe_step(module, step)).collect();
    format!("its address is {}", steps.join(", whose address is "))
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

//! The report's account of each variable: its home, and why.

use super::analysis::escape::Hop;
use super::analysis::runtime::{DeviceRuntime, RuntimeCall, Threads};
use super::analysis::variable::{Obstacle, Part, Side, Variable, VariableId, Variables, Yield};
use super::choose::decision::{Assignment, Decision};
use super::choose::home::Home;
use super::spmd::fences::{Deduction, Fence};
use crate::analysis::memory::points_to::{Object, Place};
use crate::ir::{Inst, Module, Op};
use crate::report::Note;

pub fn on_variable(module: &Module, id: VariableId, variables: &Variables, assignment: &Assignment) -> Note {
    let (variable, decision) = (&variables[id], &assignment.decisions[id]);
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
            Home::Runtime if variable.llvm.yielded == Some(Yield::Removed) => {
                "is left to LLVM, which needs no allocation for it".to_owned()
            }
            Home::Shared | Home::Overlaid if assignment.is_shared_by_llvm(variables, id) => {
                let why = variable.llvm.race.filter(|_| variable.read_only_captures.is_some() || escape.is_none());
                let why = why.map(|write| format!(": {}", describe_race(module, write))).unwrap_or_default();
                format!("is left to LLVM, which moves it to shared memory{why}")
            }
            Home::Runtime | Home::Field => {
                let reasons: Vec<_> = escape.into_iter().chain([why_it_stays(module, variable, decision)]).collect();
                let in_record = home == Home::Field && has_neighbour(id, variables, assignment);
                format!("stays globalized{}: {}", if in_record { " in a record" } else { "" }, reasons.join("; "))
            }
            Home::Stack => "moved to the stack".to_owned(),
            Home::ByValue => "moved to the stack, and is passed to regions by value".to_owned(),
            Home::Shared | Home::Overlaid => {
                let part = Part { variable: id, side };
                format!("moved to shared memory{}", overlays(module, part, variables, assignment))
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
        decision.is_allocated() && variable.llvm.yielded != Some(Yield::Removed)
    };
    at(module, variable.place(), &format!("({size}) {}", fates.join(", and "))).missed(stays)
}

pub fn on_doubtful_local(module: &Module, local: Place, path: &[Hop]) -> Note {
    at(module, local, &format!("(a local) stays on the stack, although {}", describe_path(module, path))).missed(true)
}

fn at(module: &Module, variable: Place, message: &str) -> Note {
    let message = format!("{} {message}", name(module, variable));
    Note::in_function(&module[variable.function], module[variable].users_location(), message)
}

fn name(module: &Module, variable: Place) -> String {
    module[variable].name.as_ref().map_or("a variable".to_owned(), |name| format!("`{name}`"))
}

fn has_neighbour(id: VariableId, variables: &Variables, assignment: &Assignment) -> bool {
    let record = |id: VariableId| (variables[id].function, variables[id].record);
    variables
        .indices()
        .any(|other| other != id && record(other) == record(id) && assignment.decisions[other].is(Home::Field))
}

fn overlays(module: &Module, part: Part, variables: &Variables, assignment: &Assignment) -> String {
    let mut names = Vec::new();
    for buffer in &assignment.buffers {
        let Some(own) = buffer.members.iter().find(|member| member.request.part == part) else { continue };
        let others = buffer.members.iter().filter(|member| member.request.part != part && member.overlaps(own));
        names.extend(others.map(|member| name(module, variables[member.request.part.variable].place())));
    }
    if names.is_empty() { String::new() } else { format!(", overlaid with {}", names.join(" and ")) }
}

pub fn on_unknown_shapes(runtime: &DeviceRuntime<'_>) -> Vec<Note> {
    let module = runtime.module;
    let mut notes = Vec::new();
    for (_, function) in module.definitions() {
        for (_, call) in function.instructions() {
            if let (Some(RuntimeCall::UnknownShape), Some(name)) = (runtime.classify(call), module.callee_name(call)) {
                let message =
                    format!("a call of `{name}` has an unknown shape; the variables that it affects are left alone");
                notes.push(Note::in_function(function, call.users_location(), message).missed(true));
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
    Note::in_function(&module[region.function], module[region].users_location(), message.to_owned())
}

pub fn on_fence(module: &Module, fence: &Fence) -> Note {
    let message = match fence.against {
        Deduction::InnerResult => "the result is hidden from LLVM, which may confuse it with that of a recursive call",
        Deduction::KeptAddress => "an address is copied before a call, since LLVM overlooks that the callee keeps it",
        Deduction::LateConstant => "an address is hidden from LLVM, which may overlook that the callee uses it",
        Deduction::TailCall => "a call is marked `notail`, since LLVM may overlook that the callee uses the stack",
    };
    Note::in_function(&module[fence.place.function], module[fence.place].users_location(), message.to_owned())
}

pub fn on_budget() -> Note {
    Note::on_module("the pointer analysis ran out of steps; all globalized variables are left alone").missed(true)
}

fn why_it_stays(module: &Module, variable: &Variable, decision: &Decision) -> String {
    let private = variable.stays_in_thread(Side::Whole);
    let obstacle = if private { variable.stack_obstacle(Side::Whole) } else { variable.static_obstacle() };
    let offers = |kind: fn(Home) -> bool| decision.offered.iter().copied().any(kind);
    let is_exported = variable.llvm.yielded == Some(Yield::Exported);
    let reason = match if is_exported { Some(Obstacle::Open) } else { obstacle } {
        _ if variable.llvm.yielded == Some(Yield::NoGain) && !decision.must_stay(variable) => {
            "after LLVM, its kernel would be worse off with other homes"
        }
        _ if variable.llvm.yielded == Some(Yield::Undecided) && !decision.must_stay(variable) => {
            "its kernel may become SPMD at the link, and is left to LLVM"
        }
        _ if let Some(Yield::Barrier(place)) = variable.llvm.yielded => {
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

fn describe_path(module: &Module, path: &[Hop]) -> String {
    let hops: Vec<_> = path.iter().map(|&hop| describe_hop(module, hop)).collect();
    format!("its address is {}", hops.join(", whose address is "))
}

fn describe_hop(module: &Module, hop: Hop) -> String {
    match hop {
        Hop::Stored(holder, place) => {
            let holder = match holder {
                Object::Global(id) => format!("the global `{}`", module[id].name),
                Object::Local(place) => match &module[place].name {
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
        Hop::Exposed(place) => format!("{} {}", describe_exposure(module, &module[place]), locate(module, place)),
        Hop::Captured(place, Threads::Main) => {
            format!("shared with the workers of the region {}", locate(module, place))
        }
        Hop::Captured(place, _) => format!("captured by a region that may have workers {}", locate(module, place)),
    }
}

fn describe_exposure(module: &Module, inst: &Inst) -> String {
    match (&inst.op, module.callee_name(inst)) {
        (Op::Call(_), _) if module.transfer(inst).is_some() => {
            "copied to memory that other threads can read".to_owned()
        }
        (Op::Call(_), Some(name)) => format!("passed to `{name}`"),
        (Op::Call(_), None) => "passed to an unknown callee".to_owned(),
        (Op::Ret, _) => "returned to an unknown caller".to_owned(),
        (Op::Other(name), _) => format!("used by `{name}`"),
        _ => "stored in memory that other threads can read".to_owned(),
    }
}

fn locate(module: &Module, place: Place) -> String {
    match module[place].users_location() {
        None => format!("in `{}`", module[place.function].name),
        Some(at) if Some(&at.file) == module[place.function].source_file.as_ref() => {
            format!("in `{}`, line {}", module[place.function].name, at.line)
        }
        Some(at) => format!("in `{}`, at {at}", module[place.function].name),
    }
}

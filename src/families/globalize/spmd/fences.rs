//! Where `openmp-opt` must be kept from four false deductions, which it makes with or without eqopt.

use std::collections::BTreeSet;

use super::advice::Advice;
use super::symptoms::{Symptoms, is_never_inlined, kept_parameters};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::memory::points_to::{Object, Place};
use crate::analysis::uses::Use;
use crate::analysis::walk::reachable;
use crate::families::globalize::analysis::device::DeviceModule;
use crate::families::globalize::analysis::runtime::FLAT;
use crate::families::globalize::analysis::variable::Fate;
use crate::ir::{FuncId, Function, InstId, Intrinsic, Op, Opcode, Type, Value};

/// An operand may need a fence against each. They are built in this order, so that what is stored is what is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deduction {
    /// It takes what a recursive call returns for the caller's own value of the same instruction.
    InnerResult,
    /// It puts a shared buffer in the place of a parameter, and leaves the callee marked as touching only arguments.
    LateConstant,
    /// It marks a parameter as not captured if it sees all loads of the stored copy. Later passes do not see them.
    KeptAddress,
    /// It moves a variable to the stack after a call that takes its address was marked `tail`, and leaves the mark.
    TailCall,
}

/// An operand that needs protection.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fence {
    pub place: Place,
    pub position: usize,
    pub against: Deduction,
}

/// The fences that the results of `functions` need. Without them LLVM may make invalid IR, so no rehearsal can tell.
pub fn of_results(device: &DeviceModule<'_>, functions: impl IntoIterator<Item = FuncId>) -> BTreeSet<Fence> {
    let mut fences = BTreeSet::new();
    for function in functions {
        for (inst, position) in doubtful_results(device, function) {
            fences.insert(Fence { place: Place { function, inst }, position, against: Deduction::InnerResult });
        }
    }
    fences
}

/// The fences that the calls in `functions` need. Without `symptoms`, every callee that is never inlined is suspect.
pub fn of_arguments(
    device: &DeviceModule<'_>,
    functions: impl IntoIterator<Item = FuncId>,
    advice: &Advice,
    symptoms: Option<&Symptoms>,
) -> BTreeSet<Fence> {
    let (module, kept) = (device.module, kept_parameters(&device.runtime));
    let is_buffer =
        |object: Object| object.as_local().is_some_and(|it| advice.fate(module, &device.kernels, it) == Fate::Shared);
    let mut fences = BTreeSet::new();
    for id in functions {
        let (function, analyses) = (&module[id], &device.analyses[id]);
        let fence = |inst, position, against| Fence { place: Place { function: id, inst }, position, against };
        for (call, inst) in function.instructions() {
            let Some(target) = inst.direct_callee().filter(|&id| !module[id].is_declaration()) else { continue };
            let callee = &module[target];
            let denies_capture = symptoms.map_or(is_never_inlined(callee), |it| it.denies_capture(callee));
            let denies_buffer = symptoms.is_some_and(|it| it.may_deny_buffer(callee));
            let is_local = |&argument: &Value| device.pointees(id, argument).any(|object| object.as_local().is_some());
            if symptoms.is_some_and(|it| it.denies_stack(callee))
                && !inst.is_terminator()
                && inst.as_call().is_some_and(|call| !call.must_tail && !call.no_tail)
                && let Some(position) = inst.arguments().iter().position(is_local)
            {
                fences.insert(fence(call, position, Deduction::TailCall));
            }
            for (position, &argument) in inst.arguments().iter().enumerate() {
                let ty = module.type_of(function, argument);
                if !matches!(ty, Type::Ptr(_)) || argument.as_literal().is_some() {
                    continue;
                }
                if denies_capture && kept.contains(&(target, position)) && !is_shown_before(analyses, argument, call) {
                    fences.insert(fence(call, position, Deduction::KeptAddress));
                }
                if denies_buffer && ty == FLAT && !is_result_of(analyses, argument, Intrinsic::LaunderInvariantGroup) {
                    // Hiding any other address could keep its variable off the stack.
                    let mut objects = device.pointees(id, argument).peekable();
                    if objects.peek().is_some() && objects.all(is_buffer) {
                        fences.insert(fence(call, position, Deduction::LateConstant));
                    }
                }
            }
        }
    }
    fences
}

/// Whether a volatile store, as of a fence, has captured `address` on every path to `call`.
fn is_shown_before(analyses: &FunctionAnalyses<'_>, address: Value, call: InstId) -> bool {
    analyses.uses().of(address).iter().any(|&Use { user, operand }| {
        let is_volatile = matches!(analyses.function[user].op, Op::Store(access) if access.volatile);
        is_volatile && operand == 0 && analyses.runs_before(user, call)
    })
}

fn is_result_of(analyses: &FunctionAnalyses<'_>, value: Value, intrinsic: Intrinsic) -> bool {
    analyses.function.definition(value).is_some_and(|inst| analyses.module.intrinsic(inst) == Some(intrinsic))
}

/// The operands that return a value which may exist already when the function uses the result of calling itself.
///
/// ```text
/// scaled = x * 7;
/// *sum = descend(scaled);     LLVM stores this call's `scaled`, and not the inner one's
/// return scaled;
/// ```
///
/// Of a returned phi it gives single operands, so that a tail call among the others can still become a loop. That
/// will not do for a phi in a loop or ahead of a call, which LLVM may take as it is, without looking at its operands.
fn doubtful_results(device: &DeviceModule<'_>, id: FuncId) -> Vec<(InstId, usize)> {
    let (function, analyses) = (&device.module[id], &device.analyses[id]);
    let has_must_tail = || function.instructions().any(|(_, inst)| inst.as_call().is_some_and(|call| call.must_tail));
    if function.result == Type::Void || !device.kernels.is_deep(id) || has_must_tail() {
        return Vec::new();
    }
    let users = |inst: InstId| analyses.uses().of(inst.into()).iter().map(|used| used.user);
    let recurses = |&inst: &InstId| users(inst).next().is_some() && device.kernels.calls.recurses(id, inst);
    let calls = Vec::from_iter(function.instructions().map(|(inst, _)| inst).filter(recurses));
    if calls.is_empty() {
        return Vec::new();
    }
    let derived = reachable(calls.iter().copied(), users);
    let is_early = |inst: InstId| {
        // A load from a local may be forwarded from anywhere.
        let reads_local = |address| device.pointees(id, address).any(|object| object.as_local().is_some());
        function[inst].address().is_some_and(reads_local)
            || calls.iter().any(|&call| inst != call && analyses.runs_before(inst, call))
    };
    let is_unfenced = |&inst: &InstId| {
        function[inst].opcode() != Some(Opcode::Select)
            || !is_result_of(analyses, function[inst].operands[0], Intrinsic::Annotation)
    };
    let inputs = |inst: InstId| {
        let values = match function[inst].op {
            Op::Pure(Opcode::Select) => &function[inst].operands[1..],
            Op::Phi | Op::Pure(_) => &function[inst].operands[..],
            _ => &[],
        };
        values.iter().filter_map(|value| value.as_inst()).filter(is_unfenced)
    };
    let is_in_loop = |inst| analyses.uses().position(inst).is_some_and(|(block, _)| analyses.loops().depth(block) > 0);
    let mut doubtful = Vec::new();
    for (ret, inst) in function.instructions().filter(|(_, inst)| inst.op == Op::Ret) {
        let is_merge = |&phi: &InstId| has_room_on_edges(function, phi) && !is_early(phi) && !is_in_loop(phi);
        let user = inst.operands[0].as_inst().filter(is_merge).unwrap_or(ret);
        for (position, value) in function[user].operands.iter().enumerate() {
            let sources = reachable(value.as_inst().filter(is_unfenced), inputs);
            // A result that owes nothing to the calls may yet be merged with a value that precedes them.
            if sources.iter().any(|&source| !derived.contains(&ret) || is_early(source)) {
                doubtful.push((user, position));
            }
        }
    }
    doubtful
}

/// Whether `inst` is a phi, each of whose operands can be replaced alone, by code at the end of its predecessor.
fn has_room_on_edges(function: &Function, inst: InstId) -> bool {
    let phi = &function[inst];
    phi.op == Op::Phi
        && BTreeSet::from_iter(&phi.blocks).len() == phi.blocks.len()
        && phi.incoming().all(|(value, block)| value != function.terminator(block).into())
}

//! What each instruction does to memory, and whether that leaves the instances free to run in another order.

use std::collections::BTreeMap;

use super::hoisting::Hoister;
use super::shape::Segment;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::memory::alias::{is_function_local, underlying_object};
use crate::analysis::memory::tbaa;
use crate::analysis::recurrence::{Invariants, ScalarEvolution, Scope};
use crate::families::loops::model::Address;
use crate::families::loops::refusal::{Reason, Refusal};
use crate::ir::{Effects, Inst, InstId, Op, Type, Value};

/// The widest load or store that is described.
const MAX_BYTES: i128 = 4096;

bitflags::bitflags! {
    /// The values that calls may give `errno`.
    #[derive(Clone, Copy)]
    struct Errors: u8 {
        const DOMAIN = 1;
        const RANGE = 2;
    }
}

/// C functions, also with the suffix `f` or `l`, that write nothing but `errno`. An underflow may set it too.
const MATH: [(Errors, &[&str]); 4] = [
    (Errors::empty(), &["cbrt"]),
    (Errors::DOMAIN, &["acos", "acosh", "cos", "sqrt"]),
    (Errors::RANGE, &["asinh", "atan", "cosh", "erf", "erfc", "exp", "exp2", "expm1", "hypot", "sinh", "tanh"]),
    (Errors::all(), &["asin", "atan2", "atanh", "fmod", "log", "log10", "log1p", "log2", "pow", "sin", "tan"]),
];

#[derive(Default)]
pub struct Memory {
    pub addresses: BTreeMap<InstId, Address>,
    /// Why the instances must keep their order, if they must. There are then no addresses.
    pub ordered: Option<Refusal>,
    /// Whether an address rests on how an earlier loop ended.
    pub uses_exit_value: bool,
}

/// What one instruction does to memory.
enum Effect {
    Nothing,
    Moves(Address),
    SetsErrno(Errors),
    Unknown(Reason),
}

pub fn read(evolution: &mut ScalarEvolution<'_, &mut Hoister<'_>>, segments: &[Segment]) -> Memory {
    let analyses = evolution.region().analyses;
    let (function, mut memory) = (analyses.function, Memory::default());
    let (mut errors, mut last_math_call, mut errno_access) = (Errors::empty(), None, None);
    for &Segment { scope, ref blocks } in segments {
        for &id in blocks.iter().flat_map(|&block| &function[block].insts) {
            match effect(evolution, id, scope) {
                Effect::Nothing => {}
                Effect::Moves(address) => {
                    // An address that moves with every loop needs more than one `int` behind it.
                    let moves = |level: &usize| address.form.value.counters().any(|counter| counter == *level);
                    let is_array = scope.is_some() && evolution.region().loops().path(scope).iter().all(moves);
                    if !is_array && may_be_errno(analyses, &function[id]) {
                        errno_access = Some(id);
                    }
                    memory.uses_exit_value |= address.form.uses_exit_value;
                    memory.addresses.insert(id, address);
                }
                Effect::SetsErrno(own) => (errors, last_math_call) = (errors | own, Some(id)),
                Effect::Unknown(reason) => memory.ordered = Some(reason.at(id)),
            }
        }
    }
    let hoisted = evolution.invariants().firsts.keys().copied();
    let errno_access = errno_access.or(hoisted.filter(|&id| may_be_errno(analyses, &function[id])).min());
    let through_errno = match (errno_access, last_math_call) {
        (Some(access), _) if !errors.is_empty() => Some(Reason::AccessesErrno.at(access)),
        (_, Some(call)) if errors.is_all() => Some(Reason::OrderDecidesErrno.at(call)),
        _ => None,
    };
    memory.ordered = memory.ordered.or(through_errno);
    if memory.ordered.is_some() {
        memory.addresses.clear();
    }
    memory
}

fn effect(evolution: &mut ScalarEvolution<'_, impl Invariants>, id: InstId, scope: Scope) -> Effect {
    let analyses = evolution.region().analyses;
    let inst = &analyses.function[id];
    let effects = analyses.module.effects(analyses.function, inst);
    let location = match &effects {
        Effects::Accesses { locations, is_plain: true } if inst.as_call().is_none() => locations[0],
        _ if !effects.are_observable() => return Effect::Nothing,
        _ if inst.as_call().is_none() => return Effect::Unknown(Reason::VolatileOrAtomic),
        _ => return math_errors(analyses, inst).map_or(Effect::Unknown(Reason::UnknownCall), Effect::SetsErrno),
    };
    match (evolution.at(location.address, scope), location.length.and_then(Value::as_int)) {
        (Some(form), Some(bytes @ 1..=MAX_BYTES)) => {
            Effect::Moves(Address { form: form.unwrapped(64, true), bytes: bytes as i64, writes: location.writes })
        }
        _ => Effect::Unknown(Reason::AddressNotAffine),
    }
}

/// Whether `inst` is a load or store of what may be C's `errno`, a lone `int` that the library owns.
fn may_be_errno(analyses: &FunctionAnalyses<'_>, inst: &Inst) -> bool {
    let ty =
        if let Op::Store(_) = inst.op { analyses.module.type_of(analyses.function, inst.operands[0]) } else { inst.ty };
    let is_other = |address| match underlying_object(analyses.module, analyses.function, address) {
        Value::Global(id) => matches!(analyses.module[id].value_type, Type::Other(_)),
        object => is_function_local(analyses.function, object),
    };
    ty == Type::I32 && !tbaa::is_field(inst) && inst.address().is_some_and(|address| !is_other(address))
}

/// How a call may fail, if it is to one of [`MATH`].
fn math_errors(analyses: &FunctionAnalyses<'_>, inst: &Inst) -> Option<Errors> {
    let callee = &analyses.module[inst.direct_callee()?];
    let is_library = callee.is_declaration()
        && !callee.variadic
        && matches!(callee.result, Type::Float(_))
        && callee.params.iter().all(|&param| param == callee.result)
        && !["nobuiltin", "strictfp"].iter().any(|name| analyses.module.call_has(inst, name));
    let is_named = |name: &&str| matches!(callee.name.strip_prefix(name), Some("" | "f" | "l"));
    MATH.iter().find(|(_, names)| is_library && names.iter().any(is_named)).map(|&(errors, _)| errors)
}

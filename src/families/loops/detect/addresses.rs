//! What each instruction does to memory, and whether that leaves the instances free to run in another order.

use std::collections::BTreeMap;

use super::branches::Branches;
use super::hoisting::Evolution;
use super::instructions::manages_stack;
use super::pieces::{MAX_PIECES, Piece, Splitter};
use super::shape::Segment;
use super::{errno, scatter};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::{Premises, Recurrence};
use crate::families::loops::model::Scatter;
use crate::families::loops::refusal::{Reason, Refusal};
use crate::ir::{BlockId, Effects, Inst, InstId, Type, Value};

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

/// Where a load or a store goes.
pub struct Address {
    /// Each with a base. Their conditions include those of the block.
    pub pieces: Vec<Piece<Recurrence>>,
    /// Its form, if it has the same in all pieces.
    pub form: Option<Recurrence>,
    pub bytes: i64,
    /// A write under a condition counts as a write.
    pub writes: bool,
    /// It goes somewhere in those bytes, or with `is_unbounded` anywhere in the object.
    pub scatter: Option<Scatter>,
    pub is_unbounded: bool,
}

#[derive(Default)]
pub struct Memory {
    pub addresses: BTreeMap<InstId, Address>,
    /// Why the instances must keep their order, if they must. There are then no addresses.
    pub ordered: Option<Refusal>,
    pub premises: Premises,
}

/// What one instruction does to memory.
enum Effect {
    Nothing,
    Moves { pointer: Value, bytes: i64, writes: bool },
    SetsErrno(Errors),
    Unknown(Reason),
}

/// Without `is_nested`, only plainly affine addresses are worth describing.
pub fn read(evolution: &mut Evolution<'_>, segments: &[Segment], branches: &Branches, is_nested: bool) -> Memory {
    let analyses = evolution.region().analyses;
    let function = analyses.function;
    let ordered = |refusal| Memory { ordered: Some(refusal), ..Memory::default() };
    let (mut errors, mut last_math_call, mut moves) = (Errors::empty(), None, Vec::new());
    for (segment, &block) in
        segments.iter().flat_map(|segment| segment.blocks.iter().map(move |block| (segment, block)))
    {
        for &id in &function[block].insts {
            match effect(analyses, &function[id]) {
                Effect::Nothing => {}
                Effect::Moves { pointer, bytes, writes } => moves.push((segment, block, id, pointer, bytes, writes)),
                Effect::SetsErrno(own) => (errors, last_math_call) = (errors | own, Some(id)),
                Effect::Unknown(reason) => return ordered(reason.at(id)),
            }
        }
    }

    let (mut memory, mut errno_access) = (Memory::default(), None);
    for (segment, block, id, pointer, bytes, writes) in moves {
        if !is_nested && evolution.at(pointer, segment.scope).is_none() {
            return ordered(Reason::AddressNotAffine.at(id));
        }
        let blank = Address { pieces: Vec::new(), form: None, bytes, writes, scatter: None, is_unbounded: false };
        let Some(address) = describe(evolution, segment, block, branches, pointer, blank, &mut memory.premises) else {
            return ordered(Reason::AddressNotAffine.at(id));
        };
        if !errors.is_empty() && errno::may_access(analyses, &function[id], bytes) {
            match errno::spans_more(evolution.region(), segment, block, &address) {
                Some(premises) => memory.premises.absorb(premises, &segment.conditions()),
                None => errno_access = Some(id),
            }
        }
        memory.addresses.insert(id, address);
    }
    match (errno_access, last_math_call) {
        (Some(access), _) if !errors.is_empty() => ordered(Reason::AccessesErrno.at(access)),
        (_, Some(call)) if errors.is_all() => ordered(Reason::OrderDecidesErrno.at(call)),
        _ => memory,
    }
}

fn effect(analyses: &FunctionAnalyses<'_>, inst: &Inst) -> Effect {
    let effects = analyses.module.effects(analyses.function, inst);
    let location = match &effects {
        Effects::Accesses { locations, is_plain: true } if inst.as_call().is_none() => locations[0],
        _ if !effects.are_observable() || manages_stack(analyses.module, inst) => return Effect::Nothing,
        _ if inst.as_call().is_none() => return Effect::Unknown(Reason::VolatileOrAtomic),
        _ => return math_errors(analyses, inst).map_or(Effect::Unknown(Reason::UnknownCall), Effect::SetsErrno),
    };
    match location.length.and_then(Value::as_int) {
        Some(bytes @ 1..=MAX_BYTES) => {
            Effect::Moves { pointer: location.address, bytes: bytes as i64, writes: location.writes }
        }
        _ => Effect::Unknown(Reason::AddressNotAffine),
    }
}

/// Fills in `address` for a `pointer` that is used in `block`, and adds what that rests on to `premises`.
fn describe(
    evolution: &mut Evolution<'_>,
    segment: &Segment,
    block: BlockId,
    branches: &Branches,
    pointer: Value,
    mut address: Address,
    premises: &mut Premises,
) -> Option<Address> {
    let (scope, around, reach) = (segment.scope, segment.conditions(), &branches.blocks[&block]);
    let bits = evolution.address_bits(pointer)?;
    let mut splitter = Splitter::new(evolution, &branches.edges, scope, &around);
    let forms = match splitter.values(pointer).filter(|forms| forms.len() * reach.pieces.len() <= 2 * MAX_PIECES) {
        Some(forms) => {
            for way in &reach.pieces {
                premises.absorb(splitter.premises.clone(), &[&around[..], way].concat());
            }
            forms
        }
        None => {
            let bounded = scatter::bounded(evolution, pointer, scope);
            address.is_unbounded = bounded.is_none();
            let (least, width) = bounded.unwrap_or_else(|| (scatter::object(evolution, pointer, scope), 0));
            address.bytes += width;
            address.scatter = Some(Scatter { pointer, levels: scatter::levels(evolution, pointer, scope) });
            vec![Piece::whole(least)]
        }
    };
    if address.scatter.is_none() {
        address.form = evolution.at(pointer, scope).map(|form| form.unwrapped(bits, true));
    }
    let splitter = Splitter::new(evolution, &branches.edges, scope, &around);
    for (way, form) in reach.pieces.iter().flat_map(|way| forms.iter().map(move |form| (way, form))) {
        let Some(conditions) = splitter.meet(way, &form.conditions) else { continue };
        let (value, mut own) = (form.value.clone().unwrapped(bits, true), Premises::default());
        own.rely_on(&value, scope, false);
        premises.absorb(own, &[&around[..], &conditions].concat());
        address.pieces.push(Piece { conditions, value });
    }
    Some(address)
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

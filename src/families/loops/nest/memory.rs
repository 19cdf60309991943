//! What each statement does to memory, and which base pointers may overlap.

use std::collections::BTreeMap;

use super::closed::Reader;
use super::subscripts::Grid;
use super::{Access, Array, Facts, Nest, Refusal};
use crate::analysis::memory::alias::{Alias, alias, is_function_local, underlying_object};
use crate::analysis::memory::tbaa;
use crate::ir::{Inst, Intrinsic, Op, Type, Value};

/// The run-time test grows with the square of this.
const MAX_ARRAYS: usize = 16;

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

pub fn read(reader: &mut Reader<'_>) {
    let facts = reader.facts;
    let (mut ordered, mut errors, mut sees_errno) = (None, Errors::empty(), false);
    for index in 0..reader.nest.statements.len() {
        let (scope, blocks) = (reader.nest.statements[index].scope, reader.nest.statements[index].blocks.clone());
        for &id in blocks.iter().flat_map(|&block| &facts.function[block].insts) {
            let inst = &facts.function[id];
            let writes = match inst.op {
                Op::Load(access) | Op::Store(access) if access.is_plain() => matches!(inst.op, Op::Store(_)),
                Op::Call(_) if has_effects(facts, inst) => {
                    match math_errors(facts, inst) {
                        Some(own) => errors |= own,
                        None => ordered = Some("it calls a function that may have any effect"),
                    }
                    continue;
                }
                Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) | Op::Fence { .. } => {
                    ordered = Some("it has a volatile or atomic operation");
                    continue;
                }
                _ => continue,
            };
            let ty = if writes { facts.module.type_of(facts.function, inst.operands[0]) } else { inst.ty };
            let bytes = facts.module.size_of(ty).filter(|bytes| (1..=4096).contains(bytes));
            let Some((address, bytes)) = inst.address().and_then(|address| reader.closed(address, scope)).zip(bytes)
            else {
                ordered = Some("an address is not an affine function of the counters");
                continue;
            };
            // An address that moves with every loop needs more than one `int` behind it.
            let moves = |level: &usize| address.value.counters().any(|counter| counter == *level);
            let is_array = scope.is_some() && reader.nest.path(scope).iter().all(moves);
            sees_errno |= !is_array && may_be_errno(facts, inst, ty);
            let access = Access { address: address.unwrapped(64, true), bytes: bytes as i64, writes };
            reader.nest.statements[index].accesses.insert(id, access);
        }
    }
    let mut hoisted = reader.nest.hoisted.keys().map(|&id| &facts.function[id]);
    sees_errno |= hoisted.any(|inst| may_be_errno(facts, inst, inst.ty));
    if sees_errno && !errors.is_empty() {
        ordered = ordered.or(Some("it may access the `errno` that its calls set"));
    } else if errors.is_all() {
        ordered = ordered.or(Some("its last math call to fail decides `errno`, unless built with `-fno-math-errno`"));
    }
    if let Some(reason) = ordered {
        keep_order(&mut reader.nest, reason);
    }
}

/// Sorts the accesses into arrays.
pub fn group(reader: &mut Reader<'_>) -> Result<(), Refusal> {
    match arrays(reader.facts, &reader.nest) {
        Ok(arrays) => {
            for &(statement, id) in arrays.iter().flat_map(|array| &array.sites) {
                let statement = &reader.nest.statements[statement];
                reader.rely_on(&statement.accesses[&id].address.clone(), statement.scope, false);
            }
            reader.nest.arrays = arrays;
        }
        Err(reason) if reader.has_hoisted_loads() => return Err(reason),
        Err(reason) => keep_order(&mut reader.nest, reason),
    }
    Ok(())
}

fn keep_order(nest: &mut Nest, reason: Refusal) {
    nest.statements.iter_mut().for_each(|statement| statement.accesses.clear());
    nest.ordered = Some(reason);
}

/// Whether an instruction only tells the optimizer something, so that a copy can do without it.
pub fn is_marker(facts: &Facts<'_>, inst: &Inst) -> bool {
    facts.module.intrinsic(inst).is_some_and(Intrinsic::is_marker)
}

/// Whether an instruction must run even if nothing uses its value.
pub fn has_effects(facts: &Facts<'_>, inst: &Inst) -> bool {
    facts.module.effects(facts.function, inst).are_observable()
}

/// Whether `inst` is a load or store of a `ty` that may be C's `errno`, a lone `int` that the library owns.
fn may_be_errno(facts: &Facts<'_>, inst: &Inst, ty: Type) -> bool {
    let is_other = |address| match underlying_object(facts.module, facts.function, address) {
        Value::Global(id) => matches!(facts.module[id].value_type, Type::Other(_)),
        object => is_function_local(facts.function, object),
    };
    ty == Type::I32 && !tbaa::is_field(inst) && inst.address().is_some_and(|address| !is_other(address))
}

/// How a call may fail, if it is to one of [`MATH`].
fn math_errors(facts: &Facts<'_>, inst: &Inst) -> Option<Errors> {
    let callee = &facts.module[inst.direct_callee()?];
    let is_library = callee.is_declaration()
        && !callee.variadic
        && matches!(callee.result, Type::Float(_))
        && callee.params.iter().all(|&param| param == callee.result)
        && !["nobuiltin", "strictfp"].iter().any(|name| facts.module.call_has(inst, name));
    let is_named = |name: &&str| matches!(callee.name.strip_prefix(name), Some("" | "f" | "l"));
    MATH.iter().find(|(_, names)| is_library && names.iter().any(is_named)).map(|&(errors, _)| errors)
}

fn arrays(facts: &Facts<'_>, nest: &Nest) -> Result<Vec<Array>, Refusal> {
    let mut by_base: BTreeMap<Value, Vec<_>> = BTreeMap::new();
    for (index, statement) in nest.statements.iter().enumerate() {
        for (&id, access) in &statement.accesses {
            by_base.entry(access.address.base.ok_or("an address has no base")?).or_default().push((index, id));
        }
    }
    if by_base.len() > MAX_ARRAYS {
        return Err("it touches too many arrays");
    }
    let mut arrays: Vec<Array> = Vec::new();
    for (base, sites) in by_base {
        let access = |&(statement, id): &(usize, _)| &nest.statements[statement].accesses[&id];
        let is_written = |sites: &[_]| sites.iter().any(|site| access(site).writes);
        let references: Vec<_> = sites.iter().map(|site| (&access(site).address.value, access(site).bytes)).collect();
        let grid = Grid::recover(nest, &references).ok_or("an address does not split into affine subscripts")?;
        let may_clash = |other: &Array| {
            (is_written(&sites) || is_written(&other.sites))
                && alias(facts.module, facts.function, base, other.base) == Alias::May
        };
        let rivals: Vec<_> = (0..arrays.len()).filter(|&other| may_clash(&arrays[other])).collect();
        let ty = |value| facts.module.type_of(facts.function, value);
        if rivals.iter().any(|&other| ty(arrays[other].base) != ty(base)) {
            return Err("pointers into different address spaces may overlap");
        }
        arrays.push(Array { base, grid, sites, rivals });
    }
    Ok(arrays)
}

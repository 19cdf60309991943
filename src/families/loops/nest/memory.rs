//! What each statement does to memory, and which base pointers may overlap.

use std::collections::BTreeMap;

use super::closed::Reader;
use super::subscripts::Grid;
use super::{Access, Array, Facts, Nest, Refusal};
use crate::ir::{GlobalKind, Inst, Op, Opcode, Type, Value};

/// The run-time test grows with the square of this.
const MAX_ARRAYS: usize = 16;
/// C functions, also with the suffix `f` or `l`, that write nothing but `errno`.
const MATH: &[&str] = &[
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "erf", "erfc", "exp", "exp2",
    "expm1", "fmod", "hypot", "log", "log10", "log1p", "log2", "pow", "sin", "sinh", "sqrt", "tan", "tanh",
];

pub fn read(reader: &mut Reader<'_>) {
    let facts = reader.facts;
    let (mut ordered, mut sets_errno, mut may_be_errno) = (None, false, false);
    for index in 0..reader.nest.statements.len() {
        let (scope, blocks) = (reader.nest.statements[index].scope, reader.nest.statements[index].blocks.clone());
        for &id in blocks.iter().flat_map(|&block| &facts.function[block].insts) {
            let inst = &facts.function[id];
            reader.nest.statements[index].has_effects |= has_effects(facts, inst);
            let writes = match inst.op {
                Op::Load(access) | Op::Store(access) if access.is_plain() => matches!(inst.op, Op::Store(_)),
                Op::Call(_) if has_effects(facts, inst) && !is_math(facts, inst) => {
                    ordered = Some("it calls a function that may have any effect");
                    continue;
                }
                Op::Call(_) => {
                    sets_errno |= has_effects(facts, inst);
                    continue;
                }
                Op::Load(_) | Op::Store(_) | Op::AtomicRmw(_) | Op::CmpXchg(_) | Op::Fence { .. } => {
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
            may_be_errno |= ty == Type::I32
                && !reader.nest.path(scope).iter().all(moves)
                && !address.base.is_some_and(|base| is_private(facts, object(facts, base)) || is_array(facts, base));
            let access = Access { address: address.unwrapped(64, true), bytes: bytes as i64, writes };
            reader.nest.statements[index].accesses.insert(id, access);
        }
    }
    let ordered = ordered.or((sets_errno && may_be_errno).then_some("it may access the `errno` that its calls set"));
    match ordered.map_or_else(|| arrays(facts, &reader.nest), Err) {
        Ok(arrays) => {
            for &(statement, id) in arrays.iter().flat_map(|array| &array.sites) {
                let statement = &reader.nest.statements[statement];
                reader.rely_on(&statement.accesses[&id].address.clone(), statement.scope, false);
            }
            reader.nest.arrays = arrays;
        }
        Err(reason) => {
            reader.nest.statements.iter_mut().for_each(|statement| statement.accesses.clear());
            reader.nest.ordered = Some(reason);
        }
    }
}

/// Whether an instruction must run even if nothing uses its value.
pub fn has_effects(facts: &Facts<'_>, inst: &Inst) -> bool {
    match inst.op {
        Op::Load(access) => !access.is_plain(),
        Op::Store(_) | Op::AtomicRmw(_) | Op::CmpXchg(_) | Op::Fence { .. } => true,
        Op::Call(_) => {
            !(facts.module.call_memory(inst).is_some_and(|memory| memory.is_none())
                && ["nounwind", "willreturn"].iter().all(|name| facts.module.call_has(inst, name)))
        }
        _ => false,
    }
}

fn is_math(facts: &Facts<'_>, inst: &Inst) -> bool {
    let Some(callee) = inst.direct_callee().map(|id| &facts.module[id]) else { return false };
    let name = callee.name.as_str();
    callee.is_declaration()
        && !callee.variadic
        && matches!(callee.result, Type::Float(_))
        && callee.params.iter().all(|&param| param == callee.result)
        && (MATH.contains(&name) || name.strip_suffix(['f', 'l']).is_some_and(|name| MATH.contains(&name)))
        && !["nobuiltin", "strictfp"].iter().any(|name| facts.module.call_has(inst, name))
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
        let may_clash =
            |other: &Array| (is_written(&sites) || is_written(&other.sites)) && !are_apart(facts, base, other.base);
        let rivals: Vec<_> = (0..arrays.len()).filter(|&other| may_clash(&arrays[other])).collect();
        let ty = |value| facts.module.type_of(facts.function, value);
        if rivals.iter().any(|&other| ty(arrays[other].base) != ty(base)) {
            return Err("pointers into different address spaces may overlap");
        }
        arrays.push(Array { base, grid, sites, rivals });
    }
    Ok(arrays)
}

/// Whether two pointers are known to lead to different memory.
fn are_apart(facts: &Facts<'_>, a: Value, b: Value) -> bool {
    let is_named = |value| {
        is_private(facts, value) || matches!(value, Value::Global(id) if facts.module[id].kind == GlobalKind::Variable)
    };
    let (a, b) = (object(facts, a), object(facts, b));
    let hidden_from = |private, other| is_private(facts, private) && matches!(other, Value::Arg(_));
    a != b && (is_named(a) && is_named(b) || hidden_from(a, b) || hidden_from(b, a))
}

/// What a pointer is an offset from.
fn object(facts: &Facts<'_>, pointer: Value) -> Value {
    const MAX_STEPS: usize = 8;
    let step = |&pointer: &Value| {
        facts.function.definition(pointer).filter(|inst| inst.opcode() == Some(Opcode::Gep)).map(|gep| gep.operands[0])
    };
    std::iter::successors(Some(pointer), step).take(MAX_STEPS).last().unwrap_or(pointer)
}

fn is_private(facts: &Facts<'_>, object: Value) -> bool {
    match object {
        Value::Arg(index) => facts.function.attributes.param(index as usize).has("noalias"),
        _ => facts.function.definition(object).is_some_and(|inst| matches!(inst.op, Op::Alloca { .. })),
    }
}

/// Whether a pointer leads into a global that is more than a single number.
fn is_array(facts: &Facts<'_>, pointer: Value) -> bool {
    matches!(object(facts, pointer), Value::Global(id) if matches!(facts.module[id].value_type, Type::Other(_)))
}

//! What is known about pointers without a run-time test.

use std::sync::Arc;

use super::Facts;
use crate::ir::{ConstantKind, GlobalKind, Inst, Linkage, MetadataNode, Op, Opcode, Type, Value};

/// The longest chain of offsets or of types that is followed.
const MAX_STEPS: usize = 8;

/// Whether two pointers are known to lead to different memory.
pub fn are_apart(facts: &Facts<'_>, a: Value, b: Value) -> bool {
    let is_named = |value| {
        is_private(facts, value) || matches!(value, Value::Global(id) if facts.module[id].kind == GlobalKind::Variable)
    };
    let (a, b) = (object(facts, a), object(facts, b));
    let hidden_from = |private, other| is_private(facts, private) && matches!(other, Value::Arg(_));
    a != b && (is_named(a) && is_named(b) || hidden_from(a, b) || hidden_from(b, a))
}

/// The operands of a `getelementptr`, be it an instruction or a constant.
fn gep<'f>(facts: &Facts<'f>, pointer: Value) -> Option<&'f [Value]> {
    match pointer {
        Value::Inst(id) if facts.function[id].opcode() == Some(Opcode::Gep) => Some(&facts.function[id].operands),
        Value::Const(id) => match &facts.module[id].kind {
            ConstantKind::Expr(Opcode::Gep, _, operands) => Some(operands),
            _ => None,
        },
        _ => None,
    }
}

/// What a pointer is an offset from.
fn object(facts: &Facts<'_>, pointer: Value) -> Value {
    let step = |&pointer: &Value| gep(facts, pointer).map(|operands| operands[0]);
    std::iter::successors(Some(pointer), step).take(MAX_STEPS).last().unwrap_or(pointer)
}

fn is_private(facts: &Facts<'_>, object: Value) -> bool {
    match object {
        Value::Arg(index) => facts.function.attributes.param(index as usize).has("noalias"),
        _ => facts.function.definition(object).is_some_and(|inst| matches!(inst.op, Op::Alloca { .. })),
    }
}

/// Whether `inst` is a load or store of a `ty` that may be C's `errno`, a lone `int` that the library owns.
pub fn may_be_errno(facts: &Facts<'_>, inst: &Inst, ty: Type) -> bool {
    let is_field = inst.metadata.get("tbaa").is_some_and(|tag| tag.node(0) != tag.node(1));
    let is_other = |object| match object {
        Value::Global(id) => matches!(facts.module[id].value_type, Type::Other(_)),
        _ => is_private(facts, object),
    };
    ty == Type::I32 && !is_field && inst.address().is_some_and(|address| !is_other(object(facts, address)))
}

/// Whether a `ty` can be loaded from `pointer` anywhere in the function.
pub fn is_dereferenceable(facts: &Facts<'_>, pointer: Value, ty: Type) -> bool {
    let step = |&(pointer, offset): &(Value, i128)| {
        let operands = gep(facts, pointer)?;
        let add = |sum: i128, step: &[Value]| sum.checked_add(step[0].as_int()?.checked_mul(step[1].as_int()?)?);
        Some((operands[0], operands[1..].chunks(2).try_fold(offset, add)?))
    };
    let size = |object| match object {
        Value::Arg(index) => facts.function.attributes.param(index as usize).number("dereferenceable"),
        Value::Global(id) => Some(&facts.module[id])
            .filter(|global| global.kind == GlobalKind::Variable && global.linkage != Linkage::ExternWeak)
            .and_then(|global| facts.module.size_of(global.value_type)),
        _ => match facts.function.definition(object)? {
            inst if inst.operands.first()?.as_int() != Some(1) => None,
            inst => {
                if let Op::Alloca { size, .. } = inst.op {
                    size
                } else {
                    None
                }
            }
        },
    };
    std::iter::successors(Some((pointer, 0)), step).take(MAX_STEPS).any(|(object, offset)| {
        let room = size(object).zip(facts.module.size_of(ty)).and_then(|(size, bytes)| size.checked_sub(bytes));
        room.is_some_and(|room| (0..=room.into()).contains(&offset))
    })
}

/// Whether the language's type rules keep two accesses apart, given their `!tbaa` tags.
pub fn differ_in_type(a: &Arc<MetadataNode>, b: &Arc<MetadataNode>) -> bool {
    // From the accessed type up to the root, which has nothing but a name.
    fn lineage(tag: &MetadataNode) -> Option<Vec<&Arc<MetadataNode>>> {
        let types: Vec<_> = std::iter::successors(tag.node(1), |ty| ty.node(1)).take(MAX_STEPS).collect();
        (types.iter().all(|ty| ty.string(0).is_some()) && types.last()?.operands.len() == 1).then_some(types)
    }
    lineage(a).zip(lineage(b)).is_some_and(|(a, b)| a.last() == b.last() && !a.contains(&b[0]) && !b.contains(&a[0]))
}

//! What a few steps back from a pointer tell of it. For what needs the whole module, see [`points_to`](super::points_to).

use crate::analysis::cache::FunctionAnalyses;
use crate::ir::{BlockId, Function, GlobalKind, InstId, Linkage, Module, Op, Value};

/// The longest chain of offsets that is followed.
const MAX_STEPS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alias {
    /// No byte is reached through both pointers, at any offsets, if either is used to write it.
    No,
    May,
}

pub fn alias(module: &Module, function: &Function, a: Value, b: Value) -> Alias {
    let (a, b) = (underlying_object(module, function, a), underlying_object(module, function, b));
    let is_variable = |object| matches!(object, Value::Global(id) if module[id].kind == GlobalKind::Variable);
    let is_identified = |object| is_function_local(function, object) || is_variable(object);
    let is_hidden_from = |local, other| is_function_local(function, local) && matches!(other, Value::Arg(_));
    if a != b && (is_identified(a) && is_identified(b) || is_hidden_from(a, b) || is_hidden_from(b, a)) {
        Alias::No
    } else {
        Alias::May
    }
}

/// What a pointer is an offset from. At the end of a long chain, that may be an offset still.
pub fn underlying_object(module: &Module, function: &Function, pointer: Value) -> Value {
    let base = |&pointer: &Value| Some(module.gep(function, pointer)?.base);
    std::iter::successors(Some(pointer), base).take(MAX_STEPS).last().unwrap_or(pointer)
}

/// Whether an object is a stack slot or a `noalias` parameter, which no other parameter leads to.
pub fn is_function_local(function: &Function, object: Value) -> bool {
    match object {
        Value::Arg(index) => function.attributes.param(index as usize).has("noalias"),
        _ => function.definition(object).is_some_and(|inst| matches!(inst.op, Op::Alloca { .. })),
    }
}

/// Whether `bytes` can be loaded from `pointer` anywhere in the function.
pub fn is_dereferenceable(module: &Module, function: &Function, pointer: Value, bytes: u64) -> bool {
    let step_back = |&(pointer, offset): &(Value, i128)| {
        let gep = module.gep(function, pointer)?;
        Some((gep.base, offset.checked_add(gep.constant_offset()?)?))
    };
    std::iter::successors(Some((pointer, 0)), step_back).take(MAX_STEPS).any(|(object, offset)| {
        let room = dereferenceable_bytes(module, function, object).and_then(|size| size.checked_sub(bytes));
        room.is_some_and(|room| (0..=room.into()).contains(&offset))
    })
}

/// Whether `bytes` at `pointer` have been loaded on every way to `block`, and are still there. That is known of a
/// `noalias` parameter that the function only ever loads from, as Fortran's extents are.
pub fn is_loaded_before(analyses: &FunctionAnalyses<'_>, pointer: Value, bytes: u64, block: BlockId) -> bool {
    let FunctionAnalyses { module, function, .. } = *analyses;
    let mut users = analyses.uses().of(pointer).iter().map(|used| used.user);
    let is_earlier = |load: InstId| {
        let place = analyses.uses().position(load);
        place.is_some_and(|(own, _)| own != block && analyses.dominators().dominates(own, block))
            && module.size_of(function[load].ty) >= Some(bytes)
    };
    matches!(pointer, Value::Arg(_))
        && is_function_local(function, pointer)
        && users.clone().all(|user| matches!(function[user].op, Op::Load(_)))
        && users.any(is_earlier)
}

fn dereferenceable_bytes(module: &Module, function: &Function, object: Value) -> Option<u64> {
    match object {
        Value::Arg(index) => function.attributes.param(index as usize).number("dereferenceable"),
        Value::Global(id) if module[id].kind == GlobalKind::Variable && module[id].linkage != Linkage::ExternWeak => {
            module.size_of(module[id].value_type)
        }
        Value::Inst(id) => match function[id].op {
            Op::Alloca { size, .. } if function[id].operands[0].as_int() == Some(1) => size,
            _ => None,
        },
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm;

    /// `@f`, and the address of each of its loads.
    fn with_addresses(addresses: &[&str], check: impl FnOnce(&Module, &Function, &[Value])) {
        let loads: String = addresses.iter().map(|address| format!("load i8, ptr {address}\n")).collect();
        let text = format!(
            "@g = global [4 x i32] zeroinitializer
            @h = global i32 0
            @weak = extern_weak global i32
            @other_name = alias i32, ptr @h
            define void @f(ptr noalias %own, ptr dereferenceable(8) %p, ptr %q, i64 %i) {{
                %slot = alloca i64
                %slots = alloca i64, i64 %i
                %moved = getelementptr i32, ptr %slot, i64 %i
                %upper = getelementptr i32, ptr %slot, i64 1
                %below = getelementptr i8, ptr %p, i64 -1
                %cast = inttoptr i64 %i to ptr
                {loads} ret void
            }}"
        );
        let context = inkwell::context::Context::create();
        let module = llvm::Snapshot::take(&llvm::read(&context, "", text.as_bytes()).unwrap().module).module();
        let (_, function) = module.definitions().next().unwrap();
        check(&module, function, &Vec::from_iter(function.instructions().filter_map(|(_, inst)| inst.address())));
    }

    #[test]
    fn only_distinct_identified_objects_are_apart() {
        let inside = "getelementptr (i8, ptr @g, i64 12)";
        let apart = [["@h", inside], ["%moved", "%q"], ["%own", "%p"], ["%own", "@g"], ["%slot", "%slots"]];
        let unknown = [
            ["@g", inside],
            ["%p", "%q"],
            ["%p", "@g"],
            ["@h", "@other_name"],
            ["%slot", "%cast"],
            ["%moved", "%upper"],
        ];
        for (pairs, expected) in [(&apart[..], Alias::No), (&unknown[..], Alias::May)] {
            with_addresses(pairs.as_flattened(), |module, function, values| {
                for (pair, names) in values.chunks(2).zip(pairs) {
                    assert_eq!(alias(module, function, pair[0], pair[1]), expected, "{names:?}");
                    assert_eq!(alias(module, function, pair[1], pair[0]), expected, "{names:?}");
                }
            });
        }
    }

    #[test]
    fn a_load_must_lie_wholly_inside_its_object() {
        let names = ["%p", "%upper", "getelementptr (i8, ptr @g, i64 12)", "%q", "%below", "%moved", "%slots", "@weak"];
        with_addresses(&names, |module, function, values| {
            let most = |&pointer: &Value| (1..=16).rfind(|&bytes| is_dereferenceable(module, function, pointer, bytes));
            assert_eq!(
                Vec::from_iter(values.iter().map(most)),
                [Some(8), Some(4), Some(4), None, None, None, None, None]
            );
        });
    }
}

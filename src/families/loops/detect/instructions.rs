//! What detection asks of single instructions.

use crate::analysis::cache::FunctionAnalyses;
use crate::ir::{Inst, InstId, Intrinsic, Module, Op, Type, Value};

/// Whether an instruction only tells the optimizer something, so that a copy can do without it.
pub fn is_marker(module: &Module, inst: &Inst) -> bool {
    module.intrinsic(inst).is_some_and(Intrinsic::is_marker)
}

/// Whether an instruction must run even if nothing uses its value.
pub fn has_effects(analyses: &FunctionAnalyses<'_>, id: InstId) -> bool {
    let inst = &analyses.function[id];
    !manages_stack(analyses.module, inst) && analyses.module.effects(analyses.function, inst).are_observable()
}

/// A nest has such an instruction only for its [local arrays](super::locals), which a copy keeps elsewhere.
pub fn manages_stack(module: &Module, inst: &Inst) -> bool {
    matches!(inst.op, Op::Alloca { .. })
        || matches!(module.intrinsic(inst), Some(Intrinsic::StackSave | Intrinsic::StackRestore))
}

/// A key that is greater for a reachable instruction than for those that dominate it.
pub fn program_order(analyses: &FunctionAnalyses<'_>, id: InstId) -> Option<(u32, usize)> {
    let (block, index) = analyses.uses().position(id)?;
    Some((analyses.cfg().rank(block)?, index))
}

pub fn can_copy(module: &Module, inst: &Inst) -> bool {
    let is_token = matches!(inst.ty, Type::Other(_)) && module.size_of(inst.ty).is_none();
    !is_token
        && match &inst.op {
            Op::Call(_) if is_marker(module, inst) => true,
            Op::Call(call) => {
                inst.blocks.is_empty()
                    && call.bundles.is_empty()
                    && !["convergent", "noduplicate", "returns_twice"].iter().any(|name| module.call_has(inst, name))
                    && module.callee_name(inst).is_none_or(|name| !is_tied_to_function(name))
                    // Inline assembly may define a label.
                    && !matches!(inst.callee(), Some(Value::Const(_)))
            }
            op
            @ (Op::Other(_) | Op::InsertValue(_) | Op::ExtractElement | Op::InsertElement | Op::ShuffleVector(_)) => {
                op.rearranges()
            }
            Op::Alloca { .. } | Op::Ret | Op::Unreachable => false,
            _ => true,
        }
}

/// Whether a callee is an intrinsic that means something else in another function, where a copy may end up.
fn is_tied_to_function(callee: &str) -> bool {
    const FAMILIES: &str = "addressofreturnaddress call.preallocated coro eh experimental.patchpoint \
        experimental.stackmap frameaddress gcroot get.dynamic.area.offset instrprof localaddress localescape \
        localrecover pseudoprobe read_register read_volatile_register returnaddress seh sponentry stackaddress \
        stackprotector stackrestore stacksave swift.async va_start write_register";
    let is_of =
        |name: &str, family| name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    callee.strip_prefix("llvm.").is_some_and(|name| FAMILIES.split(' ').any(|family| is_of(name, family)))
}

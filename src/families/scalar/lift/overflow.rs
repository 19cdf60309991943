//! The intrinsics with overflow, which give a value and a flag together.
//!
//! The call stays in the skeleton. Each `extractvalue` from it is lifted as a pinned operation on the call's operands: the
//! plain operation for the value, and [`Opcode::Overflow`] for the flag. A call that loses its last user is erased.

use rustc_hash::FxHashMap;

use crate::ir::{Checked, Function, Inst, InstId, Module, Op, Opcode, Value};

/// What an `extractvalue` computes, and the call that it reads.
pub fn read(module: &Module, function: &Function, inst: &Inst) -> Option<(Opcode, InstId)> {
    let Op::ExtractValue(index) = inst.op else { return None };
    let id = inst.operands[0].as_inst()?;
    function[id].as_call().filter(|call| call.bundles.is_empty() && function[id].blocks.is_empty())?;
    let name = module.callee_name(&function[id])?.strip_prefix("llvm.")?;
    let checked = Checked::ALL.into_iter().find(|checked| name.starts_with(checked.name()))?;
    Some((if index == 0 { checked.plain().0 } else { Opcode::Overflow(checked) }, id))
}

/// Erases those of `calls` that nothing uses, and the pure instructions that only they used.
pub fn erase_unused(function: &mut Function, calls: &FxHashMap<InstId, bool>) {
    let mut uses: FxHashMap<InstId, usize> = FxHashMap::default();
    let operands = |inst: &Inst| Vec::from_iter(inst.operands.iter().copied().filter_map(Value::as_inst));
    for operand in function.instructions().flat_map(|(_, inst)| operands(inst)) {
        *uses.entry(operand).or_default() += 1;
    }
    let mut pending = Vec::from_iter(calls.keys().copied().filter(|call| !uses.contains_key(call)));
    while let Some(id) = pending.pop() {
        uses.insert(id, 0);
        for operand in operands(&function[id]) {
            let left = uses.entry(operand).and_modify(|count| *count -= 1).or_default();
            let computes =
                matches!(function[operand].op, Op::Pure(_) | Op::ExtractValue(_)) || calls.contains_key(&operand);
            if *left == 0 && computes {
                pending.push(operand);
            } else if *left == 0 {
                uses.remove(&operand);
            }
        }
    }
    for block in function.layout.clone() {
        function[block].insts.retain(|id| uses.get(id) != Some(&0));
    }
}

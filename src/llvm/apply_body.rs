//! Making a function's blocks and instructions match an edited snapshot.

use std::ptr::null_mut;

use index_vec::{IndexVec, index_vec};
use inkwell::llvm_sys::LLVMTailCallKind;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::*;
use rustc_hash::FxHashMap;

use super::apply::{Writer, c_string};
use super::snapshot_body::flag_argument;
use super::{contents, shim, value_operands};
use crate::analysis::control::cfg::reverse_postorder;
use crate::error::Error;
use crate::ir::*;

/// The LLVM objects of one function.
pub(super) struct Body {
    function: LLVMValueRef,
    /// The instructions as they were, by the ids that the snapshot gave them.
    old: IndexVec<InstId, LLVMValueRef>,
    pub blocks: IndexVec<BlockId, LLVMBasicBlockRef>,
    /// What each instruction of the edited function became; null until then, and if erased.
    values: IndexVec<InstId, LLVMValueRef>,
}

/// Whether `template` becomes `inst` by setting operands, successors, flags, alignment and annotations.
fn can_become(template: &Inst, inst: &Inst) -> bool {
    let same_counts = template.operands.len() == inst.operands.len() && template.blocks.len() == inst.blocks.len();
    let same_operation = match (&template.op, &inst.op) {
        (Op::Phi, Op::Phi) => return template.ty == inst.ty,
        (Op::Call(old), Op::Call(new)) => old.bundles == new.bundles,
        (Op::Alloca { size: old, .. }, Op::Alloca { size: new, .. }) => old == new,
        (Op::Pure(Opcode::Gep), Op::Pure(Opcode::Gep)) => {
            // A literal index may stand for a struct field, which is not an operand to set.
            let steps = template.operands[1..].iter().zip(&inst.operands[1..]);
            steps.into_iter().all(|(old, new)| old == new || old.as_literal().is_none())
        }
        (old, new) => {
            let mut realigned = old.clone();
            if let (Some(old), Some(new)) = (realigned.access_mut(), new.access()) {
                old.align = new.align;
            }
            realigned == *new
        }
    };
    template.ty == inst.ty && same_counts && same_operation
}

impl Writer<'_, '_> {
    pub fn update_body(&mut self, function: LLVMValueRef, before: &Function, after: &Function) -> Result<(), Error> {
        if after.is_declaration() {
            return Ok(());
        }
        // SAFETY: `function` is alive, and still as the snapshot saw it or its original.
        let (blocks, old) = unsafe { contents(function) };
        let mut body = Body {
            function,
            old: old.into(),
            blocks: blocks.into(),
            values: index_vec![null_mut(); after.insts.len()],
        };
        self.arrange_blocks(&mut body, before, after);

        // In this order an operand exists before its user, unless that is a phi or unreachable.
        let mut order = reverse_postorder(after);
        let mut reached = index_vec![false; after.blocks.len()];
        for &block in &order {
            reached[block] = true;
        }
        order.extend(after.layout.iter().filter(|&&block| !reached[block]));
        let mut templated = Vec::new();
        for block in order {
            self.fill_block(&mut body, before, after, block, &mut templated)?;
        }
        // Only now may the originals change: until here they served as templates.
        for (id, template) in templated {
            self.adjust(&body, body.values[id], template, &after[id])?;
        }
        self.erase_the_rest(&body, before, after);
        let handles =
            |region: &Outlined| (region.blocks.iter().map(|&block| body.blocks[block]).collect(), region.purpose);
        self.outlined.extend(after.outlined.iter().map(handles));
        Ok(())
    }

    fn arrange_blocks(&self, body: &mut Body, before: &Function, after: &Function) {
        // SAFETY: the function and its blocks are alive.
        unsafe {
            for block in &after.blocks.raw[before.blocks.len()..] {
                body.blocks.push(LLVMAppendBasicBlockInContext(
                    self.handles.context,
                    body.function,
                    c_string(block.name).as_ptr(),
                ));
            }
            if before.layout != after.layout {
                for pair in after.layout.windows(2).rev() {
                    LLVMMoveBasicBlockBefore(body.blocks[pair[0]], body.blocks[pair[1]]);
                }
            }
        }
    }

    /// Puts each instruction of `block` in its place: the original, a copy of one, or a new one.
    /// Those that still need adjusting go on `templated`, with what they are so far.
    fn fill_block<'f>(
        &mut self,
        body: &mut Body,
        before: &'f Function,
        after: &Function,
        block: BlockId,
        templated: &mut Vec<(InstId, Option<&'f Inst>)>,
    ) -> Result<(), Error> {
        let handle = body.blocks[block];
        let (mut previous, mut last_in_place) = (null_mut(), None);
        let mut last_anchor = None;
        let mut originals = after[block].insts.iter().copied().filter(|&id| after[id].origin == Some(id)).peekable();
        for &id in &after[block].insts {
            let inst = &after[id];
            originals.next_if_eq(&id);
            let template = inst.origin.map(|origin| (body.old[origin], &before[origin]));
            // SAFETY: the block and the old instructions are alive, and `previous` is in the block.
            unsafe {
                let value = match template {
                    Some((old, template)) if inst.origin == Some(id) && can_become(template, inst) => {
                        if template != inst {
                            templated.push((id, Some(template)));
                        }
                        if LLVMGetInstructionParent(old) == handle
                            && last_in_place < Some(id)
                            && last_anchor <= Some(id)
                        {
                            (body.values[id], previous, last_in_place) = (old, old, Some(id));
                            continue;
                        }
                        old
                    }
                    Some((old, template)) if can_become(template, inst) => {
                        templated.push((id, Some(template)));
                        LLVMInstructionClone(old)
                    }
                    Some((old, template)) if template.as_call().is_some() && inst.as_call().is_some() => {
                        templated.push((id, Some(template)));
                        let call = self.build_call(body, inst, Some(old));
                        if inst.origin == Some(id) {
                            // Inserted here, it takes over the debug records that stand before the old call.
                            LLVMPositionBuilderBefore(self.builder.as_mut_ptr(), old);
                            LLVMInsertIntoBuilder(self.builder.as_mut_ptr(), call);
                        }
                        call
                    }
                    _ => {
                        let last = LLVMGetLastInstruction(handle);
                        LLVMPositionBuilderAtEnd(self.builder.as_mut_ptr(), handle);
                        body.values[id] = self.build(body, inst)?;
                        if LLVMGetLastInstruction(handle) == last {
                            // The builder folded it to a constant or to its operand.
                            continue;
                        }
                        // All but the last step of an address with several.
                        let built_after = || {
                            if last.is_null() { LLVMGetFirstInstruction(handle) } else { LLVMGetNextInstruction(last) }
                        };
                        let built: Vec<_> = super::walk(built_after(), LLVMGetNextInstruction).collect();
                        for &step in &built[..built.len() - 1] {
                            self.locate(body, step, inst);
                            shim::eqopt_place(step, handle, std::mem::replace(&mut previous, step));
                        }
                        self.locate(body, body.values[id], inst);
                        templated.push((id, None));
                        body.values[id]
                    }
                };
                shim::eqopt_place(value, handle, previous);
                // A new operation goes below the debug records of the instruction whose location it has.
                let anchor = inst.location.filter(|&old| {
                    (inst.origin.is_none() && inst.opcode().is_some() && before[old].opcode().is_some())
                        && (last_in_place < Some(old) && last_anchor <= Some(old) && Some(&old) <= originals.peek())
                        && (body.values[old].is_null() && LLVMGetInstructionParent(body.old[old]) == handle)
                });
                if let Some(old) = anchor {
                    shim::eqopt_move_before(value, body.old[old]);
                    last_anchor = anchor;
                }
                (body.values[id], previous) = (value, value);
            }
        }
        Ok(())
    }

    pub(super) fn operand(&self, body: &Body, value: Value) -> LLVMValueRef {
        match value {
            Value::Inst(id) => body.values[id],
            // SAFETY: the function has as many parameters as the snapshot says.
            Value::Arg(index) => unsafe { LLVMGetParam(body.function, index) },
            _ => self.constant(value),
        }
    }

    fn locate(&self, body: &Body, built: LLVMValueRef, inst: &Inst) {
        // SAFETY: the instructions and the function are alive.
        unsafe {
            let mut location = inst.location.map_or(null_mut(), |old| LLVMInstructionGetDebugLoc(body.old[old]));
            let scope = LLVMGetSubprogram(body.function);
            // The verifier wants a location on any call that could be inlined.
            if location.is_null() && !scope.is_null() && inst.as_call().is_some() {
                location = LLVMDIBuilderCreateDebugLocation(self.handles.context, 0, 0, scope, null_mut());
            }
            LLVMInstructionSetDebugLoc(built, location);
        }
    }

    /// Turns `handle`, which so far is `template` or else freshly built, into `inst`.
    fn adjust(&mut self, body: &Body, handle: LLVMValueRef, template: Option<&Inst>, inst: &Inst) -> Result<(), Error> {
        if inst.operands.iter().any(|&operand| operand.as_inst().is_some_and(|id| body.values[id].is_null())) {
            return Err(Error::Internal(format!("an erased instruction is used by {inst:?}")));
        }
        // SAFETY: `handle` is a live instruction with the operation of `inst`, and the operands are alive.
        unsafe {
            if inst.op == Op::Phi {
                shim::eqopt_clear_phi(handle);
                for (value, block) in inst.incoming() {
                    LLVMAddIncoming(handle, &mut self.operand(body, value), &mut body.blocks[block].clone(), 1);
                }
            } else if let Some(template) = template {
                if can_become(template, inst) {
                    let stride = if inst.opcode() == Some(Opcode::Gep) { 2 } else { 1 };
                    let positions: Vec<_> = value_operands(handle).map(|(position, _)| position).collect();
                    for (index, (old, &new)) in template.operands.iter().zip(&inst.operands).enumerate() {
                        if *old != new {
                            LLVMSetOperand(handle, positions[index.div_ceil(stride)], self.operand(body, new));
                        }
                    }
                }
                for (index, &block) in (0..).zip(&inst.blocks) {
                    LLVMSetSuccessor(handle, index, body.blocks[block]);
                }
            }
            shim::eqopt_set_flags(handle, inst.flags.bits());
            if let Some(flag) = inst.opcode().and_then(flag_argument) {
                LLVMSetOperand(handle, 1, self.constant(Value::int(Type::I1, inst.flags.contains(flag).into())));
            }
            if let Op::Alloca { align, .. } = inst.op {
                LLVMSetAlignment(handle, align as u32);
            }
            if let Some(access) = inst.op.access() {
                LLVMSetAlignment(handle, access.align as u32);
            }
            if let Some(call) = inst.as_call() {
                let blank = Call::default();
                let old = template.and_then(Inst::as_call).unwrap_or(&blank);
                self.update_attributes(handle, &old.attributes, &call.attributes)?;
                if old.tail && !call.tail {
                    LLVMSetTailCall(handle, 0);
                }
                if call.no_tail && !old.no_tail {
                    LLVMSetTailCallKind(handle, LLVMTailCallKind::LLVMTailCallKindNoTail);
                }
            }
            if let Some(name) = inst.name.as_ref().filter(|_| template.is_none_or(|old| old.name != inst.name)) {
                LLVMSetValueName2(handle, name.as_ptr().cast(), name.len());
            }
        }
        self.update_metadata(handle, template.map_or(&Attachments::default(), |old| &old.metadata), &inst.metadata);
        Ok(())
    }

    /// Erases what the edited function no longer has, after moving debug records off it.
    fn erase_the_rest(&self, body: &Body, before: &Function, after: &Function) {
        let successors: FxHashMap<InstId, Value> = after.replaced.iter().copied().collect();
        let successor = |id: InstId| {
            let chain =
                std::iter::successors(Some(Value::Inst(id)), |value| successors.get(&value.as_inst()?).copied());
            chain.take(successors.len() + 1).map(|value| self.operand(body, value)).find(|handle| !handle.is_null())
        };
        let mut laid_out = index_vec![false; after.blocks.len()];
        for &block in &after.layout {
            laid_out[block] = true;
        }
        let mut doomed = Vec::new();
        // SAFETY: each instruction and block is alive until it is erased, once, with no use left.
        unsafe {
            // Users come first, so that a record can be restated through a whole dead chain.
            for &block in before.layout.iter().rev() {
                for &id in before[block].insts.iter().rev().filter(|&&id| body.values[id] != body.old[id]) {
                    let old = body.old[id];
                    match successor(id).filter(|&new| LLVMTypeOf(new) == LLVMTypeOf(old)) {
                        _ if before[id].ty == Type::Void => {}
                        Some(new) => {
                            let mut length = 0;
                            LLVMGetValueName2(new, &mut length);
                            if length == 0 && !LLVMIsAInstruction(new).is_null() {
                                shim::eqopt_take_name(new, old);
                            }
                            LLVMReplaceAllUsesWith(old, new);
                        }
                        None => shim::eqopt_salvage_debug_info(old),
                    }
                    doomed.push((old, laid_out[block]));
                }
            }
            for &(old, _) in doomed.iter().filter(|(old, _)| !LLVMGetFirstUse(*old).is_null()) {
                LLVMReplaceAllUsesWith(old, LLVMGetPoison(LLVMTypeOf(old)));
            }
            for &(old, _) in doomed.iter().filter(|(_, block_stays)| *block_stays) {
                LLVMInstructionEraseFromParent(old);
            }
            let mut blocks: Vec<_> =
                body.blocks.iter_enumerated().filter(|&(id, _)| !laid_out[id]).map(|(_, &block)| block).collect();
            shim::eqopt_erase_blocks(blocks.as_mut_ptr(), blocks.len());
        }
    }
}

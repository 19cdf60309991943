//! Making one new LLVM instruction.

use std::ptr::null_mut;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::{LLVMGEPFlagInBounds, LLVMGEPFlagNUSW, LLVMGEPFlagNUW};

use super::apply::{Writer, cannot_build};
use super::apply_body::Body;
use super::shim;
use super::snapshot_body::flag_argument;
use super::tables::{INT_PREDICATES, OPCODES, ORDERINGS, real_predicate};
use crate::error::Error;
use crate::ir::*;

impl Writer<'_, '_> {
    pub(super) fn build(&self, body: &Body, inst: &Inst) -> Result<LLVMValueRef, Error> {
        let (builder, unnamed) = (self.builder.as_mut_ptr(), c"".as_ptr());
        let operands: Vec<_> = inst.operands.iter().map(|&operand| self.operand(body, operand)).collect();
        if inst.op != Op::Phi && operands.contains(&null_mut()) {
            return Err(Error::Internal(format!("an operand does not dominate {inst:?}")));
        }
        let block = |index: usize| body.blocks[inst.blocks[index]];
        let ordering = |ours: Ordering| ORDERINGS.theirs(ours).ok_or_else(|| cannot_build(inst));
        // SAFETY: the builder is positioned, and the operands and blocks are alive.
        unsafe {
            let built = match (&inst.op, &operands[..]) {
                (Op::Pure(opcode), _) => self.build_pure(*opcode, inst.flags, inst.ty, &inst.operands, &operands)?,
                (Op::Phi, _) => LLVMBuildPhi(builder, self.ty(inst.ty), unnamed),
                (Op::Alloca { size: Some(size), .. }, &[count]) => {
                    let slot = LLVMBuildArrayAlloca(builder, self.bytes_type(*size), count, unnamed);
                    if LLVMTypeOf(slot) != self.ty(inst.ty) {
                        return Err(cannot_build(inst));
                    }
                    slot
                }
                (Op::Load(_), &[address]) => LLVMBuildLoad2(builder, self.ty(inst.ty), address, unnamed),
                (Op::Store(_), &[value, address]) => LLVMBuildStore(builder, value, address),
                (Op::Fence { ordering: own, scope }, []) => {
                    let scope = LLVMGetSyncScopeID(self.handles.context, scope.as_ptr().cast(), scope.len());
                    LLVMBuildFenceSyncScope(builder, ordering(*own)?, scope, unnamed)
                }
                (Op::Call(_), _) if inst.blocks.is_empty() => self.build_call(body, inst, None),
                (Op::ExtractValue(index), &[aggregate]) => LLVMBuildExtractValue(builder, aggregate, *index, unnamed),
                (Op::InsertValue(index), &[aggregate, member]) => {
                    LLVMBuildInsertValue(builder, aggregate, member, *index, unnamed)
                }
                (Op::ExtractElement, &[vector, index]) => LLVMBuildExtractElement(builder, vector, index, unnamed),
                (Op::InsertElement, &[vector, element, index]) => {
                    LLVMBuildInsertElement(builder, vector, element, index, unnamed)
                }
                (Op::ShuffleVector(mask), &[first, second]) => {
                    LLVMBuildShuffleVector(builder, first, second, self.shuffle_mask(inst.ty, mask), unnamed)
                }
                (Op::AtomicRmw(access, operation), &[address, value]) => {
                    shim::eqopt_build_rmw(builder, operation.0, address, value, ordering(access.ordering)?)
                }
                (Op::CmpXchg(access), &[address, expected, new]) => {
                    // A failure writes nothing, and so releases nothing.
                    let failure = match access.ordering {
                        Ordering::Release => Ordering::Monotonic,
                        Ordering::AcquireRelease => Ordering::Acquire,
                        other => other,
                    };
                    LLVMBuildAtomicCmpXchg(
                        builder,
                        address,
                        expected,
                        new,
                        ordering(access.ordering)?,
                        ordering(failure)?,
                        0,
                    )
                }
                (Op::Br, []) => LLVMBuildBr(builder, block(0)),
                (Op::Br, &[condition]) => LLVMBuildCondBr(builder, condition, block(0), block(1)),
                (Op::Switch(cases), &[value]) => {
                    let switch = LLVMBuildSwitch(builder, value, block(0), cases.len() as u32);
                    for (index, &case) in (1..).zip(cases.iter()) {
                        LLVMAddCase(switch, self.constant(case), block(index));
                    }
                    switch
                }
                (Op::Ret, []) => LLVMBuildRetVoid(builder),
                (Op::Ret, &[value]) => LLVMBuildRet(builder, value),
                (Op::Unreachable, []) => LLVMBuildUnreachable(builder),
                _ => return Err(cannot_build(inst)),
            };
            if let Some(access) = inst.op.access() {
                LLVMSetVolatile(built, access.volatile.into());
                if let (Op::Load(_) | Op::Store(_), Some(ordering)) = (&inst.op, ORDERINGS.theirs(access.ordering)) {
                    LLVMSetOrdering(built, ordering);
                }
            }
            Ok(built)
        }
    }

    fn shuffle_mask(&self, ty: Type, mask: &[Option<u32>]) -> LLVMValueRef {
        let lanes = |ty: Type, lane: Option<u32>| {
            self.constant(lane.map_or(Value::Poison(ty), |lane| Value::int(ty, lane.into())))
        };
        // The mask of a scalable vector can only be of this kind.
        if mask.iter().all(|&lane| lane == mask[0]) {
            return lanes(ty.with_lane(Type::I32), mask[0]);
        }
        let mut elements: Vec<_> = mask.iter().map(|&lane| lanes(Type::I32, lane)).collect();
        // SAFETY: the elements are live constants of one type.
        unsafe { LLVMConstVector(elements.as_mut_ptr(), elements.len() as u32) }
    }

    /// An instruction, or the constant that it folds to. Flags other than a GEP's are left to set.
    pub fn build_pure(
        &self,
        opcode: Opcode,
        flags: Flags,
        ty: Type,
        values: &[Value],
        operands: &[LLVMValueRef],
    ) -> Result<LLVMValueRef, Error> {
        let (builder, unnamed) = (self.builder.as_mut_ptr(), c"".as_ptr());
        let unknown = || cannot_build((opcode, values));
        // SAFETY: the operands are alive, and the builder is positioned unless all are constants.
        unsafe {
            Ok(match (opcode, operands) {
                (Opcode::Gep, &[base, ..]) => {
                    let promises = [
                        (Flags::INBOUNDS, LLVMGEPFlagInBounds),
                        (Flags::NUSW, LLVMGEPFlagNUSW),
                        (Flags::NUW, LLVMGEPFlagNUW),
                    ];
                    let promised = promises.iter().filter(|(flag, _)| flags.contains(*flag)).map(|(_, bit)| bit).sum();
                    let mut address = base;
                    for position in (1..operands.len()).step_by(2) {
                        let scale = values[position + 1].as_literal().ok_or_else(unknown)?;
                        let (element, mut index) = (self.bytes_type(scale.bits() as u64), operands[position]);
                        address =
                            LLVMBuildGEPWithNoWrapFlags(builder, element, address, &mut index, 1, unnamed, promised);
                    }
                    address
                }
                (Opcode::ICmp(predicate), &[a, b]) => {
                    LLVMBuildICmp(builder, INT_PREDICATES.theirs(predicate).ok_or_else(unknown)?, a, b, unnamed)
                }
                (Opcode::FCmp(predicate), &[a, b]) => LLVMBuildFCmp(builder, real_predicate(predicate), a, b, unnamed),
                (Opcode::Select, &[condition, a, b]) => LLVMBuildSelect(builder, condition, a, b, unnamed),
                (Opcode::Freeze, &[value]) => LLVMBuildFreeze(builder, value, unnamed),
                (Opcode::FNeg, &[value]) => LLVMBuildFNeg(builder, value, unnamed),
                (_, &[first, ..]) if opcode.is_intrinsic() => {
                    let name = format!("llvm.{}", opcode.llvm_name());
                    let id = LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len());
                    let mut overloads = [self.ty(ty), LLVMTypeOf(first)];
                    let count = 1 + usize::from(matches!(opcode, Opcode::UCmp | Opcode::SCmp));
                    let callee = LLVMGetIntrinsicDeclaration(self.handles.module, id, overloads.as_mut_ptr(), count);
                    let mut arguments = operands.to_vec();
                    arguments.extend(flag_argument(opcode).map(|_| self.constant(Value::int(Type::I1, 0))));
                    LLVMBuildCall2(
                        builder,
                        LLVMGlobalGetValueType(callee),
                        callee,
                        arguments.as_mut_ptr(),
                        arguments.len() as u32,
                        unnamed,
                    )
                }
                (_, &[value]) => {
                    LLVMBuildCast(builder, OPCODES.theirs(opcode).ok_or_else(unknown)?, value, self.ty(ty), unnamed)
                }
                (_, &[a, b]) => LLVMBuildBinOp(builder, OPCODES.theirs(opcode).ok_or_else(unknown)?, a, b, unnamed),
                _ => return Err(unknown()),
            })
        }
    }

    /// A call like `template`, or without one a new one at the builder's position.
    pub(super) fn build_call(&self, body: &Body, inst: &Inst, template: Option<LLVMValueRef>) -> LLVMValueRef {
        let mut operands: Vec<_> = inst.operands.iter().map(|&operand| self.operand(body, operand)).collect();
        let (callee, argument_count) = (operands[operands.len() - 1], inst.arguments().len());
        let mut next = argument_count;
        // SAFETY: the operands are alive, each bundle's lie within the list, and bundles are freed once copied.
        unsafe {
            let bundles = inst.as_call().into_iter().flat_map(|call| &call.bundles).map(|bundle| {
                let start = next;
                next += bundle.operand_count;
                let (tag, count) = (&bundle.tag, bundle.operand_count as u32);
                LLVMCreateOperandBundle(tag.as_ptr().cast(), tag.len(), operands[start..].as_mut_ptr(), count)
            });
            let mut bundles: Vec<_> = bundles.collect();
            let (arguments, bundle_list) = (operands.as_mut_ptr(), bundles.as_mut_ptr());
            let call = match template {
                Some(template) => {
                    shim::eqopt_call_like(template, callee, arguments, argument_count, bundle_list, bundles.len())
                }
                None => {
                    let builder = self.builder.as_mut_ptr();
                    let signature = match inst.callee() {
                        Some(Value::Function(_)) => LLVMGlobalGetValueType(callee),
                        _ if !LLVMIsAInlineAsm(callee).is_null() => LLVMGetInlineAsmFunctionType(callee),
                        _ => {
                            let mut params: Vec<_> =
                                (0..argument_count).map(|at| LLVMTypeOf(*arguments.add(at))).collect();
                            LLVMFunctionType(self.ty(inst.ty), params.as_mut_ptr(), params.len() as u32, 0)
                        }
                    };
                    let counts = (argument_count as u32, bundles.len() as u32);
                    let call = LLVMBuildCallWithOperandBundles(
                        builder,
                        signature,
                        callee,
                        arguments,
                        counts.0,
                        bundle_list,
                        counts.1,
                        c"".as_ptr(),
                    );
                    if let Some(callee) = inst.direct_callee() {
                        LLVMSetInstructionCallConv(call, self.after[callee].convention);
                    }
                    call
                }
            };
            for bundle in bundles {
                LLVMDisposeOperandBundle(bundle);
            }
            call
        }
    }
}

//! Copying a function and its instructions into [`crate::ir`].

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{LLVMGetSubprogram, LLVMInstructionGetDebugLoc};
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::{LLVMAttributeFunctionIndex, LLVMOpcode, LLVMTailCallKind, LLVMUnnamedAddr};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::shim::{self, Text};
use super::snapshot::{Reader, name_of};
use super::tables::{INT_PREDICATES, LINKAGES, OPCODES, ORDERINGS};
use super::{contents, value_operands};
use crate::ir::*;

/// The flag that stands for an intrinsic's last argument.
pub(super) fn flag_argument(opcode: Opcode) -> Option<Flags> {
    Some(opcode.allowed_flags() & (Flags::ZERO_POISON | Flags::MIN_POISON)).filter(|flag| !flag.is_empty())
}

struct Locals {
    values: FxHashMap<LLVMValueRef, Value>,
    blocks: FxHashMap<LLVMBasicBlockRef, BlockId>,
}

impl Reader<'_> {
    pub fn function(&mut self, id: FuncId, function: LLVMValueRef) -> Function {
        // SAFETY: `function` is a live function, and so is everything reached from it.
        unsafe {
            let signature = LLVMGlobalGetValueType(function);
            let params: Vec<_> = (0..LLVMCountParams(function)).map(|index| LLVMGetParam(function, index)).collect();
            let param_types: Vec<_> = params.iter().map(|&param| self.ty(LLVMTypeOf(param))).collect();
            let mut read = Function {
                linkage: LINKAGES.ours(LLVMGetLinkage(function)).unwrap_or(Linkage::External),
                convention: LLVMGetFunctionCallConv(function),
                space: LLVMGetPointerAddressSpace(LLVMTypeOf(function)),
                variadic: LLVMIsFunctionVarArg(signature) != 0,
                unnamed_addr: LLVMGetUnnamedAddress(function) == LLVMUnnamedAddr::LLVMGlobalUnnamedAddr,
                attributes: self.attributes(function, params.len() as u32),
                metadata: self.attachments(function, LLVMGlobalCopyAllMetadata),
                mentioned: value_operands(function).map(|(_, operand)| self.constant(operand)).collect(),
                source_file: self.source_file(LLVMGetSubprogram(function)),
                origin: Some(id),
                ..Function::declaration(&name_of(function), &param_types, self.ty(LLVMGetReturnType(signature)))
            };

            let (blocks, insts) = contents(function);
            let arguments = params.iter().zip(0..).map(|(&param, index)| (param, Value::Arg(index)));
            let results = insts.iter().enumerate().map(|(id, &inst)| (inst, Value::Inst(id.into())));
            let locals = Locals {
                values: arguments.chain(results).collect(),
                blocks: blocks.iter().enumerate().map(|(id, &block)| (block, id.into())).collect(),
            };
            read.insts = insts.iter().enumerate().map(|(id, &inst)| self.inst(id.into(), inst, &locals)).collect();
            for ((own, inst), &call) in read.insts.iter_enumerated().zip(&insts) {
                let has_own = || LLVMGetCallSiteAttributeCount(call, LLVMAttributeFunctionIndex) > 0;
                if inst.opcode().is_some_and(Opcode::is_intrinsic)
                    && (inst.flags.contains(Flags::ANNOTATED) || has_own())
                {
                    let attributes = self.attributes(call, LLVMGetNumArgOperands(call));
                    self.snapshot.intrinsic_attributes.insert((id, own), attributes);
                } else if inst.as_call().is_some() && LLVMGetInstructionCallConv(call) != 0 {
                    self.snapshot.call_conventions.insert((id, own), LLVMGetInstructionCallConv(call));
                }
            }
            let mut first = 0;
            for block in blocks {
                let last = LLVMGetLastInstruction(block);
                let end = first + insts[first..].iter().take_while(|&&inst| inst != last).count() + 1;
                let id = read.add_block("");
                read[id].insts = (first..end).map(InstId::new).collect();
                read[id].address_taken = shim::eqopt_address_taken(block);
                first = end;
            }
            if read.may_have_loops() {
                read.source_names = self.source_names(function, &locals.values).into();
            }
            read
        }
    }

    fn inst(&mut self, id: InstId, inst: LLVMValueRef, locals: &Locals) -> Inst {
        use LLVMOpcode::*;
        // SAFETY: `inst` is a live instruction, and each question fits its opcode.
        unsafe {
            let opcode = LLVMGetInstructionOpcode(inst);
            let mut operands =
                Vec::with_capacity(LLVMGetNumOperands(inst) as usize + usize::from(opcode == LLVMGetElementPtr) * 2);
            operands
                .extend(value_operands(inst).map(|(_, operand)| {
                    locals.values.get(&operand).copied().unwrap_or_else(|| self.constant(operand))
                }));
            let mut flags = Flags::from_bits_retain(shim::eqopt_flags(inst));
            let ordering = |get: unsafe extern "C" fn(_) -> _| {
                ORDERINGS.ours(get(inst)).unwrap_or(Ordering::SequentiallyConsistent)
            };
            let access = |get| Access {
                align: LLVMGetAlignment(inst).into(),
                volatile: LLVMGetVolatile(inst) != 0,
                ordering: ordering(get),
            };
            let op = match opcode {
                LLVMLoad => Op::Load(access(LLVMGetOrdering)),
                LLVMStore => Op::Store(access(LLVMGetOrdering)),
                LLVMAtomicRMW => Op::AtomicRmw(access(LLVMGetOrdering), RmwOperation(shim::eqopt_rmw_operation(inst))),
                LLVMAtomicCmpXchg => Op::CmpXchg(access(LLVMGetCmpXchgSuccessOrdering)),
                LLVMFence => {
                    let scope = shim::eqopt_sync_scope_name(self.snapshot.context, LLVMGetAtomicSyncScopeID(inst));
                    Op::Fence { ordering: ordering(LLVMGetOrdering), scope: scope.to_owned().into() }
                }
                LLVMAlloca => {
                    Op::Alloca { size: self.size_of(LLVMGetAllocatedType(inst)), align: LLVMGetAlignment(inst).into() }
                }
                LLVMCall | LLVMInvoke | LLVMCallBr => self.call(inst, opcode, &mut operands, &mut flags),
                LLVMExtractValue if LLVMGetNumIndices(inst) == 1 => Op::ExtractValue(*LLVMGetIndices(inst)),
                LLVMInsertValue if LLVMGetNumIndices(inst) == 1 => Op::InsertValue(*LLVMGetIndices(inst)),
                LLVMExtractElement => Op::ExtractElement,
                LLVMInsertElement => Op::InsertElement,
                LLVMShuffleVector => Op::ShuffleVector(
                    (0..LLVMGetNumMaskElements(inst))
                        .map(|lane| LLVMGetMaskValue(inst, lane).try_into().ok())
                        .collect(),
                ),
                LLVMPHI => Op::Phi,
                LLVMBr => Op::Br,
                LLVMSwitch => Op::Switch(
                    (1..LLVMGetNumSuccessors(inst))
                        .map(|case| self.constant(LLVMGetSwitchCaseValue(inst, case)))
                        .collect(),
                ),
                LLVMRet => Op::Ret,
                LLVMUnreachable => Op::Unreachable,
                _ => match self.pure_opcode(inst, opcode, &mut operands) {
                    Some(opcode) => Op::Pure(opcode),
                    None => Op::Other(CStr::from_ptr(shim::eqopt_opcode_name(inst)).to_str().unwrap_or_default()),
                },
            };
            let blocks = if op == Op::Phi {
                (0..LLVMCountIncoming(inst)).map(|index| locals.blocks[&LLVMGetIncomingBlock(inst, index)]).collect()
            } else if !LLVMIsATerminatorInst(inst).is_null() {
                (0..LLVMGetNumSuccessors(inst)).map(|index| locals.blocks[&LLVMGetSuccessor(inst, index)]).collect()
            } else {
                Vec::new()
            };
            let name = matches!(op, Op::Alloca { .. } | Op::Call(_)).then(|| {
                let declared = shim::eqopt_variable_name(inst).to_owned();
                if declared.is_empty() { name_of(inst) } else { declared }
            });
            Inst {
                op,
                ty: self.ty(LLVMTypeOf(inst)),
                flags,
                operands,
                blocks,
                metadata: match LLVMHasMetadata(inst) {
                    0 => Attachments::default(),
                    _ => self.attachments(inst, LLVMInstructionGetAllMetadataOtherThanDebugLoc),
                },
                origin: Some(id),
                location: Some(id),
                source: self.source_location(LLVMInstructionGetDebugLoc(inst)),
                name: name.filter(|name| !name.is_empty()).map(Arc::from),
            }
        }
    }

    fn call(&mut self, inst: LLVMValueRef, opcode: LLVMOpcode, operands: &mut Vec<Value>, flags: &mut Flags) -> Op {
        // SAFETY: `inst` is a live call site, and each bundle is freed after its last use.
        unsafe {
            let attributes = self.attributes(inst, LLVMGetNumArgOperands(inst));
            let bundles = (0..LLVMGetNumOperandBundles(inst)).map(|index| {
                let (bundle, mut length) = (LLVMGetOperandBundleAtIndex(inst, index), 0);
                let tag = Text::new(LLVMGetOperandBundleTag(bundle, &mut length), length).to_owned().into();
                let operand_count = LLVMGetNumOperandBundleArgs(bundle) as usize;
                LLVMDisposeOperandBundle(bundle);
                Bundle { tag, operand_count }
            });
            let kind = (opcode == LLVMOpcode::LLVMCall).then(|| LLVMGetTailCallKind(inst));
            let call = Call {
                attributes,
                bundles: bundles.collect(),
                tail: kind == Some(LLVMTailCallKind::LLVMTailCallKindTail),
                must_tail: kind == Some(LLVMTailCallKind::LLVMTailCallKindMustTail),
                no_tail: kind == Some(LLVMTailCallKind::LLVMTailCallKindNoTail),
            };
            let plain = kind.is_some()
                && call.bundles.is_empty()
                && !call.must_tail
                && !call.attributes.function.has("strictfp");
            let Some(&intrinsic) = self.intrinsics.get(&LLVMGetCalledValue(inst)).filter(|_| plain) else {
                return Op::Call(Arc::new(call));
            };
            if let Some(flag) = flag_argument(intrinsic) {
                flags.set(flag, operands[1] != Value::int(Type::I1, 0));
            }
            operands.truncate(intrinsic.arity());
            Op::Pure(intrinsic)
        }
    }

    /// The opcode of an instruction or constant expression. A GEP's operands get their scales.
    pub fn pure_opcode(&mut self, user: LLVMValueRef, opcode: LLVMOpcode, operands: &mut Vec<Value>) -> Option<Opcode> {
        type Steps = SmallVec<[(u64, bool); 4]>;
        unsafe extern "C" fn collect(steps: *mut c_void, bytes: u64, is_field: bool) {
            // SAFETY: this is the pointer passed below, and nothing else uses it meanwhile.
            unsafe { (*steps.cast::<Steps>()).push((bytes, is_field)) }
        }
        // SAFETY: `user` is alive, and each question fits its opcode.
        unsafe {
            match opcode {
                LLVMOpcode::LLVMICmp => INT_PREDICATES.ours(LLVMGetICmpPredicate(user)).map(Opcode::ICmp),
                LLVMOpcode::LLVMFCmp => Some(Opcode::FCmp(FloatPredicate(LLVMGetFCmpPredicate(user) as u8))),
                LLVMOpcode::LLVMGetElementPtr => {
                    let Type::Ptr(space) = self.ty(LLVMTypeOf(user)) else { return None };
                    let mut steps = Steps::new();
                    if !shim::eqopt_gep_steps(self.snapshot.module, user, collect, (&raw mut steps).cast()) {
                        return None;
                    }
                    let bytes = |bytes: u64| Value::int(self.snapshot.taken.layout.index_type(space), bytes.into());
                    let indices: SmallVec<[Value; 4]> = operands.drain(1..).collect();
                    for (index, (step, is_field)) in indices.into_iter().zip(steps) {
                        operands.extend(if is_field { [bytes(step), bytes(1)] } else { [index, bytes(step)] });
                    }
                    Some(Opcode::Gep)
                }
                _ => OPCODES.ours(opcode),
            }
        }
    }
}

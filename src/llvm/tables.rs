//! LLVM's enumerations beside the snapshot's, for translating either way.

use inkwell::llvm_sys::{LLVMAtomicOrdering, LLVMIntPredicate, LLVMLinkage, LLVMOpcode, LLVMRealPredicate};

use crate::ir::{FloatPredicate, IntPredicate, Linkage, Opcode, Ordering};

pub struct Table<Ours: 'static, Theirs: 'static>(&'static [(Ours, Theirs)]);

impl<Ours: Copy + PartialEq, Theirs: Copy + PartialEq> Table<Ours, Theirs> {
    pub fn ours(&self, theirs: Theirs) -> Option<Ours> {
        self.0.iter().find(|pair| pair.1 == theirs).map(|pair| pair.0)
    }

    pub fn theirs(&self, ours: Ours) -> Option<Theirs> {
        self.0.iter().find(|pair| pair.0 == ours).map(|pair| pair.1)
    }
}

/// The instructions that their opcode describes in full.
#[rustfmt::skip]
pub const OPCODES: Table<Opcode, LLVMOpcode> = {
    use {LLVMOpcode::*, Opcode::*};
    Table(&[
        (Add, LLVMAdd), (Sub, LLVMSub), (Mul, LLVMMul), (And, LLVMAnd), (Or, LLVMOr), (Xor, LLVMXor),
        (ZExt, LLVMZExt), (SExt, LLVMSExt), (Trunc, LLVMTrunc), (Select, LLVMSelect),
        (Shl, LLVMShl), (LShr, LLVMLShr), (AShr, LLVMAShr),
        (UDiv, LLVMUDiv), (SDiv, LLVMSDiv), (URem, LLVMURem), (SRem, LLVMSRem), (Freeze, LLVMFreeze),
        (FPTrunc, LLVMFPTrunc), (FPExt, LLVMFPExt), (FPToUI, LLVMFPToUI), (FPToSI, LLVMFPToSI),
        (UIToFP, LLVMUIToFP), (SIToFP, LLVMSIToFP), (PtrToInt, LLVMPtrToInt), (IntToPtr, LLVMIntToPtr),
        (BitCast, LLVMBitCast), (AddrSpaceCast, LLVMAddrSpaceCast),
        (FNeg, LLVMFNeg), (FAdd, LLVMFAdd), (FSub, LLVMFSub), (FMul, LLVMFMul), (FDiv, LLVMFDiv), (FRem, LLVMFRem),
    ])
};

#[rustfmt::skip]
pub const INT_PREDICATES: Table<IntPredicate, LLVMIntPredicate> = {
    use {IntPredicate::*, LLVMIntPredicate::*};
    Table(&[
        (Eq, LLVMIntEQ), (Ne, LLVMIntNE), (Ugt, LLVMIntUGT), (Uge, LLVMIntUGE), (Ult, LLVMIntULT),
        (Ule, LLVMIntULE), (Sgt, LLVMIntSGT), (Sge, LLVMIntSGE), (Slt, LLVMIntSLT), (Sle, LLVMIntSLE),
    ])
};

#[rustfmt::skip]
pub fn real_predicate(predicate: FloatPredicate) -> LLVMRealPredicate {
    use LLVMRealPredicate::*;
    [
        LLVMRealPredicateFalse, LLVMRealOEQ, LLVMRealOGT, LLVMRealOGE, LLVMRealOLT, LLVMRealOLE, LLVMRealONE, LLVMRealORD,
        LLVMRealUNO, LLVMRealUEQ, LLVMRealUGT, LLVMRealUGE, LLVMRealULT, LLVMRealULE, LLVMRealUNE, LLVMRealPredicateTrue,
    ][usize::from(predicate.0)]
}

pub const ORDERINGS: Table<Ordering, LLVMAtomicOrdering> = {
    use {LLVMAtomicOrdering::*, Ordering::*};
    Table(&[
        (NotAtomic, LLVMAtomicOrderingNotAtomic),
        (Unordered, LLVMAtomicOrderingUnordered),
        (Monotonic, LLVMAtomicOrderingMonotonic),
        (Acquire, LLVMAtomicOrderingAcquire),
        (Release, LLVMAtomicOrderingRelease),
        (AcquireRelease, LLVMAtomicOrderingAcquireRelease),
        (SequentiallyConsistent, LLVMAtomicOrderingSequentiallyConsistent),
    ])
};

pub const LINKAGES: Table<Linkage, LLVMLinkage> = {
    use {LLVMLinkage::*, Linkage::*};
    Table(&[
        (External, LLVMExternalLinkage),
        (AvailableExternally, LLVMAvailableExternallyLinkage),
        (LinkOnceAny, LLVMLinkOnceAnyLinkage),
        (LinkOnceOdr, LLVMLinkOnceODRLinkage),
        (WeakAny, LLVMWeakAnyLinkage),
        (WeakOdr, LLVMWeakODRLinkage),
        (Appending, LLVMAppendingLinkage),
        (Internal, LLVMInternalLinkage),
        (Private, LLVMPrivateLinkage),
        (ExternWeak, LLVMExternalWeakLinkage),
        (Common, LLVMCommonLinkage),
    ])
};

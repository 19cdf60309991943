// What eqopt needs from LLVM and the C API lacks. Declared for Rust in shim.rs.

#include "llvm-c/Core.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

#include <csignal>
#include <mutex>
#include <unistd.h>

using namespace llvm;

namespace {

// The same bits as ir::Flags.
enum : unsigned {
  Nuw = 1, Nsw = 1 << 1, Exact = 1 << 2, Disjoint = 1 << 3, NonNeg = 1 << 4, SameSign = 1 << 5,
  InBounds = 1 << 6, Nusw = 1 << 7, Reassoc = 1 << 8, NoNaNs = 1 << 9, NoInfs = 1 << 10,
  NoSignedZeros = 1 << 11, Reciprocal = 1 << 12, Contract = 1 << 13, Approximate = 1 << 14,
  Annotated = 1 << 17,
};

// While it upgrades debug info, the reader aborts on a module that does not verify.
void postponeDebugInfoUpgrade() {
  static std::once_flag Once;
  std::call_once(Once, [] {
    if (cl::Option *Option = cl::getRegisteredOptions().lookup("disable-auto-upgrade-debug-info"))
      *static_cast<cl::opt<bool> *>(Option) = true;
  });
}

std::string LastWords;
const int FatalSignals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP};
struct sigaction DisplacedHandlers[std::size(FatalSignals)];

void exitWithLastWords(int) {
  (void)!write(STDERR_FILENO, LastWords.data(), LastWords.size());
  _exit(1);
}

} // namespace

struct Text {
  const char *Data;
  size_t Length;
};

struct ReadOutcome {
  LLVMModuleRef Module;
  char *Message;
  int Line, Column;
  bool Parsed, StrippedDebugInfo;
};

extern "C" {

// Parses and verifies text or bitcode. Like opt, takes a missing data layout from the triple and
// strips debug info that is invalid.
ReadOutcome eqopt_read(LLVMContextRef Context, LLVMMemoryBufferRef Buffer) {
  postponeDebugInfoUpgrade();
  ParserCallbacks Callbacks([](StringRef Name, StringRef Layout) -> std::optional<std::string> {
    Triple Target(Name);
    if (!Layout.empty() || Target.getArch() == Triple::UnknownArch)
      return std::nullopt;
    return Target.computeDataLayout();
  });
  SMDiagnostic Error;
  std::unique_ptr<Module> M = parseIR(unwrap(Buffer)->getMemBufferRef(), Error, *unwrap(Context), Callbacks);
  if (!M)
    return {nullptr, LLVMCreateMessage(Error.getMessage().str().c_str()), Error.getLineNo(), Error.getColumnNo(),
            false, false};
  std::string Complaints;
  raw_string_ostream Stream(Complaints);
  bool BrokenDebugInfo = false;
  bool Stripped = getDebugMetadataVersionFromModule(*M) != DEBUG_METADATA_VERSION && StripDebugInfo(*M);
  if (verifyModule(*M, &Stream, &BrokenDebugInfo))
    return {nullptr, LLVMCreateMessage(Complaints.c_str()), 0, 0, true, false};
  Stripped |= BrokenDebugInfo && StripDebugInfo(*M);
  return {wrap(M.release()), nullptr, 0, 0, true, Stripped};
}

void eqopt_exit_on_crash(Text Message) {
  LastWords.assign(Message.Data, Message.Length);
  struct sigaction Action = {};
  Action.sa_handler = exitWithLastWords;
  Action.sa_flags = SA_ONSTACK;
  for (size_t I = 0; I < std::size(FatalSignals); ++I)
    sigaction(FatalSignals[I], &Action, &DisplacedHandlers[I]);
}

void eqopt_restore_crash_handlers() {
  for (size_t I = 0; I < std::size(FatalSignals); ++I)
    sigaction(FatalSignals[I], &DisplacedHandlers[I], nullptr);
}

unsigned eqopt_flags(LLVMValueRef Ref) {
  Value *V = unwrap(Ref);
  unsigned Flags = 0;
  if (auto *Op = dyn_cast<OverflowingBinaryOperator>(V))
    Flags |= Nuw * Op->hasNoUnsignedWrap() | Nsw * Op->hasNoSignedWrap();
  if (auto *Op = dyn_cast<TruncInst>(V))
    Flags |= Nuw * Op->hasNoUnsignedWrap() | Nsw * Op->hasNoSignedWrap();
  if (auto *Op = dyn_cast<GEPOperator>(V))
    Flags |= InBounds * Op->isInBounds() | Nusw * Op->hasNoUnsignedSignedWrap() | Nuw * Op->hasNoUnsignedWrap();
  if (auto *Op = dyn_cast<PossiblyExactOperator>(V))
    Flags |= Exact * Op->isExact();
  if (auto *Op = dyn_cast<PossiblyDisjointInst>(V))
    Flags |= Disjoint * Op->isDisjoint();
  if (auto *Op = dyn_cast<PossiblyNonNegInst>(V))
    Flags |= NonNeg * Op->hasNonNeg();
  if (auto *Op = dyn_cast<ICmpInst>(V))
    Flags |= SameSign * Op->hasSameSign();
  if (auto *Op = dyn_cast<FPMathOperator>(V)) {
    Flags |= Reassoc * Op->hasAllowReassoc() | NoNaNs * Op->hasNoNaNs() | NoInfs * Op->hasNoInfs() |
             NoSignedZeros * Op->hasNoSignedZeros() | Reciprocal * Op->hasAllowReciprocal() |
             Contract * Op->hasAllowContract() | Approximate * Op->hasApproxFunc();
    Flags |= Annotated * (Op->getFPAccuracy() != 0);
  }
  if (auto *Call = dyn_cast<CallBase>(V)) {
    // Attribute sets beyond the function's own qualify the result or an argument.
    bool Qualified = Call->getAttributes().getNumAttrSets() > 1 || Call->hasPoisonGeneratingMetadata();
    Flags |= Annotated * Qualified;
  }
  return Flags;
}

// Sets exactly the flags given; the C API cannot clear a fast-math flag.
void eqopt_set_flags(LLVMValueRef Ref, unsigned Flags) {
  auto *I = unwrap<Instruction>(Ref);
  if (isa<OverflowingBinaryOperator, TruncInst>(I)) {
    I->setHasNoUnsignedWrap(Flags & Nuw);
    I->setHasNoSignedWrap(Flags & Nsw);
  }
  if (auto *Op = dyn_cast<GetElementPtrInst>(I)) {
    auto When = [&](unsigned Flag, GEPNoWrapFlags Own) { return Flags & Flag ? Own : GEPNoWrapFlags::none(); };
    Op->setNoWrapFlags(When(InBounds, GEPNoWrapFlags::inBounds()) | When(Nusw, GEPNoWrapFlags::noUnsignedSignedWrap()) |
                       When(Nuw, GEPNoWrapFlags::noUnsignedWrap()));
  }
  if (isa<PossiblyExactOperator>(I))
    I->setIsExact(Flags & Exact);
  if (auto *Op = dyn_cast<PossiblyDisjointInst>(I))
    Op->setIsDisjoint(Flags & Disjoint);
  if (isa<PossiblyNonNegInst>(I))
    I->setNonNeg(Flags & NonNeg);
  if (auto *Op = dyn_cast<ICmpInst>(I))
    Op->setSameSign(Flags & SameSign);
  if (isa<FPMathOperator>(I)) {
    FastMathFlags Fast;
    Fast.setAllowReassoc(Flags & Reassoc);
    Fast.setNoNaNs(Flags & NoNaNs);
    Fast.setNoInfs(Flags & NoInfs);
    Fast.setNoSignedZeros(Flags & NoSignedZeros);
    Fast.setAllowReciprocal(Flags & Reciprocal);
    Fast.setAllowContract(Flags & Contract);
    Fast.setApproxFunc(Flags & Approximate);
    I->copyFastMathFlags(Fast);
  }
}

// Reads the bits of a constant that is an ir::Literal, low word first.
bool eqopt_literal_bits(LLVMValueRef Ref, uint64_t *Words) {
  auto *C = unwrap<Constant>(Ref);
  if (C->getType()->isVectorTy() && !(C = C->getSplatValue()))
    return false;
  APInt Bits;
  if (auto *Int = dyn_cast<ConstantInt>(C))
    Bits = Int->getValue();
  else if (auto *Float = dyn_cast<ConstantFP>(C))
    Bits = Float->getValue().bitcastToAPInt();
  else if (!isa<ConstantPointerNull>(C))
    return false;
  if (Bits.getSignificantBits() > 128)
    return false;
  Bits = Bits.zextOrTrunc(128);
  std::copy_n(Bits.getRawData(), 2, Words);
  return true;
}

LLVMValueRef eqopt_literal(LLVMTypeRef Ref, uint64_t Low, uint64_t High) {
  Type *Ty = unwrap(Ref);
  if (Ty->isPtrOrPtrVectorTy())
    return wrap(Constant::getNullValue(Ty));
  APInt Bits = APInt(128, {Low, High}).sextOrTrunc(Ty->getScalarSizeInBits());
  if (Ty->isIntOrIntVectorTy())
    return wrap(ConstantInt::get(Ty, Bits));
  return wrap(ConstantFP::get(Ty, APFloat(Ty->getScalarType()->getFltSemantics(), Bits)));
}

// For each index of a GEP, its stride, or for a struct field the offset. Fails on scalable strides.
bool eqopt_gep_steps(LLVMModuleRef M, LLVMValueRef Ref, void (*Step)(void *, uint64_t, bool), void *Steps) {
  const DataLayout &Layout = unwrap(M)->getDataLayout();
  auto *Gep = cast<GEPOperator>(unwrap(Ref));
  for (auto It = gep_type_begin(Gep), End = gep_type_end(Gep); It != End; ++It) {
    StructType *Struct = It.getStructTypeOrNull();
    TypeSize Bytes = Struct ? Layout.getStructLayout(Struct)->getElementOffset(
                                  cast<Constant>(It.getOperand())->getUniqueInteger().getZExtValue())
                            : It.getSequentialElementStride(Layout);
    if (Bytes.isScalable())
      return false;
    Step(Steps, Bytes.getFixedValue(), Struct);
  }
  return true;
}

// The allocation size, or -1 for a type that has no fixed one.
int64_t eqopt_size_of(LLVMModuleRef M, LLVMTypeRef Ref) {
  Type *Ty = unwrap(Ref);
  return Ty->isSized() && !Ty->isScalableTy() ? unwrap(M)->getDataLayout().getTypeAllocSize(Ty).getFixedValue() : -1;
}

struct SpaceLayout {
  unsigned Bits, IndexBits, AllocaSpace, GlobalsSpace;
  bool Integral;
};

SpaceLayout eqopt_space_layout(LLVMModuleRef M, unsigned Space) {
  const DataLayout &Layout = unwrap(M)->getDataLayout();
  return {Layout.getPointerSizeInBits(Space), Layout.getIndexSizeInBits(Space), Layout.getAllocaAddrSpace(),
          Layout.getDefaultGlobalsAddressSpace(), !Layout.isNonIntegralAddressSpace(Space)};
}

// Equal for two functions or calls exactly when all their attributes are.
const void *eqopt_attributes_identity(LLVMValueRef Ref) {
  auto *F = dyn_cast<Function>(unwrap(Ref));
  return (F ? F->getAttributes() : unwrap<CallBase>(Ref)->getAttributes()).getRawPointer();
}

Text eqopt_attribute_name(LLVMAttributeRef Ref) {
  Attribute A = unwrap(Ref);
  StringRef Name = A.isStringAttribute() ? A.getKindAsString() : Attribute::getNameFromAttrKind(A.getKindAsEnum());
  return {Name.data(), Name.size()};
}

Text eqopt_attribute_text(LLVMContextRef Context, LLVMAttributeRef Ref) {
  // The context keeps the string alive.
  StringRef Printed = MDString::get(*unwrap(Context), unwrap(Ref).getAsString())->getString();
  return {Printed.data(), Printed.size()};
}

bool eqopt_attribute_range(LLVMAttributeRef Ref, uint64_t *Bounds) {
  Attribute A = unwrap(Ref);
  if (!A.isConstantRangeAttribute() || A.getRange().getBitWidth() > 64)
    return false;
  Bounds[0] = A.getRange().getLower().getZExtValue();
  Bounds[1] = A.getRange().getUpper().getZExtValue();
  return true;
}

Text eqopt_metadata_kind_name(LLVMContextRef Context, unsigned Kind) {
  SmallVector<StringRef> Names;
  unwrap(Context)->getMDKindNames(Names);
  return {Names[Kind].data(), Names[Kind].size()};
}

Text eqopt_sync_scope_name(LLVMContextRef Context, unsigned Scope) {
  StringRef Name = unwrap(Context)->getSyncScopeName(Scope).value_or("");
  return {Name.data(), Name.size()};
}

// The source variable that debug info places at this address, if there is one.
Text eqopt_variable_name(LLVMValueRef Address) {
  auto Records = findDVRDeclares(unwrap(Address));
  StringRef Name = Records.empty() ? "" : Records.front()->getVariable()->getName();
  return {Name.data(), Name.size()};
}

const char *eqopt_opcode_name(LLVMValueRef Ref) { return unwrap<Instruction>(Ref)->getOpcodeName(); }

LLVMMetadataRef eqopt_distinct_node(LLVMContextRef Context, LLVMMetadataRef *Operands, size_t Count) {
  return wrap(MDNode::getDistinct(*unwrap(Context), ArrayRef(unwrap(Operands), Count)));
}

void eqopt_set_node_operand(LLVMMetadataRef Node, unsigned Index, LLVMMetadataRef Operand) {
  unwrap<MDNode>(Node)->replaceOperandWith(Index, unwrap(Operand));
}

// A copy with its own debug info, placed after the original. The new type may have more parameters.
LLVMValueRef eqopt_clone_function(LLVMValueRef Ref, LLVMTypeRef Ty) {
  auto *Old = unwrap<Function>(Ref);
  Function *New = Function::Create(unwrap<FunctionType>(Ty), Old->getLinkage(), Old->getAddressSpace());
  Old->getParent()->getFunctionList().insertAfter(Old->getIterator(), New);
  ValueToValueMapTy Map;
  for (auto [From, To] : zip(Old->args(), New->args())) {
    To.setName(From.getName());
    Map[&From] = &To;
  }
  SmallVector<ReturnInst *> Returns;
  CloneFunctionInto(New, Old, Map, CloneFunctionChangeType::LocalChangesOnly, Returns);
  return wrap(New);
}

// A call or invoke like the given one, with other operands. It is in no block yet.
LLVMValueRef eqopt_call_like(LLVMValueRef Ref, LLVMValueRef CalleeRef, LLVMValueRef *ArgRefs, size_t ArgCount,
                             LLVMOperandBundleRef *BundleRefs, size_t BundleCount) {
  auto *Old = unwrap<CallBase>(Ref);
  Value *Callee = unwrap(CalleeRef);
  ArrayRef Args(unwrap(ArgRefs), ArgCount);
  FunctionType *Ty = ArgCount == Old->arg_size() ? Old->getFunctionType() : cast<Function>(Callee)->getFunctionType();
  SmallVector<OperandBundleDef> Bundles;
  for (LLVMOperandBundleRef Bundle : ArrayRef(BundleRefs, BundleCount))
    Bundles.push_back(*reinterpret_cast<OperandBundleDef *>(Bundle));
  CallBase *New;
  if (auto *Invoke = dyn_cast<InvokeInst>(Old)) {
    New = InvokeInst::Create(Ty, Callee, Invoke->getNormalDest(), Invoke->getUnwindDest(), Args, Bundles);
  } else {
    New = CallInst::Create(Ty, Callee, Args, Bundles);
    cast<CallInst>(New)->setTailCallKind(cast<CallInst>(Old)->getTailCallKind());
  }
  New->setCallingConv(Old->getCallingConv());
  New->setAttributes(Old->getAttributes());
  New->copyMetadata(*Old);
  New->copyIRFlags(Old);
  return wrap(New);
}

// Inserts or moves an instruction, with the debug records before it, to follow Previous, or to the
// front of the block. A terminator goes last, so that records of erased instructions stay above it.
void eqopt_place(LLVMValueRef Ref, LLVMBasicBlockRef BlockRef, LLVMValueRef Previous) {
  auto *I = unwrap<Instruction>(Ref);
  BasicBlock &Block = *unwrap(BlockRef);
  auto Position = Previous ? std::next(unwrap<Instruction>(Previous)->getIterator()) : Block.begin();
  Position.setHeadBit(true);
  if (I->isTerminator())
    Position = Block.end();
  if (!I->getParent())
    I->insertInto(&Block, Position);
  else if (Position != I->getIterator())
    I->moveBeforePreserving(Block, Position);
}

// Moves an instruction between Next and the debug records that stand before Next.
void eqopt_move_before(LLVMValueRef Ref, LLVMValueRef Next) {
  unwrap<Instruction>(Ref)->moveBefore(unwrap<Instruction>(Next)->getIterator());
}

bool eqopt_address_taken(LLVMBasicBlockRef Block) { return unwrap(Block)->hasAddressTaken(); }

// The C API has its own list of these operations, which Rust could not hold safely once it grew.
unsigned eqopt_rmw_operation(AtomicRMWInst *Inst) { return Inst->getOperation(); }

Value *eqopt_build_rmw(IRBuilder<> *Builder, unsigned Operation, Value *Address, Value *Operand, AtomicOrdering Order) {
  return Builder->CreateAtomicRMW(AtomicRMWInst::BinOp(Operation), Address, Operand, MaybeAlign(), Order);
}

void eqopt_clear_phi(LLVMValueRef Ref) {
  unwrap<PHINode>(Ref)->removeIncomingValueIf([](unsigned) { return true; }, false);
}

// Restates the debug records that use an instruction in terms of its operands.
void eqopt_salvage_debug_info(LLVMValueRef Ref) { salvageDebugInfo(*unwrap<Instruction>(Ref)); }

void eqopt_erase_blocks(LLVMBasicBlockRef *Blocks, size_t Count) {
  for (LLVMBasicBlockRef Block : ArrayRef(Blocks, Count))
    unwrap(Block)->dropAllReferences();
  for (LLVMBasicBlockRef Block : ArrayRef(Blocks, Count))
    unwrap(Block)->eraseFromParent();
}

void eqopt_take_name(LLVMValueRef To, LLVMValueRef From) { unwrap(To)->takeName(unwrap(From)); }

// Changes the type of the variable as well, if that of the initializer differs.
void eqopt_replace_initializer(LLVMValueRef Global, LLVMValueRef Initializer) {
  unwrap<GlobalVariable>(Global)->replaceInitializer(unwrap<Constant>(Initializer));
}
}

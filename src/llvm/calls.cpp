// Moving code across calls, with LLVM's own utilities. Declared for Rust in shim.rs.

#include "llvm-c/Core.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/EHPersonalities.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/CodeExtractor.h"

using namespace llvm;

namespace {

// The most instructions in an accessor, and the most accessors that one function takes in.
const unsigned AccessorSize = 64, AccessorCount = 512;

bool callsAccessor(CallBase &Call) {
  Function *Caller = Call.getFunction(), *Callee = Call.getCalledFunction();
  if (!Callee || Callee == Caller || Callee->isDeclaration() || Callee->isInterposable() || Call.isNoInline() ||
      Callee->isPresplitCoroutine() || Callee->getInstructionCount() > AccessorSize)
    return false;
  return Caller->getFnAttribute("target-features") == Callee->getFnAttribute("target-features") &&
         AttributeFuncs::areInlineCompatible(*Caller, *Callee) && isInlineViable(*Callee).isSuccess();
}

} // namespace

extern "C" {

// Inlines the small functions, such as `operator[]`, that nested loops call. Returns whether there were any.
bool eqopt_inline_accessors(LLVMValueRef Ref) {
  Function &Caller = *unwrap<Function>(Ref);
  if (Caller.hasOptNone() || Caller.hasOptSize())
    return false;
  bool Changed = false;
  SmallVector<CallBase *> Calls;
  DominatorTree Dominators(Caller);
  LoopInfo Loops(Dominators);
  for (Loop *Nest : Loops)
    for (BasicBlock *Block : Nest->blocks())
      for (Instruction &Inst : *Block)
        if (auto *Call = dyn_cast<CallBase>(&Inst); Call && !Nest->isInnermost())
          Calls.push_back(Call);
  for (unsigned Next = 0, Count = 0; Next < Calls.size() && Count < AccessorCount; ++Next) {
    InlineFunctionInfo Info;
    if (callsAccessor(*Calls[Next]) && InlineFunction(*Calls[Next], Info, /*MergeAttributes=*/true).isSuccess()) {
      Calls.append(Info.InlinedCallSites);
      Changed = true;
      ++Count;
    }
  }
  return Changed;
}

// Moves blocks, of which only the first is entered from outside, into a function of their own, if LLVM can.
void eqopt_outline(LLVMBasicBlockRef *Refs, size_t Count) {
  SmallVector<BasicBlock *> Blocks;
  for (LLVMBasicBlockRef Block : ArrayRef(Refs, Count))
    Blocks.push_back(unwrap(Block));
  Function &Caller = *Blocks.front()->getParent();
  // A call in a funclet would need a bundle.
  if (Caller.hasPersonalityFn() && isFuncletEHPersonality(classifyEHPersonality(Caller.getPersonalityFn())))
    return;
  CodeExtractor Extractor(Blocks, nullptr, false, nullptr, nullptr, nullptr, false, /*AllowAlloca=*/true, nullptr, "nest");
  if (Function *Outlined = Extractor.extractCodeRegion(CodeExtractorAnalysisCache(Caller))) {
    Outlined->removeFnAttr(Attribute::AlwaysInline);
    Outlined->addFnAttr(Attribute::NoInline);
  }
}
}

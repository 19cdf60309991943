// Moving code across calls, with LLVM's own utilities. Declared for Rust in shim.rs.

#include "llvm-c/Core.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/EHPersonalities.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/CodeExtractor.h"

using namespace llvm;

namespace {

// The most instructions in an accessor, and the most accessors that one function takes in.
const unsigned AccessorSize = 64, AccessorCount = 512;

// The attributes that say how code is compiled and checked. The others describe a function's entry or identity.
const StringRef CodeAttributes[] = {
    // The target.
    "target-cpu", "target-features", "target-abi", "tune-cpu", "min-legal-vector-width", "prefer-vector-width",
    "vscale_range", "use-soft-float", "noimplicitfloat", "mips16", "nomips16", "micromips", "nomicromips",
    "indirect-tls-seg-refs", "no-jump-tables", "trap-func-name", "implicit-section-name",
    // What the code may assume.
    "mustprogress", "nofree", "norecurse", "nounwind", "null_pointer_is_valid", "strictfp", "reciprocal-estimates",
    "denormal-fp-math", "denormal-fp-math-f32", "less-precise-fpmad", "no-infs-fp-math", "no-nans-fp-math",
    "no-signed-zeros-fp-math", "no-trapping-math",
    // What to optimize for.
    "cold", "hot", "minsize", "optdebug", "optforfuzzing", "optsize", "disable-tail-calls", "inline-max-stacksize",
    "no-inline-line-tables", "profile-sample-accurate", "use-sample-profile",
    // The stack.
    "uwtable", "frame-pointer", "noredzone", "backchain", "packed-stack", "split-stack", "stackrealign",
    "no-realign-stack", "probe-stack", "stack-probe-size", "no-stack-arg-probe",
    // Hardening.
    "ssp", "sspreq", "sspstrong", "stack-protector-buffer-size", "safestack", "shadowcallstack", "hw-shadow-stack",
    "speculative_load_hardening", "fn_ret_thunk_extern", "zero-call-used-regs", "sign-return-address",
    "sign-return-address-key", "branch-target-enforcement", "branch-protection-pauth-lr", "guarded-control-stack",
    "aarch64-jump-table-hardening", "ptrauth-auth-traps", "ptrauth-calls", "ptrauth-indirect-gotos", "ptrauth-returns",
    // Checks on each access or branch.
    "sanitize_address", "sanitize_alloc_token", "sanitize_hwaddress", "sanitize_memory", "sanitize_memtag",
    "sanitize_numerical_stability", "sanitize_thread", "sanitize_thread_no_checking_at_run_time", "sanitize_type",
    "nosanitize_bounds", "nosanitize_coverage", "disable_sanitizer_instrumentation", "noprofile", "skipprofile"};

StringRef nameOf(Attribute A) {
  return A.isStringAttribute() ? A.getKindAsString() : Attribute::getNameFromAttrKind(A.getKindAsEnum());
}

// How often each block of a function runs.
struct Frequencies {
  DominatorTree Dominators;
  LoopInfo Loops;
  BranchProbabilityInfo Branches;
  BlockFrequencyInfo Blocks;

  explicit Frequencies(Function &F)
      : Dominators(F), Loops(Dominators), Branches(F, Loops), Blocks(F, Branches, Loops) {}

  uint64_t count(BasicBlock *Block) { return Blocks.getBlockProfileCount(Block).value_or(0); }

  uint64_t hottest(ArrayRef<BasicBlock *> Among) {
    uint64_t Most = 0;
    for (BasicBlock *Block : Among)
      Most = std::max(Most, count(Block));
    return Most;
  }
};

// Whether inlining this early could show, though LLVM's inliner would agree to it.
bool mustStayApart(Function &Callee) {
  // LLVM adds these calls, and gives counters to their function, before it inlines.
  if (Callee.hasFnAttribute("instrument-function-entry") || Callee.hasFnAttribute("instrument-function-exit") ||
      any_of(instructions(Callee), IsaPred<InstrProfInstBase>))
    return true;
  // Its limit for a recursive caller holds for all, since one may only later turn out to call itself.
  uint64_t Frame = 0;
  for (Instruction &Inst : instructions(Callee))
    if (auto *Slot = dyn_cast<AllocaInst>(&Inst)) {
      std::optional<TypeSize> Bytes = Slot->getAllocationSize(Callee.getDataLayout());
      Frame = SaturatingAdd(Frame, Bytes ? Bytes->getKnownMinValue() : UINT64_MAX);
    }
  return Frame > InlineConstants::TotalAllocaSizeRecursiveCaller;
}

// LLVM's inliner for the calls of one function, with the analyses that it asks for.
class Inliner {
  template <typename T> using PerFunction = DenseMap<Function *, std::unique_ptr<T>>;

  TargetMachine *Machine;
  TargetLibraryInfoImpl Library;
  ProfileSummaryInfo Profile;
  PerFunction<TargetLibraryInfo> Libraries;
  PerFunction<AssumptionCache> Assumptions;
  PerFunction<Frequencies> Counts;

  template <typename T, typename... Args> static T &cached(PerFunction<T> &Known, Function &F, Args &&...Arguments) {
    std::unique_ptr<T> &Entry = Known[&F];
    if (!Entry)
      Entry = std::make_unique<T>(Arguments...);
    return *Entry;
  }

public:
  Inliner(Module &M, TargetMachine *Machine) : Machine(Machine), Library(M.getTargetTriple()), Profile(M) {}

  // Adds the calls that came in with the callee to `Exposed`.
  bool tryInline(CallBase &Call, SmallVectorImpl<CallBase *> &Exposed) {
    Function &Caller = *Call.getFunction(), &Callee = *Call.getCalledFunction();
    auto GetLibrary = [&](Function &F) -> const TargetLibraryInfo & { return cached(Libraries, F, Library, &F); };
    auto GetAssumptions = [&](Function &F) -> AssumptionCache & { return cached(Assumptions, F, F); };
    auto GetCounts = [&](Function &F) -> BlockFrequencyInfo & { return cached(Counts, F, F).Blocks; };
    TargetTransformInfo Target =
        Machine ? Machine->getTargetTransformInfo(Callee) : TargetTransformInfo(Callee.getDataLayout());
    if (!getInlineCost(Call, getInlineParams(), Target, GetAssumptions, GetLibrary, GetCounts, &Profile))
      return false;
    InlineFunctionInfo Info(GetAssumptions, &Profile, &GetCounts(Caller), &GetCounts(Callee));
    if (!InlineFunction(Call, Info, /*MergeAttributes=*/true).isSuccess())
      return false;
    Exposed.append(Info.InlinedCallSites);
    return true;
  }
};

bool mayOutlineFrom(Function &F) {
  // A call in a funclet would need a bundle.
  if (F.hasPersonalityFn() && isFuncletEHPersonality(classifyEHPersonality(F.getPersonalityFn())))
    return false;
  // A call would leave SME's streaming mode, with its own vector length, or give up its matrix registers.
  return none_of(F.getAttributes().getFnAttrs(), [](Attribute A) { return nameOf(A).starts_with("aarch64_"); });
}

void inheritAttributes(Function &Outlined, Function &Caller) {
  AttrBuilder Kept(Caller.getContext());
  for (Attribute A : Caller.getAttributes().getFnAttrs())
    if (is_contained(CodeAttributes, nameOf(A)) || nameOf(A).starts_with("no-builtin"))
      Kept.addAttribute(A);
  Kept.addAttribute(Attribute::NoInline);
  // The cost model prices a loop with a stride as scalar loads, which gathers are up to six times slower than.
  if (Attribute Features = Kept.getAttribute("target-features"); Caller.getParent()->getTargetTriple().isX86() &&
                                                                 Features.isValid())
    Kept.addAttribute("target-features", (Features.getValueAsString() + ",+prefer-no-gather,+prefer-no-scatter").str());
  LLVMContext &Context = Caller.getContext();
  Outlined.setAttributes(Outlined.getAttributes().removeFnAttributes(Context).addFnAttributes(Context, Kept));
  if (Caller.hasFnAttribute(Attribute::StrictFP))
    cast<CallBase>(Outlined.user_back())->addFnAttr(Attribute::StrictFP);
  if (Caller.hasGC())
    Outlined.setGC(Caller.getGC());
}

void inheritPlace(Function &Outlined, Function &Caller) {
  Outlined.setSection(Caller.getSection());
  Outlined.setPartition(Caller.getPartition());
  Outlined.setAlignment(Caller.getAlign());
  Outlined.setMetadata(LLVMContext::MD_section_prefix, Caller.getMetadata(LLVMContext::MD_section_prefix));
  // The linker may drop this copy of the group, so a local member must never be called from outside it.
  auto Inlines = [](User *U) { return isa<CallBase>(U) && cast<CallBase>(U)->hasFnAttr(Attribute::AlwaysInline); };
  if (Caller.hasFnAttribute(Attribute::NoInline) && !Caller.hasLocalLinkage() && none_of(Caller.users(), Inlines))
    Outlined.setComdat(Caller.getComdat());
}

// The extractor's subprogram has no line, and bears the mangled name.
void inheritSource(Function &Outlined, DISubprogram &Source, const char *Suffix) {
  DIBuilder Builder(*Outlined.getParent(), /*AllowUnresolved=*/false, Source.getUnit());
  DISubprogram *Blank = Outlined.getSubprogram();
  DISubprogram *Placed = Builder.createFunction(
      Source.getFile(), (Source.getName() + "." + Suffix).str(), Outlined.getName(), Source.getFile(), Source.getLine(),
      Blank->getType(), Source.getScopeLine(), Source.getFlags() & DINode::FlagAllCallsDescribed, Blank->getSPFlags());
  Builder.finalizeSubprogram(Placed);
  ValueToValueMapTy Map;
  Map.MD()[Blank].reset(Placed);
  Map.MD()[Source.getUnit()].reset(Source.getUnit());
  RemapFunction(Outlined, Map, RF_IgnoreMissingLocals | RF_ReuseAndMutateDistinctMDs);
}

// What a profile says of a nest.
struct Heat {
  uint64_t Entries = 0, Hottest = 0;
};

// Spares the original beside the call, which small sizes run, as much as can be of the call's presence.
void keepApart(Function &Outlined) {
  auto *Call = cast<CallInst>(Outlined.user_back());
  // Values that the original needs can then stay in their registers. A split stack's prologue would overwrite one.
  const Triple &Target = Outlined.getParent()->getTargetTriple();
  if ((Target.isX86_64() || Target.isAArch64()) && !Outlined.hasFnAttribute("split-stack")) {
    Outlined.setCallingConv(CallingConv::PreserveMost);
    Call->setCallingConv(CallingConv::PreserveMost);
  }
  // LLVM would merge a branch of unknown odds with the test that guards the original loop, and lose that guard.
  auto *Outcome = dyn_cast<BranchInst>(Call->getParent()->getTerminator());
  if (BasicBlock *Gate = Call->getParent()->getSinglePredecessor(); Gate && Outcome && Outcome->isConditional()) {
    bool FailsFirst = is_contained(successors(Gate), Outcome->getSuccessor(0));
    MDBuilder Weights(Outlined.getContext());
    Outcome->setMetadata(LLVMContext::MD_prof,
                         FailsFirst ? Weights.createUnlikelyBranchWeights() : Weights.createLikelyBranchWeights());
  }
}

// A chain of gates leads to the new code, and each to the original on its other side.
Heat heatOfOriginal(BasicBlock &NewCode) {
  BasicBlock *Gate = NewCode.getSinglePredecessor();
  if (!Gate)
    return {};
  Frequencies Before(*NewCode.getParent());
  Heat Found;
  for (BasicBlock *Other : successors(Gate))
    if (SmallVector<BasicBlock *> Original; Other != &NewCode) {
      Before.Dominators.getDescendants(Other, Original);
      Found.Hottest = Before.hottest(Original);
      Gate = Before.Dominators.getNode(Other)->getIDom()->getBlock();
    }
  Found.Entries = Before.count(Gate);
  return Found;
}

// New loops have no weights, so they could pass for cold and be compiled for size. The outermost make up for that.
void inheritHeat(Function &Outlined, Heat Original) {
  Outlined.setEntryCount(Original.Entries);
  Frequencies Guess(Outlined);
  for (Loop *Nest : Guess.Loops) {
    BasicBlock *Exiting = Nest->getExitingBlock();
    uint64_t Hottest = Guess.hottest(Nest->getBlocks());
    if (!Exiting || Exiting->getTerminator()->getNumSuccessors() != 2 || !Hottest || Hottest >= Original.Hottest)
      continue;
    bool LeavesFirst = !Nest->contains(Exiting->getTerminator()->getSuccessor(0));
    double Trips = Guess.Branches.getEdgeProbability(Exiting, unsigned(!LeavesFirst)).scaleByInverse(1);
    uint32_t Stays = std::min(Trips * Original.Hottest / Hottest, double(INT32_MAX));
    MDBuilder Builder(Outlined.getContext());
    MDNode *Weights = LeavesFirst ? Builder.createBranchWeights(1, Stays) : Builder.createBranchWeights(Stays, 1);
    Exiting->getTerminator()->setMetadata(LLVMContext::MD_prof, Weights);
  }
}

// With `Aggregate`, the new function takes all its inputs through one pointer.
Function *outline(ArrayRef<BasicBlock *> Blocks, const char *Suffix, bool Aggregate) {
  Function &Caller = *Blocks.front()->getParent();
  if (!mayOutlineFrom(Caller))
    return nullptr;
  // LLVM would move a variable along if only the region uses it, and so lose what it holds from one run to the next.
  SmallPtrSet<BasicBlock *, 32> Region(from_range, Blocks);
  SmallVector<Instruction *> Anchors;
  for (Instruction &Inst : instructions(Caller))
    if (isa<AllocaInst>(Inst) && !Region.contains(Inst.getParent()))
      Anchors.push_back(new FreezeInst(&Inst, "", std::next(Inst.getIterator())));
  CodeExtractor Extractor(Blocks, nullptr, Aggregate, nullptr, nullptr, nullptr, false, /*AllowAlloca=*/true, nullptr,
                          Suffix);
  Function *Outlined = Extractor.extractCodeRegion(CodeExtractorAnalysisCache(Caller));
  for (Instruction *Anchor : Anchors)
    Anchor->eraseFromParent();
  if (!Outlined)
    return nullptr;
  inheritAttributes(*Outlined, Caller);
  inheritPlace(*Outlined, Caller);
  if (DISubprogram *Source = Caller.getSubprogram())
    inheritSource(*Outlined, *Source, Suffix);
  return Outlined;
}

} // namespace

extern "C" {

// Whether LLVM has yet to add gcov's counters, which count the lines and branches that it then finds.
bool eqopt_awaits_gcov(LLVMModuleRef M) {
  return unwrap(M)->getNamedMetadata("llvm.gcov") && !unwrap(M)->getFunction("__llvm_gcov_writeout");
}

// Whether a compiler that made the module has `Part` in its name.
bool eqopt_is_made_by(LLVMModuleRef M, const char *Part) {
  auto Matches = [Part](const MDNode *Producer) {
    auto *Name = Producer->getNumOperands() ? dyn_cast_or_null<MDString>(Producer->getOperand(0)) : nullptr;
    return Name && Name->getString().contains(Part);
  };
  NamedMDNode *Producers = unwrap(M)->getNamedMetadata("llvm.ident");
  return Producers && any_of(Producers->operands(), Matches);
}

// Inlines the small functions, such as `operator[]`, that nested loops call, where LLVM's inliner would.
// With `Iterators`, also those outside the loops, which build them.
// Returns whether there were any. `Machine` is null if this LLVM lacks the target.
bool eqopt_inline_accessors(LLVMValueRef Ref, TargetMachine *Machine, bool Iterators) {
  Function &Caller = *unwrap<Function>(Ref);
  if (Caller.hasOptNone() || Caller.hasOptSize())
    return false;
  SmallVector<CallBase *> Calls;
  DominatorTree Dominators(Caller);
  LoopInfo Loops(Dominators);
  for (Loop *Nest : Loops)
    for (BasicBlock *Block : Nest->blocks())
      for (Instruction &Inst : *Block)
        if (auto *Call = dyn_cast<CallBase>(&Inst); Call && !Nest->isInnermost())
          Calls.push_back(Call);
  if (Iterators && !Calls.empty())
    for (Instruction &Inst : instructions(Caller))
      if (auto *Call = dyn_cast<CallBase>(&Inst); Call && !Loops.getLoopFor(Inst.getParent()))
        Calls.push_back(Call);
  // For each call, the functions that it came through, so that a recursion is not unrolled.
  SmallVector<SmallVector<Function *, 4>> Chains(Calls.size(), {&Caller});
  std::optional<Inliner> Judge;
  unsigned Count = 0;
  for (unsigned Next = 0; Next < Calls.size() && Count < AccessorCount; ++Next) {
    Function *Callee = Calls[Next]->getCalledFunction();
    if (!Callee || Callee->isDeclaration() || is_contained(Chains[Next], Callee) ||
        Callee->getInstructionCount() > AccessorSize || mustStayApart(*Callee))
      continue;
    if (!Judge)
      Judge.emplace(*Caller.getParent(), Machine);
    if (Judge->tryInline(*Calls[Next], Calls)) {
      SmallVector<Function *, 4> Chain = Chains[Next];
      Chain.push_back(Callee);
      Chains.resize(Calls.size(), Chain);
      ++Count;
    }
  }
  return Count > 0;
}

// Moves blocks, of which only the first is entered from outside, into a function of their own, if LLVM can.
void eqopt_outline_nest(LLVMBasicBlockRef *Refs, size_t Count, uint64_t VectorBits) {
  ArrayRef Blocks(reinterpret_cast<BasicBlock **>(Refs), Count);
  Function &Caller = *Blocks.front()->getParent();
  Heat Original = Caller.hasProfileData() ? heatOfOriginal(*Blocks.front()) : Heat();
  Function *Outlined = outline(Blocks, "nest", /*Aggregate=*/false);
  if (!Outlined)
    return;
  keepApart(*Outlined);
  // x86 splits a vector that is wider than it prefers, unless a function is said to need it.
  AttributeFuncs::updateMinLegalVectorWidthAttr(*Outlined, VectorBits);
  if (Caller.hasProfileData())
    inheritHeat(*Outlined, Original);
}

// The same, but the call that ends the block before them gets the new function and its inputs, and takes their place.
void eqopt_outline_team(LLVMBasicBlockRef *Refs, size_t Count) {
  ArrayRef Blocks(reinterpret_cast<BasicBlock **>(Refs), Count);
  auto *Fork = cast<CallInst>(Blocks.front()->getSinglePredecessor()->getTerminator()->getPrevNode());
  Function *Outlined = outline(Blocks, "team", /*Aggregate=*/true);
  if (!Outlined)
    return;
  auto *Call = cast<CallInst>(Outlined->user_back());
  Fork->moveBefore(Call->getIterator());
  Fork->setArgOperand(0, Outlined);
  Fork->setArgOperand(1, Call->getArgOperand(0));
  Call->eraseFromParent();
}
}

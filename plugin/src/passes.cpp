// Where eqopt runs in LLVM's pipelines, and the edits that LLVM's C API lacks. Declared for Rust in host.rs.

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

// The same as `Stage` and `Level` in Rust.
enum class Stage : int { All, Enqueue, Globalize, Loops, Scalar, Lds };
enum class Level : int { Passed, Missed, Warning };

// Returns false after a failure, which may have left the module half edited.
extern "C" bool eqopt_run_stage(Module *M, Stage S, bool ForSize, void *Drafts);

namespace {

// The most instructions, before preparation, in a function that may turn out to be an accessor.
const unsigned RawAccessorSize = 512;

bool mayDraft(Function &F) {
  return !F.isDeclaration() && F.hasName() && !F.hasOptNone() && !F.isPresplitCoroutine() &&
         none_of(F, [](BasicBlock &Block) { return Block.hasAddressTaken(); });
}

bool hasNest(Function &F) {
  if (!mayDraft(F) || F.hasAvailableExternallyLinkage())
    return false;
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  return any_of(Loops, [](Loop *L) { return !L->isInnermost(); });
}

// Copies of the functions with nests and of the small functions that they call, which stand in under their names.
// Preparing a function changes how LLVM compiles it, so that is done to a copy, kept only if a nest was improved.
class Drafts {
  MapVector<Function *, Function *> Copies;

  Function *add(Function &F) {
    if (!Copies.contains(&F)) {
      ValueToValueMapTy Values;
      Function *Copy = Function::Create(F.getFunctionType(), F.getLinkage(), F.getAddressSpace(), "", F.getParent());
      for (auto [Old, New] : zip(F.args(), Copy->args()))
        Values[&Old] = &New;
      SmallVector<ReturnInst *> Returns;
      CloneFunctionInto(Copy, &F, Values, CloneFunctionChangeType::LocalChangesOnly, Returns);
      Copy->takeName(&F);
      Copies[&F] = Copy;
    }
    return Copies[&F];
  }

public:
  explicit Drafts(Module &M) {
    for (Function *F : to_vector(make_pointer_range(M)))
      if (hasNest(*F))
        add(*F);
    for (size_t Next = 0; Next < Copies.size(); ++Next)
      for (Instruction &Inst : instructions(*at(Next)))
        if (auto *Call = dyn_cast<CallBase>(&Inst))
          if (Function *Callee = Call->getCalledFunction())
            if (mayDraft(*Callee) && Callee->getInstructionCount() <= RawAccessorSize)
              Call->setCalledFunction(add(*Callee));
  }

  Function *at(size_t Index) { return Index < Copies.size() ? Copies.begin()[Index].second : nullptr; }

  // Gives the original the body of its copy.
  void adopt(size_t Index) {
    auto [F, Copy] = Copies.begin()[Index];
    for (BasicBlock &Block : *F)
      Block.dropAllReferences();
    F->erase(F->begin(), F->end());
    F->splice(F->end(), Copy);
    for (auto [Old, New] : zip(Copy->args(), F->args()))
      Old.replaceAllUsesWith(&New);
    F->copyAttributesFrom(Copy);
    F->setSubprogram(Copy->getSubprogram());
  }

  ~Drafts() {
    for (auto [F, Copy] : Copies) {
      F->takeName(Copy);
      Copy->replaceAllUsesWith(F);
      Copy->eraseFromParent();
    }
  }
};

bool concerns(Stage S, Module &M) {
  bool IsAmdGpu = M.getTargetTriple().isAMDGCN();
  switch (S) {
  case Stage::Enqueue:
    return IsAmdGpu;
  case Stage::Globalize:
    return M.getModuleFlag("openmp-device");
  case Stage::Loops:
    // On a GPU a rescheduled nest can hide when shared memory is dead.
    return !M.getTargetTriple().isGPU() && any_of(M, hasNest);
  case Stage::Lds:
    return IsAmdGpu && any_of(M.globals(), [](GlobalVariable &G) { return G.getAddressSpace() == 3; });
  default:
    return true;
  }
}

// -Os and -Oz mark every function, and that lasts until the link and the back end.
bool isForSize(Module &M) {
  return all_of(M, [](Function &F) { return F.isDeclaration() || F.hasOptSize() || F.hasOptNone(); });
}

// Module's own move assignment leaves named metadata dangling.
void restore(Module &M, Module &Backup) {
  M.dropAllReferences();
  for (GlobalValue *Old : to_vector(make_pointer_range(M.global_values()))) {
    Old->replaceAllUsesWith(PoisonValue::get(Old->getType()));
    Old->eraseFromParent();
  }
  for (GlobalValue *Saved : to_vector(make_pointer_range(Backup.global_values()))) {
    Saved->removeFromParent();
    if (auto *Object = dyn_cast<GlobalObject>(Saved); Object && Object->hasComdat())
      Object->setComdat(M.getOrInsertComdat(Object->getComdat()->getName()));
    if (auto *F = dyn_cast<Function>(Saved))
      M.getFunctionList().push_back(F);
    else if (auto *Variable = dyn_cast<GlobalVariable>(Saved))
      M.insertGlobalVariable(Variable);
    else if (auto *Alias = dyn_cast<GlobalAlias>(Saved))
      M.insertAlias(Alias);
    else
      M.insertIFunc(cast<GlobalIFunc>(Saved));
  }
  for (NamedMDNode &List : M.named_metadata()) {
    List.clearOperands();
    if (NamedMDNode *Saved = Backup.getNamedMetadata(List.getName()))
      for (MDNode *Node : Saved->operands())
        List.addOperand(Node);
  }
}

bool runStage(Module &M, Stage S, FunctionAnalysisManager *Analyses = nullptr) {
  if (!concerns(S, M))
    return false;
  // Functions may be erased.
  if (Analyses)
    Analyses->clear();
  std::unique_ptr<Module> Backup = CloneModule(M);
  bool ForSize = isForSize(M);
  auto Copies = S == Stage::Loops ? std::make_unique<Drafts>(M) : nullptr;
  bool Succeeded = eqopt_run_stage(&M, S, ForSize, Copies.get());
  Copies.reset();
  if (!Succeeded)
    restore(M, *Backup);
  return true;
}

struct EqoptPass : PassInfoMixin<EqoptPass> {
  Stage S;
  explicit EqoptPass(Stage S) : S(S) {}
  static StringRef name() { return "eqopt"; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) {
    auto &Functions = Analyses.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
    return runStage(M, S, &Functions) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

void registerPasses(PassBuilder &Builder) {
  Builder.registerPipelineStartEPCallback([](ModulePassManager &Passes, OptimizationLevel Level) {
    if (Level != OptimizationLevel::O0)
      for (Stage S : {Stage::Enqueue, Stage::Globalize, Stage::Loops})
        Passes.addPass(EqoptPass(S));
  });
  Builder.registerOptimizerLastEPCallback([](ModulePassManager &Passes, OptimizationLevel Level, ThinOrFullLTOPhase) {
    if (Level != OptimizationLevel::O0)
      Passes.addPass(EqoptPass(Stage::Scalar));
  });
  Builder.registerPipelineParsingCallback(
      [](StringRef Name, ModulePassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (Name == "eqopt")
          Passes.addPass(EqoptPass(Stage::All));
        return Name == "eqopt";
      });
}

// Nothing in a module says that it is the whole device program, but the back end is about to assume so.
bool beforeCodeGen(Module &M, TargetMachine &Machine, CodeGenFileType, raw_pwrite_stream &) {
  if (Machine.getOptLevel() != CodeGenOptLevel::None)
    runStage(M, Stage::Lds);
  return false;
}

} // namespace

extern "C" {

PassPluginLibraryInfo eqopt_plugin_info(const char *Version) {
  return {LLVM_PLUGIN_API_VERSION, "eqopt", Version, registerPasses, beforeCodeGen};
}

Function *eqopt_draft(Drafts *Copies, size_t Index) { return Copies->at(Index); }

void eqopt_adopt_draft(Drafts *Copies, size_t Index) { Copies->adopt(Index); }

// A remark needs a function, so one on the module goes to its first. `Line` is 0 if unknown.
void eqopt_diagnose(Module *M, Level L, const char *Family, const char *Name, unsigned Line, const char *Message) {
  LLVMContext &Context = M->getContext();
  if (L == Level::Warning)
    return Context.diagnose(DiagnosticInfoGeneric(Message, DS_Warning));
  Function *F = M->getFunction(Name);
  if (!F || F->isDeclaration()) {
    auto First = find_if(*M, [](Function &F) { return !F.isDeclaration(); });
    if (First == M->end())
      return;
    F = &*First;
    Line = 0;
  }
  DISubprogram *Scope = F->getSubprogram();
  DiagnosticLocation Place(Scope && Scope->getLine() ? Scope : nullptr);
  if (Scope && Line)
    Place = DebugLoc(DILocation::get(Context, Line, 0, Scope));
  if (L == Level::Passed)
    Context.diagnose(OptimizationRemark("eqopt", Family, Place, &F->getEntryBlock()) << Message);
  else
    Context.diagnose(OptimizationRemarkMissed("eqopt", Family, Place, &F->getEntryBlock()) << Message);
}
}

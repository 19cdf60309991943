// Where eqopt runs in LLVM's pipelines, and the edits that LLVM's C API lacks. Declared for Rust in host.rs.

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

// The same as these types in Rust.
enum class Stage : int { Enqueue, Globalize, Loops, Scalar, Lds, Layout };
enum class ExtensionPoint : int { PipelineStart, OptimizerLast, BeforeCodeGen };
enum class Level : int { Passed, Missed, Analysis, Warning };

extern "C" bool eqopt_stage_at(ExtensionPoint Point, size_t Index, Stage *S);
// Null stands for all rounds. Returns false after a failure, which may have left the module half edited.
extern "C" bool eqopt_run_stage(Module *M, const Stage *S, bool ForSize, void *Saved);

extern "C" bool eqopt_is_made_by(LLVMModuleRef M, const char *Part);

namespace {

// One prefix stands for all the options, which Rust then parses as the command does.
cl::list<std::string> Options("eqopt-", cl::AlwaysPrefix, cl::value_desc("option"),
                              cl::desc("An option of the eqopt command, as in -eqopt-rules=loops"));

// The most instructions, before preparation, in a function that may turn out to be an accessor.
const unsigned RawAccessorSize = 512;

bool mayDraft(Function &F) {
  return !F.isDeclaration() && F.hasName() && !F.hasOptNone() && !F.isPresplitCoroutine() &&
         none_of(F, [](BasicBlock &Block) { return Block.hasAddressTaken(); });
}

// The functions with nested loops, then the small ones that those loops call.
SetVector<Function *> worthDrafting(Module &M) {
  SetVector<Function *> Found, Callees;
  bool IsRust = eqopt_is_made_by(wrap(&M), "rustc ");
  auto NoteCallees = [&](BasicBlock &Block) {
    for (Instruction &Inst : Block)
      if (auto *Call = dyn_cast<CallBase>(&Inst))
        if (Function *Callee = Call->getCalledFunction(); Callee && !Call->isNoInline() && !Callees.contains(Callee))
          if (mayDraft(*Callee) && Callee->getInstructionCount() <= RawAccessorSize)
            Callees.insert(Callee);
  };
  for (Function &F : M) {
    if (!mayDraft(F) || F.hasAvailableExternallyLinkage() || F.size() == 1)
      continue;
    DominatorTree Dominators(F);
    LoopInfo Loops(Dominators);
    for (Loop *Nest : Loops)
      if (!Nest->isInnermost()) {
        Found.insert(&F);
        for (BasicBlock *Block : Nest->blocks())
          NoteCallees(*Block);
      }
    // Rust builds its iterators ahead of the loops.
    if (IsRust && Found.contains(&F))
      for_each(F, NoteCallees);
  }
  for (size_t Next = 0; Next < Callees.size(); ++Next)
    for_each(*Callees[Next], NoteCallees);
  Found.insert_range(Callees);
  return Found;
}

// Gives `To` a copy of the body of `From`, with the very same debug scopes. Only one of the two may stay.
void copyBody(Function &From, Function &To) {
  ValueToValueMapTy Values;
  for (auto [Old, New] : zip(From.args(), To.args()))
    Values[&Old] = &New;
  SmallVector<BasicBlock *> Blocks;
  for (BasicBlock &Block : From)
    Values[&Block] = Blocks.emplace_back(CloneBasicBlock(&Block, Values, "", &To));
  remapInstructionsInBlocks(Blocks, Values);
  DenseMap<DIAssignID *, DIAssignID *> Assignments;
  for (Instruction &Inst : instructions(To))
    at::remapAssignID(Assignments, Inst);
}

// Replaces the body of `To`. Moving a body there and back leaves even the order of its uses as it was.
void moveBody(Function &From, Function &To) {
  for (BasicBlock &Block : To)
    Block.dropAllReferences();
  To.erase(To.begin(), To.end());
  To.splice(To.end(), &From);
  for (auto [Old, New] : zip(From.args(), To.args()))
    Old.replaceAllUsesWith(&New);
}

// Module's own move assignment leaves named metadata dangling.
void restoreModule(Module &M, Module &Backup) {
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

// What a stage may edit, as it was before.
class Backup {
  Module &M;
  std::unique_ptr<Module> Whole;
  // Otherwise only some bodies are edited, and symbols added. Each of those bodies waits in a nameless function.
  MapVector<Function *, Function *> Holders;
  DenseSet<GlobalValue *> Symbols;
  // Preparing a function changes how LLVM compiles it, so it gets its own body back unless it was improved.
  SetVector<Function *> Drafts;

  Function &addHolder(Function &F) {
    if (Symbols.empty())
      Symbols.insert_range(make_pointer_range(M.global_values()));
    Function *Holder = Function::Create(F.getFunctionType(), F.getLinkage(), F.getAddressSpace(), "", &M);
    Holder->copyAttributesFrom(&F);
    Holder->setLinkage(GlobalValue::PrivateLinkage);
    Holder->setMetadata(LLVMContext::MD_prof, F.getMetadata(LLVMContext::MD_prof));
    Symbols.insert(Holder);
    return *(Holders[&F] = Holder);
  }

  // Inlining changes more than the body.
  static void putBack(Function &F, Function &Holder) {
    moveBody(Holder, F);
    F.setAttributes(Holder.getAttributes());
    F.setMetadata(LLVMContext::MD_prof, Holder.getMetadata(LLVMContext::MD_prof));
    F.setPersonalityFn(Holder.hasPersonalityFn() ? Holder.getPersonalityFn() : nullptr);
    if (!Holder.hasGC())
      F.clearGC();
  }

public:
  explicit Backup(Module &M) : M(M) {}

  void saveModule() {
    if (!Whole)
      Whole = CloneModule(M);
  }

  // A table of labels would go on naming the blocks of the edited body.
  void saveBodies(ArrayRef<Function *> Functions) {
    if (!all_of(Functions, [](Function *F) { return F && mayDraft(*F); }))
      return saveModule();
    for (Function *F : Functions)
      copyBody(*F, addHolder(*F));
  }

  void startDrafts(SetVector<Function *> Functions) {
    Drafts = std::move(Functions);
    for (Function *F : Drafts) {
      Function &Holder = addHolder(*F);
      moveBody(*F, Holder);
      copyBody(Holder, *F);
    }
  }

  Function *draft(size_t Index) { return Index < Drafts.size() ? Drafts[Index] : nullptr; }

  void adopt(Function &Draft) { Drafts.remove(&Draft); }

  // Ends the stage, and says whether it may have edited anything.
  bool finish(bool Succeeded) {
    if (Whole && !Succeeded)
      restoreModule(M, *Whole);
    for (auto [F, Holder] : Holders) {
      if (!Succeeded || Drafts.contains(F))
        putBack(*F, *Holder);
      Holder->eraseFromParent();
    }
    if (!Succeeded && !Holders.empty())
      for (GlobalValue *Symbol : to_vector(make_pointer_range(M.global_values())))
        if (!Symbols.contains(Symbol)) {
          Symbol->replaceAllUsesWith(PoisonValue::get(Symbol->getType()));
          Symbol->eraseFromParent();
        }
    return Whole || !Holders.empty();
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
    return !M.getTargetTriple().isGPU();
  case Stage::Layout:
    return IsAmdGpu || M.getTargetTriple().isNVPTX();
  case Stage::Scalar:
    return any_of(M, [](Function &F) { return !F.isDeclaration(); });
  case Stage::Lds:
    return IsAmdGpu && any_of(M.globals(), [](GlobalVariable &G) { return G.getAddressSpace() == 3; });
  }
  return true;
}

// -Os and -Oz mark every function, and that lasts until the link and the back end.
bool isForSize(Module &M) {
  return all_of(M, [](Function &F) { return F.isDeclaration() || F.hasOptSize() || F.hasOptNone(); });
}

bool runStage(Module &M, std::optional<Stage> S, FunctionAnalysisManager *Analyses = nullptr) {
  if (S && !concerns(*S, M))
    return false;
  SetVector<Function *> Drafts = S == Stage::Loops ? worthDrafting(M) : SetVector<Function *>();
  if (S == Stage::Loops && Drafts.empty())
    return false;
  // Functions may be erased.
  if (Analyses)
    Analyses->clear();
  bool ForSize = isForSize(M);
  Backup Saved(M);
  Saved.startDrafts(std::move(Drafts));
  return Saved.finish(eqopt_run_stage(&M, S ? &*S : nullptr, ForSize, &Saved));
}

struct EqoptPass : PassInfoMixin<EqoptPass> {
  std::optional<Stage> S;
  explicit EqoptPass(std::optional<Stage> S) : S(S) {}
  static StringRef name() { return "eqopt"; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) {
    auto &Functions = Analyses.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
    return runStage(M, S, &Functions) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

SmallVector<Stage> stagesAt(ExtensionPoint Point) {
  SmallVector<Stage> Stages;
  for (Stage S; eqopt_stage_at(Point, Stages.size(), &S);)
    Stages.push_back(S);
  return Stages;
}

void registerPasses(PassBuilder &Builder) {
  Builder.registerPipelineStartEPCallback([](ModulePassManager &Passes, OptimizationLevel Level) {
    if (Level != OptimizationLevel::O0)
      for (Stage S : stagesAt(ExtensionPoint::PipelineStart))
        Passes.addPass(EqoptPass(S));
  });
  Builder.registerOptimizerLastEPCallback([](ModulePassManager &Passes, OptimizationLevel Level, ThinOrFullLTOPhase) {
    if (Level != OptimizationLevel::O0)
      for (Stage S : stagesAt(ExtensionPoint::OptimizerLast))
        Passes.addPass(EqoptPass(S));
  });
  Builder.registerPipelineParsingCallback(
      [](StringRef Name, ModulePassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (Name == "eqopt")
          Passes.addPass(EqoptPass(std::nullopt));
        return Name == "eqopt";
      });
}

// Nothing in a module says that it is the whole device program, but the back end is about to assume so.
bool beforeCodeGen(Module &M, TargetMachine &Machine, CodeGenFileType, raw_pwrite_stream &) {
  if (Machine.getOptLevel() != CodeGenOptLevel::None)
    for (Stage S : stagesAt(ExtensionPoint::BeforeCodeGen))
      runStage(M, S);
  return false;
}

} // namespace

extern "C" {

PassPluginLibraryInfo eqopt_plugin_info(const char *Version) {
  return {LLVM_PLUGIN_API_VERSION, "eqopt", Version, registerPasses, beforeCodeGen};
}

// Null past the last.
const char *eqopt_option(size_t Index) { return Index < Options.size() ? Options[Index].c_str() : nullptr; }

void eqopt_save_module(Backup *Saved) { Saved->saveModule(); }

// Null stands for a function that was not found by its name.
void eqopt_save_bodies(Backup *Saved, Function **Functions, size_t Count) { Saved->saveBodies({Functions, Count}); }

Function *eqopt_draft(Backup *Saved, size_t Index) { return Saved->draft(Index); }

void eqopt_adopt_draft(Backup *Saved, Function *Draft) { Saved->adopt(*Draft); }

// A remark needs a function, so one on the module goes to its first. `Line` is 0 if unknown.
void eqopt_diagnose(Module *M, Level L, const char *Family, const char *Name, const char *File, unsigned Line,
                    unsigned Column, const char *Message) {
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
  if (Scope && Line) {
    // The line may be in another file than the function is.
    bool IsOwnFile = File == Scope->getFilename() || File == (Scope->getDirectory() + "/" + Scope->getFilename()).str();
    DIFile *Source = IsOwnFile ? Scope->getFile() : DIFile::get(Context, File, Scope->getUnit()->getDirectory());
    Place = DebugLoc(DILocation::get(Context, Line, Column, DILexicalBlockFile::get(Context, Scope, Source, 0)));
  }
  if (L == Level::Passed)
    Context.diagnose(OptimizationRemark("eqopt", Family, Place, &F->getEntryBlock()) << Message);
  else if (L == Level::Missed)
    Context.diagnose(OptimizationRemarkMissed("eqopt", Family, Place, &F->getEntryBlock()) << Message);
  else
    Context.diagnose(OptimizationRemarkAnalysis("eqopt", Family, Place, &F->getEntryBlock()) << Message);
}
}

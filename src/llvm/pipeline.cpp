// Running LLVM's pipeline on OpenMP device code. Declared for Rust in shim.rs.

#include "llvm-c/Core.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/Support/MemoryBuffer.h"

#include <set>

using namespace llvm;

// Adds the functions that get an alloca of `Caller` in a call marked `tail`, which promises that they do not use it.
static void findFalseTailCalls(const Function &Caller, std::set<std::string> &Callees) {
  for (const Instruction &Inst : instructions(Caller)) {
    auto *Call = dyn_cast<CallInst>(&Inst);
    if (!Call || !Call->isTailCall() || !Call->getCalledFunction())
      continue;
    SmallVector<const Value *> Objects;
    for (const Value *Argument : Call->args())
      if (Argument->getType()->isPointerTy())
        getUnderlyingObjects(Argument, Objects);
    if (any_of(Objects, IsaPred<AllocaInst>))
      Callees.insert(Call->getCalledFunction()->getName().str());
  }
}

// Bitcode from which the reader restores the order of each value's uses.
extern "C" LLVMMemoryBufferRef eqopt_write_with_use_lists(LLVMModuleRef M) {
  std::string Bytes;
  raw_string_ostream Stream(Bytes);
  WriteBitcodeToFile(*unwrap(M), Stream, /*ShouldPreserveUseListOrder=*/true);
  return wrap(MemoryBuffer::getMemBufferCopy(Bytes).release());
}

// Returns whether `Passes` ran and left valid IR. `openmp-opt` can break a module, and later passes may then crash, so
// they are skipped. The C API can only abort the process at that point.
//
// Later passes may drop a false `tail` call, so its callee is noted at once, and declared at the end as `eqopt.tail.NAME`.
extern "C" bool eqopt_run_passes_while_valid(LLVMModuleRef Ref, const char *Passes, TargetMachine *Machine) {
  Module &M = *unwrap(Ref);
  bool IsBroken = false;
  std::set<std::string> TailCallees;
  PassInstrumentationCallbacks Callbacks;
  Callbacks.registerAfterPassCallback([&](StringRef Pass, Any Unit, const PreservedAnalyses &) {
    if (Pass == "OpenMPOptCGSCCPass")
      for (LazyCallGraph::Node &Node : *any_cast<const LazyCallGraph::SCC *>(Unit))
        findFalseTailCalls(Node.getFunction(), TailCallees);
    IsBroken |= Pass == "OpenMPOptPass" && verifyModule(M);
  });
  Callbacks.registerShouldRunOptionalPassCallback([&](StringRef, Any) { return !IsBroken; });
  OptNoneInstrumentation OptNone(/*DebugLogging=*/false);
  OptNone.registerCallbacks(Callbacks);

  PassBuilder Builder(Machine, PipelineTuningOptions(), std::nullopt, &Callbacks);
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Components;
  ModuleAnalysisManager Modules;
  Builder.registerLoopAnalyses(Loops);
  Builder.registerFunctionAnalyses(Functions);
  Builder.registerCGSCCAnalyses(Components);
  Builder.registerModuleAnalyses(Modules);
  Builder.crossRegisterProxies(Loops, Functions, Components, Modules);

  ModulePassManager Pipeline;
  if (errorToBool(Builder.parsePassPipeline(Pipeline, Passes)))
    return false;
  Pipeline.run(M, Modules);
  for (const std::string &Name : TailCallees)
    M.getOrInsertFunction("eqopt.tail." + Name, Type::getVoidTy(M.getContext()));
  return !IsBroken && !verifyModule(M);
}

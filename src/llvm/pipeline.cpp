// Running LLVM's pipeline on OpenMP device code. Declared for Rust in shim.rs.

#include "llvm-c/Core.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

// Bitcode from which the reader restores the order of each value's uses.
extern "C" LLVMMemoryBufferRef eqopt_write_with_use_lists(LLVMModuleRef M) {
  std::string Bytes;
  raw_string_ostream Stream(Bytes);
  WriteBitcodeToFile(*unwrap(M), Stream, /*ShouldPreserveUseListOrder=*/true);
  return wrap(MemoryBuffer::getMemBufferCopy(Bytes).release());
}

// Returns whether `Passes` ran and left valid IR. `openmp-opt` can break a module, and later passes may then crash, so
// they are skipped. The C API can only abort the process at that point.
extern "C" bool eqopt_run_passes_while_valid(LLVMModuleRef Ref, const char *Passes, TargetMachine *Machine) {
  Module &M = *unwrap(Ref);
  bool IsBroken = false;
  PassInstrumentationCallbacks Callbacks;
  Callbacks.registerAfterPassCallback([&](StringRef Pass, Any, const PreservedAnalyses &) {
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
  return !IsBroken && !verifyModule(M);
}

; Vectors, spans and `at`, once their accessors are inlined by LLVM or by `--prepare`.
; RUN: clang++ -std=c++20 -O2 -Xclang -disable-llvm-passes -c -emit-llvm %S/Inputs/containers.cpp -o raw.bc
; RUN: opt -passes='cgscc(inline,function(sroa,early-cse,simplifycfg))' raw.bc -o in.bc
; RUN: %S/Inputs/compare-module in.bc | FileCheck %s
; RUN: %S/Inputs/compare-module raw.bc --prepare | FileCheck %s

; CHECK: members:{{.*}} rescheduled
; CHECK: sized:{{.*}} rescheduled
; CHECK: ranged:{{.*}} rescheduled
; CHECK: iterated:{{.*}} rescheduled
; CHECK: checked:{{.*}} rescheduled

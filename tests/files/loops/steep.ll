; RUN: clang-22 -O2 -Xclang -disable-llvm-passes -c -emit-llvm %S/Inputs/steep.c -o raw.bc
; RUN: eqopt raw.bc --prepare -o /dev/null --report - | FileCheck %s

; CHECK: its bounds are large multiples of outer counters

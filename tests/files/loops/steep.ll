; RUN: clang-22 -O2 -Xclang -disable-llvm-passes -c -emit-llvm %S/Inputs/steep.c -o raw.bc
; RUN: eqopt raw.bc --prepare -o /dev/null --report - | FileCheck %s

; CHECK: too many of its bounds are multiples of outer counters

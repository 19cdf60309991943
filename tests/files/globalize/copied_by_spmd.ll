; A closure that regions only read need not leave the stack in a kernel that LLVM makes SPMD.
; RUN: clang-22 @%S/Inputs/device.flags --offload-arch=gfx90a -Xclang -disable-llvm-passes %S/Inputs/read_captures.cpp -o %t.ll
; RUN: eqopt %t.ll --prepare --rules globalize -o %t --report - | FileCheck %s --implicit-check-not='is globalized'
; CHECK: (a local) stays on the stack, since in SPMD mode each thread has a copy

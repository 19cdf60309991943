; Nests that are almost parallel, almost reductions or almost apart, through LLVM's vectorizer.
; RUN: printf '[loops]\nbreak-even-trips = 0\nleast-gain = 0\n' > eager.toml
; RUN: CFLAGS=-march=native %S/Inputs/compare %S/Inputs/hazards.c --cost eager.toml | FileCheck %s
; RUN: clang -O3 -march=native out.ll -o vectorized && ./vectorized | cmp - in.bc.txt

; CHECK: pairs:{{.*}} rescheduled
; CHECK: greatest:{{.*}} rescheduled as {{.*}}(for 1 0
; CHECK: records:{{.*}} left alone: no order

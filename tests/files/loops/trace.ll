; The trace shows each instance in its new order, with its old counters and the scalars that it reads.
; RUN: clang -O2 -Xclang -disable-llvm-passes -c -emit-llvm %S/Inputs/traced.c -o raw.bc
; RUN: eqopt raw.bc --prepare --trace-statements -o out.bc && clang -O2 out.bc -o traced
; RUN: ./traced 2>&1 | FileCheck %s --match-full-lines

; CHECK:      S1(0)
; CHECK-NEXT: S1(1)
; CHECK-NEXT: S2(0,0) 0.5
; CHECK-NEXT: S2(1,0) 0.5
; CHECK-NEXT: S2(0,1) 1.5
; CHECK-NEXT: S2(1,1) 2.5
; CHECK-NEXT: S3(0) 11.5
; CHECK-NEXT: S3(1) 22.5

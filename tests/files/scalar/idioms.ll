; C idioms give the same results after the rules, under each cost model and extractor, with debug info.
; RUN: clang-22 -w -g -O2 -fwrapv -Xclang -disable-llvm-passes -c -emit-llvm %S/Inputs/idioms.c -o raw.bc
; RUN: lli-22 raw.bc > expected
; RUN: eqopt raw.bc --prepare --rules scalar -o speed.ll && lli-22 speed.ll | cmp - expected
; RUN: eqopt raw.bc --prepare --rules scalar --cost size | lli-22 | cmp - expected
; RUN: eqopt raw.bc --prepare --rules scalar --extractor tree --mcpu gfx90a | lli-22 | cmp - expected
; RUN: FileCheck %s < speed.ll
; RUN: cmp <(eqopt raw.bc --prepare -j 1) <(eqopt raw.bc --prepare -j 3)

; CHECK-LABEL: define {{.*}} @cancel_uint32_t(
; CHECK-NOT:     {{sub|xor}}
; CHECK:         ret i32 {{.*}} !dbg
; CHECK-LABEL: define {{.*}} @factor_lanes(
; CHECK-NOT:     mul
; CHECK:         ret <4 x i32>

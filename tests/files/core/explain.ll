; `eqopt explain`, for each family and for each end that a rule can come to.
; RUN: split-file %s %t
; RUN: eqopt explain %t/scalar.ll --function f --rules %t/mine.rules | FileCheck %s --check-prefix=CHAIN
; CHAIN: == before
; CHAIN: %m = xor i32 %a, %b
; CHAIN: == after
; CHAIN-NOT: xor
; CHAIN: == scalar: cost
; CHAIN: %s = (add i32 %d %2)
; CHAIN-NEXT: became (shl i32 %0 3)
; CHAIN-NEXT: by cancel: {{.*}} => %a
; CHAIN-NEXT: by shift: (mul i32 %0 8) => (shl i32 %0 3)
; CHAIN-NEXT: by self: (sub i32 %a %a) => 0
; CHAIN-NEXT: by zero: {{.*}} => %2
; CHAIN: from the input: cost {{.*}} more

; RUN: for rule in shift slow by-zero absent swap; do eqopt explain %t/scalar.ll --function f --rules %t/mine.rules --rule $rule; done \
; RUN:   | FileCheck %s --check-prefix=FATE
; FATE: mine.rules:4: (equal shift
; FATE-NEXT: used:
; FATE-NEXT: (mul i32 %0 8) => (shl i32 %0 3)
; FATE: guard failed: (power-of-two ?c) stopped
; FATE-NEXT: (mul i32 %s 7) with ?x = %s, ?c = 7
; FATE: (equal slow
; FATE-NEXT: lost on cost
; FATE-NEXT: (add i32 {{.*}} from slow: cost {{.*}} more
; FATE: (refine by-zero
; FATE-NEXT: refused:
; FATE: (equal absent
; FATE-NEXT: no match
; FATE: (equal swap
; FATE-NEXT: nothing new

; RUN: eqopt explain %t/scalar.ll --function f --rules %t/mine.rules --rule shfit 2> %t/error && exit 1; grep 'did you mean `shift`' %t/error
; RUN: eqopt explain %t/scalar.ll --function f --rule interchange | grep 'found nothing to work on'

; RUN: eqopt explain %t/scalar.ll --function f --rules default,%t/explosive.rules | FileCheck %s --check-prefix=BLAME
; BLAME: stopped at its budget
; BLAME: == growth
; BLAME-NEXT: nodes matches ms rule
; BLAME-NEXT: explode
; RUN: eqopt explain %t/scalar.ll --function f --rules default,%t/explosive.rules --rule explode | grep 'out of budget'
; RUN: eqopt %t/scalar.ll --rules %t/explosive.rules -o /dev/null --report - | FileCheck %s --check-prefix=REPORT
; REPORT: "growth": {
; REPORT-NEXT: "explode": {
; REPORT-NEXT: "matches": {{[1-9]}}
; REPORT-NEXT: "nodes": {{[1-9][0-9][0-9]}}

; RUN: eqopt explain %t/loops.ll --function clear --rules loops | FileCheck %s --check-prefix=LOOPS
; LOOPS: == loops: cost
; LOOPS: became (for 1
; LOOPS: by interchange: (for 0 0 1 (for 1 0 1
; LOOPS: not (for 0 0 1 (for 1 0 1 (stmt {{.*}} from the input: cost {{.*}} more
; RUN: eqopt explain %t/loops.ll --function clear --rules loops --rule unroll | grep 'guard failed: (trips-at-most ?i 0 ?body 8)'

; RUN: eqopt explain %t/lds.ll --function get | FileCheck %s --check-prefix=LDS
; LDS: == lds
; LDS: (lds `a` @get)
; LDS-NEXT: became
; LDS-NEXT: by lds-
; LDS: not (table `a` @get) from lds-table: cost

; RUN: eqopt explain %S/../enqueue/handles.ll --function first | FileCheck %s --check-prefix=ENQUEUE
; ENQUEUE: became (block-handle @first)
; ENQUEUE-NEXT: by runtime-handle:

; RUN: clang-22 -fopenmp --offload-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -O3 -g -S -emit-llvm \
; RUN:   -Xclang -disable-llvm-passes %t/escape.c -o %t/escape.ll
; RUN: eqopt explain %t/escape.ll --prepare --function count | FileCheck %s --check-prefix=GLOBALIZE
; GLOBALIZE: == globalize
; GLOBALIZE: @count:total
; GLOBALIZE-NEXT: became (by-value
; GLOBALIZE-NEXT: by
; GLOBALIZE: from the input: cost

;--- scalar.ll
define i32 @f(i32 %a, i32 %b, i32 %0) {
  %m = xor i32 %a, %b
  %back = xor i32 %m, %b
  %d = sub i32 %back, %a
  %2 = mul i32 %0, 8
  %s = add i32 %2, %d
  %t = mul i32 %s, 7
  ret i32 %t
}

;--- mine.rules
(refine cancel (xor (xor ?a ?b) ?b) ?a)
(refine self (sub ?a ?a) 0)
(equal zero (add ?x 0) ?x)
(equal shift (mul ?x ?c) (shl ?x (log2 ?c)) :if (power-of-two ?c))
(equal slow (mul ?x 7) (add (mul ?x 6) ?x))
(refine by-zero (mul ?x 7) (udiv ?x 0))
(equal absent (or ?x ?x) ?x)
(equal swap (mul ?x 7) (mul 7 ?x))

;--- explosive.rules
(refine explode (mul ?x ?y) (sub (mul (add ?x ?y) ?y) (mul (sub ?y ?x) (add ?y ?y))))

;--- loops.ll
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define void @clear(ptr noalias %a) {
entry:
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %cell = getelementptr inbounds [2048 x double], ptr %a, i64 %j, i64 %i
  store double 1.0, ptr %cell
  %j.next = add nuw nsw i64 %j, 1
  %more.j = icmp slt i64 %j.next, 2048
  br i1 %more.j, label %inner, label %latch
latch:
  %i.next = add nuw nsw i64 %i, 1
  %more.i = icmp slt i64 %i.next, 2048
  br i1 %more.i, label %outer, label %exit
exit:
  ret void
}

;--- lds.ll
target triple = "amdgcn-amd-amdhsa"

@a = internal addrspace(3) global [16 x i32] poison

define internal i32 @get(i32 %i) noinline {
  %cell = getelementptr i32, ptr addrspace(3) @a, i32 %i
  %value = load volatile i32, ptr addrspace(3) %cell
  ret i32 %value
}

define amdgpu_kernel void @one(i32 %i) "target-cpu"="gfx90a" {
  call i32 @get(i32 %i)
  ret void
}

define amdgpu_kernel void @two(i32 %i) {
  call i32 @get(i32 %i)
  ret void
}

;--- escape.c
#pragma omp declare target
__attribute__((noinline)) static void count(int *out) {
  int total = 7;
#pragma omp parallel for
  for (int i = 0; i < 4; i++) out[i] = total;
}
#pragma omp end declare target

void run(int *out) {
#pragma omp target map(out[:4])
  count(out);
}

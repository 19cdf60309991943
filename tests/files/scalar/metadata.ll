; A rewritten select keeps its profile and the mark of __builtin_unpredictable, and a division its accuracy.
; What would lose them is left alone.
; RUN: eqopt %s -S | FileCheck %s
; RUN: opt-22 -load-pass-plugin %P -passes=eqopt %s -S | FileCheck %s
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @negated(
; CHECK-NEXT: select i1 %c, i32 %b, i32 %a, !prof [[OFTEN:![0-9]+]], !unpredictable
define i32 @negated(i1 %c, i32 %a, i32 %b) {
  %n = xor i1 %c, true
  %s = select i1 %n, i32 %a, i32 %b, !prof !0, !unpredictable !1
  ret i32 %s
}

; CHECK-LABEL: @narrowed(
; CHECK-NEXT: select i1 %c, i32 %a, i32 %b, !unpredictable
; CHECK-NEXT: zext
define i64 @narrowed(i1 %c, i32 %a, i32 %b) {
  %x = zext i32 %a to i64
  %y = zext i32 %b to i64
  %s = select i1 %c, i64 %x, i64 %y, !unpredictable !1
  ret i64 %s
}

; CHECK-LABEL: @factored(
; CHECK-NEXT: select i1 %c, i32 %a, i32 %b, !prof [[SELDOM:![0-9]+]], !unpredictable
; CHECK-NEXT: add
define i32 @factored(i1 %c, i32 %x, i32 %a, i32 %b) {
  %p = add i32 %x, %a
  %q = add i32 %x, %b
  %s = select i1 %c, i32 %p, i32 %q, !unpredictable !1, !prof !0
  ret i32 %s
}

; CHECK-LABEL: @absorbed(
; CHECK-NEXT: select i1 %c, i32 30, i32 50, !prof [[SELDOM]], !annotation
; CHECK-NEXT: ret
define i32 @absorbed(i1 %c) {
  %s = select i1 %c, i32 3, i32 5, !prof !0
  %r = mul i32 %s, 10, !annotation !4
  ret i32 %r
}

; CHECK-LABEL: @negated_comparison(
; CHECK-NEXT: [[C:%.*]] = icmp uge i32 %x, %y
; CHECK-NEXT: select i1 [[C]], i32 %a, i32 %b, !prof [[EXPECTED:![0-9]+]]
define i32 @negated_comparison(i32 %x, i32 %y, i32 %a, i32 %b) {
  %c = icmp ult i32 %x, %y
  %n = xor i1 %c, true
  %s = select i1 %n, i32 %a, i32 %b, !prof !2
  ret i32 %s
}

; CHECK-LABEL: @expected(
; CHECK-NEXT: select i1 %c, i32 %b, i32 %a, !prof [[UNEXPECTED:![0-9]+]]
define i32 @expected(i1 %c, i32 %a, i32 %b) {
  %n = xor i1 %c, true
  %s = select i1 %n, i32 %a, i32 %b, !prof !2
  ret i32 %s
}

; CHECK-LABEL: @merged(
; CHECK-NEXT: %s = select i1 %c, i32 %a, i32 %b, !prof [[OFTEN]], !unpredictable
; CHECK-NEXT: mul i32 %s, %s
define i32 @merged(i1 %c, i32 %a, i32 %b) {
  %s = select i1 %c, i32 %a, i32 %b
  %n = xor i1 %c, true
  %t = select i1 %n, i32 %b, i32 %a, !prof !0, !unpredictable !1
  %r = mul i32 %s, %t
  ret i32 %r
}

; CHECK-LABEL: @minimum(
; CHECK-NEXT: icmp
; CHECK-NEXT: select {{.*}} !unpredictable
; CHECK-LABEL: @plain_minimum(
; CHECK-NEXT: @llvm.umin
define i32 @minimum(i32 %x, i32 %y) {
  %c = icmp ult i32 %x, %y
  %s = select i1 %c, i32 %x, i32 %y, !unpredictable !1
  ret i32 %s
}
define i32 @plain_minimum(i32 %x, i32 %y) {
  %c = icmp ult i32 %x, %y
  %s = select i1 %c, i32 %x, i32 %y
  ret i32 %s
}

; CHECK-LABEL: @no_choice(
; CHECK-NEXT: shl i32 %a, 3
define i32 @no_choice(i1 %c, i32 %a) {
  %s = select i1 %c, i32 %a, i32 %a, !prof !0
  %r = mul i32 %s, 8
  ret i32 %r
}

; CHECK-LABEL: @inexact(
; CHECK-NEXT: fdiv float %x, %y, !fpmath
define float @inexact(float %x, float %y) {
  %a = fneg float %x
  %b = fneg float %y
  %q = fdiv float %a, %b, !fpmath !3
  ret float %q
}

; One division must not serve both.
; CHECK-LABEL: @exact_and_inexact(
; CHECK-DAG: fdiv float {{.*}}, !fpmath
; CHECK-DAG: fdiv float %{{[a-z]}}, %{{[a-z]$}}
; CHECK: ret
define float @exact_and_inexact(float %x, float %y) {
  %a = fneg float %x
  %b = fneg float %y
  %q = fdiv float %a, %b, !fpmath !3
  %e = fdiv float %a, %b
  %r = fmul float %q, %e
  ret float %r
}

; CHECK-DAG: [[OFTEN]] = !{!"branch_weights", i32 2000, i32 1}
; CHECK-DAG: [[SELDOM]] = !{!"branch_weights", i32 1, i32 2000}
; CHECK-DAG: [[EXPECTED]] = !{!"branch_weights", !"expected", i32 1, i32 2000}
; CHECK-DAG: [[UNEXPECTED]] = !{!"branch_weights", !"expected", i32 2000, i32 1}
!0 = !{!"branch_weights", i32 1, i32 2000}
!1 = !{}
!2 = !{!"branch_weights", !"expected", i32 1, i32 2000}
!3 = !{float 2.5}
!4 = !{!"auto-init"}

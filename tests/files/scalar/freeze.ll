; A frozen value is fixed for all its users, so a rule may not overlook flags or refinements below the `freeze`.
; RUN: split-file %s parts && mv parts/* .
; RUN: eqopt in.ll -S --rules mine.rules | FileCheck %s

; CHECK-LABEL: @exact(
; CHECK: icmp eq i32 %x, 0
; CHECK-LABEL: @extra_flag(
; CHECK-NOT: icmp eq i32 %x, 0
; CHECK-LABEL: @refined(
; CHECK-NOT: icmp eq i32 %x, 0

;--- mine.rules
(refine frozen-count (icmp eq (lshr (freeze (ctlz (as i32 ?x))) 5) 1) (icmp eq ?x 0) :if (defined ?x))
(refine cancel (xor (xor ?a ?b) ?b) ?a)
;--- in.ll
define i1 @exact(i32 noundef %x, ptr %out) {
  %n = call i32 @llvm.ctlz.i32(i32 %x, i1 false)
  %f = freeze i32 %n
  store i32 %f, ptr %out
  %g = lshr i32 %f, 5
  %c = icmp eq i32 %g, 1
  ret i1 %c
}
define i1 @extra_flag(i32 noundef %x, ptr %out) {
  %n = call i32 @llvm.ctlz.i32(i32 %x, i1 true)
  %f = freeze i32 %n
  store i32 %f, ptr %out
  %g = lshr i32 %f, 5
  %c = icmp eq i32 %g, 1
  ret i1 %c
}
define i1 @refined(i32 noundef %x, i32 %y, ptr %out) {
  %n = call i32 @llvm.ctlz.i32(i32 %x, i1 false)
  %a = xor i32 %n, %y
  %b = xor i32 %a, %y
  %f = freeze i32 %b
  store i32 %f, ptr %out
  %g = lshr i32 %f, 5
  %c = icmp eq i32 %g, 1
  ret i1 %c
}

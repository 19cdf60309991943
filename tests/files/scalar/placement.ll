; Values are shared under dominance only, and nothing moves onto a path that did not compute it.
; RUN: eqopt %s --rules scalar -o %t.ll && FileCheck %s < %t.ll
; RUN: cmp <(lli-22 %s) <(lli-22 %t.ll)

; CHECK-LABEL: @siblings(
; CHECK:       left:
; CHECK-NEXT:    shl
; CHECK:       right:
; CHECK-NEXT:    shl
define i32 @siblings(i1 %c, i32 %x) {
  br i1 %c, label %left, label %right
left:
  %a = mul i32 %x, 4
  ret i32 %a
right:
  %b = shl i32 %x, 2
  ret i32 %b
}

; CHECK-LABEL: @dominated(
; CHECK-NEXT:    %a = shl i32 %x, 2
; CHECK:       later:
; CHECK-NEXT:    ret i32 %a
define i32 @dominated(i1 %c, i32 %x) {
  %a = shl i32 %x, 2
  br i1 %c, label %later, label %done
later:
  %b = mul i32 %x, 4
  ret i32 %b
done:
  ret i32 %a
}

; CHECK-LABEL: @guarded_division(
; CHECK-NOT:     udiv
; CHECK:       divide:
; CHECK-NEXT:    %q = udiv i32 %x, %y
define i32 @guarded_division(i32 %x, i32 %y) {
entry:
  %zero = icmp eq i32 %y, 0
  br i1 %zero, label %done, label %divide
divide:
  %same = add i32 %y, 0
  %q = udiv i32 %x, %same
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ %q, %divide ]
  ret i32 %r
}

; The shared product stays, so factoring would only add work.
; CHECK-LABEL: @sharing_counts(
; CHECK:         %r = add i32 %xa, %xb
define i32 @sharing_counts(i32 %x, i32 %a, i32 %b, ptr %p) {
  %xa = mul i32 %x, %a
  %xb = mul i32 %x, %b
  store volatile i32 %xa, ptr %p
  store volatile i32 %xb, ptr %p
  %r = add i32 %xa, %xb
  ret i32 %r
}

; CHECK-LABEL: @unreachable_cycle(
; CHECK:         %self = add i32 %self, %x
define i32 @unreachable_cycle(i32 %x) {
  %same = or i32 %x, 0
  ret i32 %same
dead:
  %self = add i32 %self, %same
  br label %dead
}

@format = constant [10 x i8] c"%d %d %d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
  %a = call i32 @siblings(i1 false, i32 5)
  %b = call i32 @dominated(i1 true, i32 6)
  %c = call i32 @guarded_division(i32 7, i32 0)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c)
  ret i32 0
}

; Each of two candidates has a better half, and the result takes both. The others are refused, each for its reason.
; RUN: eqopt %s -S --rules none --candidates %S/Inputs/candidates.ll -o out.ll 2> said.txt && FileCheck %s < out.ll
; RUN: eqopt verify %s out.ll && FileCheck %s --check-prefix=SAID < said.txt
; SAID: the candidate `f.wrong` is not used, as it is refuted; counterexample
; SAID: the candidate `stranger` is named after no function
; SAID: the candidate `guarded` is proved, but is not used
; SAID-NOT: candidate

; CHECK-LABEL: @f
; CHECK-DAG: [[LEFT:%.*]] = add i8 %a, %b
; CHECK-DAG: [[RIGHT:%.*]] = xor i8 %c, %d
; CHECK-NEXT: mul i8 [[LEFT]], [[RIGHT]]
; CHECK-NEXT: ret
define i8 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c, i8 noundef %d) {
  %1 = or i8 %a, %b
  %2 = and i8 %a, %b
  %left = add i8 %1, %2
  %3 = or i8 %c, %d
  %4 = and i8 %c, %d
  %right = sub i8 %3, %4
  %r = mul i8 %left, %right
  ret i8 %r
}

; CHECK-LABEL: @in_memory
; CHECK-NEXT: %x = load
; CHECK-NEXT: shl i8 %x, 2
; CHECK-NEXT: store
define void @in_memory(ptr %p) {
  %x = load i8, ptr %p
  %1 = mul i8 %x, 5
  %2 = sub i8 %1, %x
  store i8 %2, ptr %p
  ret void
}

; The candidate's shift is right only below the test, and a class has no position.
; CHECK-LABEL: @guarded
; CHECK: sdiv
define i8 @guarded(i8 %x) {
  %is_positive = icmp sgt i8 %x, 0
  br i1 %is_positive, label %positive, label %other
positive:
  %r = sdiv i8 %x, 4
  ret i8 %r
other:
  ret i8 0
}

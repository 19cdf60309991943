; RUN: eqopt %s -o %t.ll && FileCheck %s < %t.ll
; RUN: lli-22 %t.ll

; `nsz` lets %v be either zero, but the strict %w must be the negation of the one that is stored.
define double @one_choice_of_zero(double %x, double %y, ptr %p) {
  %d = fsub double %x, %y
  %e = fsub double %y, %x
  store volatile double %d, ptr %p
  store volatile double %e, ptr %p
  %v = fneg nnan nsz double %d
  store volatile double %v, ptr %p
  %w = fneg double %v
  ret double %w
}

define i32 @main() {
  %p = alloca double
  %w = call double @one_choice_of_zero(double 1.0, double 1.0, ptr %p)
  %stored = load i64, ptr %p
  %returned = bitcast double %w to i64
  %same = icmp eq i64 %stored, %returned
  %status = zext i1 %same to i32
  ret i32 %status
}

; CHECK-LABEL: @halves_depend_on_the_target(
; CHECK-NEXT:    bitcast
define i128 @halves_depend_on_the_target() {
  %r = bitcast ppc_fp128 0xM3FF00000000000000000000000000000 to i128
  ret i128 %r
}

; CHECK-LABEL: @no_new_call_under_strictfp(
; CHECK-NOT:     call
; CHECK:         ret
define i32 @no_new_call_under_strictfp(i32 %x, i32 %y) strictfp {
  %less = icmp ult i32 %x, %y
  %r = select i1 %less, i32 %x, i32 %y
  ret i32 %r
}

; If the difference is a NaN, its negation must have the other sign.
; CHECK-LABEL: @negated_nan(
; CHECK: fneg nsz float %d
define float @negated_nan(float %x, ptr %p) {
  %d = fsub float %x, %x
  store float %d, ptr %p
  %n = fneg nsz float %d
  ret float %n
}

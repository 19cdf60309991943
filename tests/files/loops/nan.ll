; A copy of a floating-point operation could give another NaN, so its result is passed on instead.
; RUN: eqopt %s --rules loops -S | FileCheck %s

; CHECK: nest.fast:
; CHECK: fmul
; CHECK-NOT: fmul
declare void @sink(float)

define void @once(float %x) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %square = fmul float %x, %x
  call void @sink(float %square)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 1
  br i1 %more, label %loop, label %exit
exit:
  call void @sink(float %square)
  ret void
}

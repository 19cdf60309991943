; LLVM's vectorizer takes the new inner loop, and not the one that it replaces.
; RUN: eqopt %s --rules loops -S | FileCheck %s
; RUN: eqopt %s --rules loops | opt -O2 -mtriple=x86_64 -S | grep 'store <4 x float>'
; RUN: opt -O2 -mtriple=x86_64 -S %s -o %t && ! grep 'store <4 x float>' %t

; CHECK: nest.test:
; CHECK: phi i32 [ %j1, %next ], [ 0, %nest.original ]
; CHECK: define internal {{.*}} @decay.nest(
define void @decay(i32 %n, i32 %m, ptr %a, ptr %b) {
entry:
  br label %columns
columns:
  %j = phi i32 [ 0, %entry ], [ %j1, %next ]
  %more.columns = icmp slt i32 %j, %m
  br i1 %more.columns, label %rows, label %exit
rows:
  %i = phi i32 [ 0, %columns ], [ %i1, %body ]
  %more.rows = icmp slt i32 %i, %n
  br i1 %more.rows, label %body, label %next
body:
  %row = mul nsw i32 %i, 1000
  %index = add nsw i32 %row, %j
  %from = getelementptr inbounds float, ptr %b, i32 %index
  %to = getelementptr inbounds float, ptr %a, i32 %index
  %x = load float, ptr %from
  %y = fmul float %x, 0.5
  store float %y, ptr %to
  %i1 = add nsw i32 %i, 1
  br label %rows
next:
  %j1 = add nsw i32 %j, 1
  br label %columns
exit:
  ret void
}

; A scalar that is also read by a branch with nothing in it still gets a buffer when its users are taken apart.
; RUN: opt %s -o in.bc && %S/Inputs/compare-module in.bc | FileCheck %s
; CHECK: broadcast:{{.*}} rescheduled as (for 0 0 {{[0-9]+}} (seq (for {{.*}} S1')

@matrix = global [1000 x [1000 x i32]] zeroinitializer
@column = global [8 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8]
@format = constant [10 x i8] c"%d %d %d\0A\00"

declare i32 @printf(ptr, ...)

; for i { t = b[i]; for j { a[j][i] = t }; if (t > 1) {} }
define void @broadcast(ptr noalias %a, ptr noalias %b, i64 %n) noinline {
entry:
  br label %outer

outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %join ]
  %i.test = icmp slt i64 %i, %n
  br i1 %i.test, label %row, label %exit

row:
  %source = getelementptr inbounds i32, ptr %b, i64 %i
  %t = load i32, ptr %source
  br label %inner

inner:
  %j = phi i64 [ 0, %row ], [ %j.next, %body ]
  %j.test = icmp slt i64 %j, %n
  br i1 %j.test, label %body, label %row.end

body:
  %target = getelementptr inbounds [1000 x i32], ptr %a, i64 %j, i64 %i
  store i32 %t, ptr %target
  %j.next = add nsw i64 %j, 1
  br label %inner

row.end:
  %is.large = icmp sgt i32 %t, 1
  br i1 %is.large, label %nothing, label %join

nothing:
  br label %join

join:
  %i.next = add nsw i64 %i, 1
  br label %outer

exit:
  ret void
}

define i32 @main() {
  call void @broadcast(ptr @matrix, ptr @column, i64 8)
  %first = load i32, ptr @matrix
  %second = load i32, ptr getelementptr (i32, ptr @matrix, i64 1)
  %third = load i32, ptr getelementptr (i32, ptr @matrix, i64 2)
  call i32 (ptr, ...) @printf(ptr @format, i32 %first, i32 %second, i32 %third)
  ret i32 0
}

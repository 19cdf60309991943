; Rules that need a flag which C cannot write, or that cross widths. `main` runs each on 4,096 inputs.
; RUN: eqopt %s --rules scalar --cost size -o after.ll && FileCheck %s < after.ll
; RUN: lli-22 %s > expected && lli-22 after.ll | cmp - expected

; CHECK-LABEL: @record_fits(
; CHECK-NEXT:    icmp {{ult i32 %length, 49|ule i32 %length, 48}}
define i32 @record_fits(i32 %start, i32 %length) {
  %body = add nuw i32 %start, 12
  %end = add nuw i32 %body, %length
  %limit = add nuw i32 %start, 60
  %fits = icmp ule i32 %end, %limit
  %r = zext i1 %fits to i32
  ret i32 %r
}

; CHECK-LABEL: @record_may_wrap(
; CHECK:         icmp ule i32 %end, %limit
define i32 @record_may_wrap(i32 %start, i32 %length) {
  %body = add i32 %start, -12
  %end = add i32 %body, %length
  %limit = add nuw i32 %start, 60
  %fits = icmp ule i32 %end, %limit
  %r = zext i1 %fits to i32
  ret i32 %r
}

; 40 + 40 / 4 = 50
; CHECK-LABEL: @grown_by_a_quarter(
; CHECK-NEXT:    icmp ult i32 %size, 40
define i32 @grown_by_a_quarter(i32 %size, i32 %unused) {
  %quarter = lshr i32 %size, 2
  %grown = add nuw i32 %quarter, %size
  %small = icmp ult i32 %grown, 50
  %r = zext i1 %small to i32
  ret i32 %r
}

; CHECK-LABEL: @doubled_capacity(
; CHECK-NOT:     select
define i32 @doubled_capacity(i32 %size, i32 %unused) {
  %step = call i32 @llvm.umax.i32(i32 %size, i32 1)
  %doubled = add nsw i32 %step, %size
  %wrapped = icmp ult i32 %doubled, %size
  %capped = call i32 @llvm.umin.i32(i32 %doubled, i32 100)
  %r = select i1 %wrapped, i32 100, i32 %capped
  ret i32 %r
}

; CHECK-LABEL: @field_across_a_byte(
; CHECK-NEXT:    lshr i32 %word, 3
; CHECK-NEXT:    trunc
; CHECK-NEXT:    and i8 %{{.*}}, 126
define i32 @field_across_a_byte(i32 %word, i32 %unused) {
  %byte = trunc i32 %word to i8
  %byte.down = lshr i8 %byte, 3
  %low = and i8 %byte.down, 30
  %word.down = lshr i32 %word, 3
  %narrow = trunc i32 %word.down to i8
  %high = and i8 %narrow, 96
  %field = or i8 %high, %low
  %r = call i32 @widen(i8 %field)
  ret i32 %r
}

; CHECK-LABEL: @fixed_point_step(
; CHECK-NEXT:    shl i32 %x, 2
; CHECK-NEXT:    add i32 %{{.*}}, 37
; CHECK-NEXT:    trunc
define i32 @fixed_point_step(i32 %x, i32 %unused) {
  %scaled = shl i32 %x, 10
  %moved = add i32 %scaled, 9500
  %whole = lshr i32 %moved, 8
  %byte = trunc i32 %whole to i8
  %r = call i32 @widen(i8 %byte)
  ret i32 %r
}

; CHECK-LABEL: @diagonal(
; CHECK:         getelementptr [22 x i8], ptr @format, i64 %i
; CHECK-NOT:     getelementptr
; CHECK:         ret
define i32 @diagonal(i32 %index, i32 %unused) {
  %i = zext i32 %index to i64
  %row.bytes = mul i64 %i, 20
  %row = getelementptr i8, ptr @format, i64 %row.bytes
  %cell = getelementptr i16, ptr %row, i64 %i
  %from = ptrtoint ptr @format to i32
  %to = ptrtoint ptr %cell to i32
  %r = sub i32 %to, %from
  ret i32 %r
}

define i32 @widen(i8 %byte) {
  %r = zext i8 %byte to i32
  ret i32 %r
}

@format = constant [4 x i8] c"%d\0A\00"
@functions = constant [7 x ptr] [ptr @record_fits, ptr @record_may_wrap, ptr @grown_by_a_quarter, ptr @doubled_capacity,
                                 ptr @field_across_a_byte, ptr @fixed_point_step, ptr @diagonal]
declare i32 @printf(ptr, ...)

define i32 @main() {
entry:
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  %which = lshr i32 %n, 12
  %slot = getelementptr ptr, ptr @functions, i32 %which
  %function = load ptr, ptr %slot
  %first = and i32 %n, 4095
  %second = urem i32 %n, 61
  %result = call i32 %function(i32 %first, i32 %second)
  call i32 (ptr, ...) @printf(ptr @format, i32 %result)
  %next = add i32 %n, 1
  %done = icmp eq i32 %next, 28672
  br i1 %done, label %exit, label %loop
exit:
  ret i32 0
}

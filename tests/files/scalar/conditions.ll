; Facts from branches, switches and assumptions are used where they hold, and nowhere else.
; RUN: eqopt %s --rules scalar -o %t.ll && FileCheck %s < %t.ll
; RUN: cmp <(lli-22 %s) <(lli-22 %t.ll)
; RUN: eqopt explain %s --function ordered | grep min-max-decided
; RUN: eqopt explain %s --function reuses_status | grep known-equal

; The rules decide what follows from a fact, and a user's guard sees it too.
; RUN: eqopt %s --rules scalar --without min-max-decided -S | FileCheck %s --check-prefix=WITHOUT
; RUN: echo '(refine mine (umin ?x ?y) ?y :if (eq ?x ?y))' > never.rules
; RUN: eqopt %s --rules never.rules -S | FileCheck %s --check-prefix=WITHOUT
; RUN: echo '(refine mine (umin ?x ?y) ?x :if (ugt ?y ?x))' > mine.rules
; RUN: eqopt %s --rules mine.rules -S | FileCheck %s --check-prefix=MINE

; A literal in a phi costs nothing on this target.
; RUN: eqopt %s --rules scalar --mcpu gfx90a -S | grep -F 'phi i8 [ 0, %%entry ]'

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @ordered(
; CHECK:       less:
; CHECK-NEXT:    call void @show(i8 %a)
; CHECK:       join:
; CHECK-NEXT:    call i8 @llvm.umin
; WITHOUT-LABEL: @ordered(
; WITHOUT:       less:
; WITHOUT-NEXT:    call i8 @llvm.umin
; MINE-LABEL:  @ordered(
; MINE:        less:
; MINE-NEXT:     call void @show(i8 %a)
define i8 @ordered(i8 %a, i8 %b) {
  %test = icmp ult i8 %a, %b
  br i1 %test, label %less, label %join
less:
  %inside = call i8 @llvm.umin.i8(i8 %a, i8 %b)
  call void @show(i8 %inside)
  br label %join
join:
  %outside = call i8 @llvm.umin.i8(i8 %a, i8 %b)
  ret i8 %outside
}

; CHECK-LABEL: @in_range(
; CHECK:       digit:
; CHECK-NEXT:    lshr i8 %a, 2
; CHECK:       other:
; CHECK-NEXT:    sdiv i8 %a, 4
define i8 @in_range(i8 %a, i8 %b) {
  %offset = add i8 %a, -48
  %is_digit = icmp ult i8 %offset, 10
  %is_odd = trunc i8 %b to i1
  %both = select i1 %is_odd, i1 %is_digit, i1 false
  br i1 %both, label %digit, label %other
digit:
  %known = sdiv i8 %a, 4
  ret i8 %known
other:
  %unknown = sdiv i8 %a, 4
  ret i8 %unknown
}

; The call may not return, so the assumption says nothing of what comes before it.
; CHECK-LABEL: @assumed(
; CHECK-NEXT:    %before = srem i8 %x, 8
; CHECK:         call void @llvm.assume(i1 %test)
; CHECK-NEXT:    and i8 %x, 3
define i8 @assumed(i8 %x) {
  %before = srem i8 %x, 8
  call void @show(i8 %before)
  %test = icmp sge i8 %x, 0
  call void @llvm.assume(i1 %test)
  %after = srem i8 %x, 4
  ret i8 %after
}

; CHECK-LABEL: @by_cases(
; CHECK:       small:
; CHECK-NEXT:    ret i8 %a
; CHECK:       shared:
; CHECK-NEXT:    and i8 %a, 15
define i8 @by_cases(i8 %a, i8 %b) {
  switch i8 %a, label %shared [ i8 1, label %small  i8 9, label %small  i8 3, label %shared ]
small:
  %same = and i8 %a, 15
  ret i8 %same
shared:
  %masked = and i8 %a, 15
  ret i8 %masked
}

; CHECK-LABEL: @both_edges(
; CHECK:         umin
define i8 @both_edges(i8 %a, i8 %b) {
  %test = icmp ult i8 %a, 10
  br i1 %test, label %next, label %next
next:
  %capped = call i8 @llvm.umin.i8(i8 %a, i8 10)
  ret i8 %capped
}

; A frozen test may pass although other values of an undef operand would fail it.
; CHECK-LABEL: @frozen_test(
; CHECK:         umin
define i8 @frozen_test(i8 %a, i8 %b) {
  %test = icmp ult i8 %a, 10
  %frozen = freeze i1 %test
  br i1 %frozen, label %small, label %other
small:
  %capped = call i8 @llvm.umin.i8(i8 %a, i8 10)
  ret i8 %capped
other:
  ret i8 0
}

; a < b gives a + 1 <= b, but not a + 2 <= b.
; CHECK-LABEL: @chained(
; CHECK:       less:
; CHECK-NEXT:    br i1 true
; CHECK:       near:
; CHECK:         icmp
define i8 @chained(i8 %a, i8 %b) {
  %test = icmp slt i8 %a, %b
  br i1 %test, label %less, label %other
less:
  %next = add nsw i8 %a, 1
  %fits = icmp sle i8 %next, %b
  br i1 %fits, label %near, label %other
near:
  %further = add i8 %a, 2
  %also = icmp sle i8 %further, %b
  br i1 %also, label %far, label %other
far:
  ret i8 1
other:
  ret i8 0
}

; The counter stays even and below 20. The sum wraps, and is not known to stay positive.
; CHECK-LABEL: @counted(
; CHECK-NOT:     and
; CHECK:         call void @show(i8 %i)
; CHECK-NEXT:    smax
define i8 @counted(i8 %a, i8 %b) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i8 [ 0, %entry ], [ %more, %loop ]
  %low = and i8 %i, 30
  call void @show(i8 %low)
  %positive = call i8 @llvm.smax.i8(i8 %sum, i8 0)
  call void @show(i8 %positive)
  %more = add i8 %sum, 30
  %next = add i8 %i, 2
  %again = icmp ult i8 %next, 20
  br i1 %again, label %loop, label %done
done:
  ret i8 %a
}

; The register that holds a zero needs no move. Another constant still does.
; CHECK-LABEL: @reuses_status(
; CHECK:         phi i8 [ %a, %entry ], [ 1, %failed ], [ %a, %told ]
define i8 @reuses_status(i8 %a, i8 %b) {
entry:
  %fine = icmp eq i8 %a, 0
  br i1 %fine, label %done, label %failed
failed:
  %quiet = icmp eq i8 %b, 1
  br i1 %quiet, label %done, label %told
told:
  call void @show(i8 %b)
  br label %done
done:
  %status = phi i8 [ 0, %entry ], [ 1, %failed ], [ %a, %told ]
  ret i8 %status
}

; Where null is an address like any other, an equal pointer may not reach the same object.
; CHECK-LABEL: @valid_null(
; CHECK:         phi ptr [ null, %entry ]
define ptr @valid_null(ptr %p) null_pointer_is_valid {
entry:
  %none = icmp eq ptr %p, null
  br i1 %none, label %done, label %some
some:
  call void @show(i8 0)
  br label %done
done:
  %result = phi ptr [ null, %entry ], [ %p, %some ]
  ret ptr %result
}

@functions = constant [8 x ptr] [ptr @ordered, ptr @in_range, ptr @by_cases, ptr @both_edges, ptr @frozen_test,
                                 ptr @chained, ptr @counted, ptr @reuses_status]
@hash = global i64 0
@format = constant [6 x i8] c"%llx\0A\00"
declare i32 @printf(ptr, ...)

define void @show(i8 %value) noinline optnone {
  %old = load i64, ptr @hash
  %scaled = mul i64 %old, 1000003
  %wide = zext i8 %value to i64
  %new = add i64 %scaled, %wide
  store i64 %new, ptr @hash
  ret void
}

; Calls each function on every pair of bytes.
define i32 @main() noinline optnone {
entry:
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  %a = trunc i32 %n to i8
  %second = lshr i32 %n, 8
  %b = trunc i32 %second to i8
  %index = lshr i32 %n, 16
  %slot = getelementptr ptr, ptr @functions, i32 %index
  %function = load ptr, ptr %slot
  %result = call i8 %function(i8 %a, i8 %b)
  call void @show(i8 %result)
  %positive = and i8 %a, 127
  %rest = call i8 @assumed(i8 %positive)
  call void @show(i8 %rest)
  %next = add i32 %n, 1
  %again = icmp ult i32 %next, 524288
  br i1 %again, label %loop, label %done
done:
  %hash = load i64, ptr @hash
  call i32 (ptr, ...) @printf(ptr @format, i64 %hash)
  ret i32 0
}

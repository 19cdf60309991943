; Constants that differ by lane, divisors that the function already divides by, and intrinsics with overflow.
; RUN: eqopt %s -S -o out.ll && FileCheck %s < out.ll && eqopt verify %s out.ll

; CHECK-LABEL: @lanes
; CHECK-NEXT: shl <2 x i8> %x, <i8 1, i8 3>
; CHECK-NEXT: ret
define <2 x i8> @lanes(<2 x i8> %x) {
  %r = mul <2 x i8> %x, <i8 2, i8 8>
  ret <2 x i8> %r
}

; CHECK-LABEL: @guard_fails_in_one_lane
; CHECK-NEXT: mul
define <2 x i8> @guard_fails_in_one_lane(<2 x i8> %x) {
  %r = mul <2 x i8> %x, <i8 2, i8 9>
  ret <2 x i8> %r
}

; CHECK-LABEL: @undef_lane
; CHECK-NEXT: mul
define <3 x i8> @undef_lane(<3 x i8> %x) {
  %r = mul <3 x i8> %x, <i8 2, i8 undef, i8 4>
  ret <3 x i8> %r
}

; CHECK-LABEL: @remainder
; CHECK-NEXT: br
; CHECK: divides:
; CHECK-NEXT: srem i4 %x, %y
; CHECK-NEXT: ret
define i4 @remainder(i4 noundef %x, i4 %y, i1 %is_safe) {
  br i1 %is_safe, label %divides, label %other
divides:
  %q = sdiv i4 %x, %y
  %m = mul i4 %q, %y
  %r = sub i4 %x, %m
  ret i4 %r
other:
  ret i4 0
}

; A signed division may overflow where an unsigned one does not.
; RUN: echo '(refine signed (udiv ?x ?y) (sdiv ?x ?y) :if (non-negative ?y))' > signed.rules
; RUN: eqopt explain %s --function unsigned --rules signed.rules --rule signed | FileCheck %s --check-prefix=TRAP
; TRAP: because a new `sdiv` by %y could trap
define i4 @unsigned(i4 %x, i4 range(i4 0, 7) %y) {
  %q = udiv i4 %x, %y
  ret i4 %q
}

; CHECK-LABEL: @only_the_flag
; CHECK-NEXT: icmp {{.*}} i8 %x
; CHECK-NEXT: ret
define i1 @only_the_flag(i8 %x) {
  %both = call {i8, i1} @llvm.uadd.with.overflow(i8 %x, i8 1)
  %flag = extractvalue {i8, i1} %both, 1
  ret i1 %flag
}

; CHECK-LABEL: @value_and_flag
; CHECK-NOT: icmp
; CHECK: ret
define i1 @value_and_flag(i8 %x, ptr %p) {
  %both = call {i8, i1} @llvm.uadd.with.overflow(i8 %x, i8 1)
  %sum = extractvalue {i8, i1} %both, 0
  %flag = extractvalue {i8, i1} %both, 1
  store i8 %sum, ptr %p
  ret i1 %flag
}

; CHECK-LABEL: @never_overflows
; CHECK-NEXT: ret i1 false
define i1 @never_overflows(i4 %x, i4 %y) {
  %a = zext i4 %x to i8
  %b = zext i4 %y to i8
  %both = call {i8, i1} @llvm.umul.with.overflow(i8 %a, i8 %b)
  %flag = extractvalue {i8, i1} %both, 1
  ret i1 %flag
}

; The profile keeps %a as it is, and so %sum is poison when %q is. It cannot stand for %r.
define i8 @member_reads_its_call(i8 %x, i8 %y, i8 %q, ptr %p) {
  %t = xor i8 %x, %q
  %a = xor i8 %t, %q
  %is_seven = icmp eq i8 %t, 7
  %s = select i1 %is_seven, i8 1, i8 0, !prof !{!"branch_weights", i32 1, i32 100}
  store i8 %s, ptr %p
  %both = call {i8, i1} @llvm.uadd.with.overflow(i8 %a, i8 %y)
  %sum = extractvalue {i8, i1} %both, 0
  store i8 %sum, ptr %p
  %r = add i8 %x, %y
  ret i8 %r
}

; A new constant loses its only user.
; CHECK-LABEL: @constant_of_an_erased_call
; CHECK-NEXT: ret <2 x i1> zeroinitializer
define <2 x i1> @constant_of_an_erased_call(<2 x i8> %y) {
  %a = add <2 x i8> <i8 1, i8 2>, <i8 3, i8 5>
  %half = lshr <2 x i8> %y, splat (i8 1)
  %both = call {<2 x i8>, <2 x i1>} @llvm.uadd.with.overflow(<2 x i8> %a, <2 x i8> %half)
  %flag = extractvalue {<2 x i8>, <2 x i1>} %both, 1
  ret <2 x i1> %flag
}

; RUN: echo '(refine carry (extractvalue (uadd.with.overflow ?x 1) 1) (icmp eq ?x -1))' > right.rules && eqopt prove right.rules
; RUN: sed s/uadd/sadd/ right.rules > wrong.rules && ! eqopt prove wrong.rules > verdict.txt && grep -i counterexample verdict.txt

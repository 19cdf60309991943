; Phis and loads in unusual places.
; RUN: echo '(refine into-phi (xor (phi ?a ?b) #c) (phi (xor ?a #c) (xor ?b #c)))' > into.rules
; RUN: eqopt %s --rules default,into.rules -S -o out.ll && FileCheck %s < out.ll
; RUN: eqopt %s --extractor tree --verify -o out.bc 2>&1 | grep -q ' 0 refuted'

target datalayout = "p1:8:8"

; The offsets add up to 256, which is the same address.
; CHECK-LABEL: @wraps
; CHECK-NOT: ret i8 %x
define i8 @wraps(ptr addrspace(1) %p, i8 %x, i8 %y) {
  store i8 %x, ptr addrspace(1) %p
  %a = getelementptr i8, ptr addrspace(1) %p, i8 100
  %b = getelementptr i8, ptr addrspace(1) %a, i8 100
  %c = getelementptr i8, ptr addrspace(1) %b, i8 56
  store i8 %y, ptr addrspace(1) %c
  %r = load i8, ptr addrspace(1) %p
  ret i8 %r
}

; CHECK-LABEL: @after_invoke
; CHECK: phi i8 [ %late, %call ]
define i8 @after_invoke(i1 %c, i8 %x) personality ptr @may_throw {
  br i1 %c, label %call, label %other
call:
  %late = invoke i8 @may_throw() to label %join unwind label %pad
other:
  %flipped = xor i8 %x, 5
  br label %join
join:
  %either = phi i8 [ %late, %call ], [ %flipped, %other ]
  %r = xor i8 %either, 5
  ret i8 %r
pad:
  landingpad i8 cleanup
  ret i8 0
}

; CHECK-LABEL: @looked_through
; CHECK: ret i8 0
define i8 @looked_through(ptr %p, ptr %q, i8 noundef %v) {
  store i8 %v, ptr %p
  %l = load i8, ptr %p
  store i8 %l, ptr %q
  %r = sub i8 %l, %v
  ret i8 %r
}

; CHECK-LABEL: @irreducible
define i1 @irreducible(i1 %c, i1 %d) {
entry:
  br i1 %c, label %first, label %second
first:
  %p = phi i8 [ 1, %entry ], [ %q, %second ]
  br i1 %d, label %second, label %done
second:
  %q = phi i8 [ 2, %entry ], [ %p, %first ]
  br label %first
done:
  %r = icmp ult i8 %p, 3
  ret i1 %r
}

declare i8 @may_throw()

; For an undef `%x`, each use may see another NaN, before and after.
; CHECK-LABEL: @any_nan
; CHECK-NEXT: ret half %x
define half @any_nan(half %x) {
  %r = fmul half %x, 1.0
  ret half %r
}

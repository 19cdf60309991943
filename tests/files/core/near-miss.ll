; For a rule without a match, `explain` names the value that comes nearest.
; RUN: miss() { echo "(refine mine $1)" > mine.rules && eqopt explain %s --function f --rules mine.rules --rule mine; }; \
; RUN: { miss '(sub (add nsw ?x ?y) ?y) ?x'; miss '(urem ?x #y) ?x'; miss '(sub (add ?x ?x) 1) ?x'; \
; RUN:   miss '(sub (or ?x ?y) ?y) ?x'; miss '(shl (as i8 ?x) ?y) ?x'; miss '(xor ?x ?y) ?x'; } | FileCheck %s
; CHECK: the nearest miss is %d: %s lacks nsw{{$}}
; CHECK: the nearest miss is %r: #y must be a constant, and %p is not{{$}}
; CHECK: the nearest miss is %d: ?x cannot be both %x and %y; %y is not 1{{$}}
; CHECK: the nearest miss is %d: %s is no `or`{{$}}
; CHECK: the nearest miss is %p: %p is i32, not i8
; CHECK: no match
; CHECK-NOT: nearest
define i32 @f(i32 %x, i32 %y, i32 %n) {
  %s = add i32 %x, %y
  %d = sub i32 %s, %y
  %p = shl nuw i32 1, %n
  %r = urem i32 %d, %p
  ret i32 %r
}

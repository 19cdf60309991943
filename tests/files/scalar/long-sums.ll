; Two orders of a sum of 50 terms meet within the default budget, also beside a rule that regroups sums.
; RUN: order() { last=%x$2; for i in "${@:3}"; do echo "%$1$i = add $flag i32 $last, %x$i"; last=%$1$i; done; }; \
; RUN: for flag in "" nsw; do \
; RUN:   { echo "define i32 @f($(echo "i32 %x"{1..49},) i32 %x50) {"; order a $(seq 50); order b $(seq 50 -1 1); \
; RUN:     echo '%d = xor i32 %a50, %b1  ret i32 %d }'; } > in.ll; \
; RUN:   eqopt in.ll -S | FileCheck %s || exit; \
; RUN:   echo '(equal regroup (add (add ?a ?b) ?c) (add ?a (add ?b ?c)))' > regroup.rules; \
; RUN:   eqopt in.ll -S --rules default,regroup.rules | FileCheck %s || exit; \
; RUN: done
; CHECK: @f
; CHECK-NEXT: ret i32 0

; A wrong rule among the right ones is traced to its function and its name.
; RUN: echo '(equal wrong-division (sdiv ?x ?c) (ashr ?x (log2 ?c)) :if (power-of-two ?c))' > wrong.rules
; RUN: %S/../../../scripts/bisect lli-22 %s --rules scalar,wrong.rules | FileCheck %s
; RUN: not %S/../../../scripts/bisect lli-22 %s --rules scalar 2>&1 | grep -q 'nothing to find'

; CHECK:      function: the culprit
; CHECK-NEXT: rule: wrong-division (right with --max-rewrites 2, wrong with 3)

define i32 @before(i32 %x) {
  %r = mul i32 %x, 1
  ret i32 %r
}

define i32 @"the culprit"(i32 %x) {
  %a = add i32 %x, 0
  %b = xor i32 %a, 0
  %c = sdiv i32 %b, 8
  %r = mul i32 %c, 4
  ret i32 %r
}

define i32 @main() {
  %a = call i32 @before(i32 -1)
  %b = call i32 @"the culprit"(i32 %a)
  %r = or i32 %b, 0
  ret i32 %r
}

; A form appears only if a rule offers it and the costs favour it.
; RUN: split-file %s parts && mv parts/* .
; RUN: eqopt in.ll -S | FileCheck %s --check-prefix=SHIFT
; RUN: eqopt in.ll -S --without mul-pow2 | FileCheck %s --check-prefix=MUL
; RUN: eqopt in.ll -S --rules renamed.rules --report report.json | FileCheck %s --check-prefix=SHIFT
; RUN: grep -q '"my-shift": 1' report.json
; RUN: eqopt in.ll -S --rules guarded.rules | FileCheck %s --check-prefix=MUL
; RUN: eqopt in.ll -S --cost slow-shift.toml | FileCheck %s --check-prefix=MUL
; RUN: eqopt costs --mcpu aarch64 > all.toml && eqopt in.ll -S --cost all.toml | FileCheck %s --check-prefix=SHIFT
; RUN: eqopt in.ll -S --max-rewrites 0 | FileCheck %s --check-prefix=MUL
; RUN: eqopt in.ll -S --only-function other | FileCheck %s --check-prefix=MUL

; SHIFT: shl i32 %x, 3
; MUL: mul i32 %x, 8

;--- in.ll
define i32 @f(i32 %x) {
  %r = mul i32 %x, 8
  ret i32 %r
}
define void @other() {
  ret void
}
;--- renamed.rules
(equal my-shift (mul ?x ?c) (shl ?x (log2 ?c)) :if (power-of-two ?c))
;--- guarded.rules
(equal my-shift (mul ?x ?c) (shl ?x (log2 ?c)) :if (power-of-two ?c) (non-negative ?x))
;--- slow-shift.toml
[scalar]
shl = 10

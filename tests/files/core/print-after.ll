; Each round can be printed and verified, through the command and the plugin, and that changes nothing.
; RUN: eqopt %s -S --print-after loops,scalar --verify-each 2> %t.dump > %t.ll
; RUN: eqopt %s -S | cmp - %t.ll
; RUN: FileCheck %s --check-prefixes LOOPS,SCALAR < %t.dump
; RUN: EQOPT_FLAGS='--print-after=scalar --verify-each' opt -load-pass-plugin %P -passes=eqopt -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix SCALAR
; RUN: eqopt %s -o %t.bc --print-after all --only-function other 2>&1 | FileCheck %s --check-prefix ONE --implicit-check-not @twice
; RUN: (! eqopt %s -S --print-after scaler 2>&1) | FileCheck %s --check-prefix TYPO

; LOOPS:       ; *** IR after the round `loops` ***
; LOOPS:       %back = xor i32 %mixed, %b
; SCALAR:      ; *** IR after the round `scalar` ***
; SCALAR:      define i32 @twice
; SCALAR-NEXT: ret i32 %a
; SCALAR-NOT:  *** IR

; ONE-COUNT-6: define void @other
; TYPO: there is no round `scaler`; did you mean `scalar`?

define i32 @twice(i32 %a, i32 %b) {
  %mixed = xor i32 %a, %b
  %back = xor i32 %mixed, %b
  ret i32 %back
}

define void @other() {
  ret void
}

; Of the functions that invite a wrong rewrite, only two change, and those rightly.
; RUN: eqopt %S/Inputs/traps.ll --rules none -o before.ll
; RUN: eqopt %S/Inputs/traps.ll -o after.ll
; RUN: { diff before.ll after.ll || true; } | grep '^[<>]' | FileCheck %s --implicit-check-not='{{[<>]}}'
; RUN: clang-22 -w %S/Inputs/traps.c before.ll -o before && clang-22 -w %S/Inputs/traps.c after.ll -o after
; RUN: cmp <(./before) <(./after)

; CHECK: < %checked = add nsw i32 %a, %b
; CHECK: > %checked = add i32 %a, %b
; CHECK: < %r = add i32 %a, %b
; CHECK: < ret i32 %r
; CHECK: > ret i32 %checked
; CHECK: < %less = fcmp olt double %a, %b
; CHECK: < %r = xor i1 %less, true
; CHECK: > %r = fcmp uge double %a, %b

; A variable that a `select` passes on must be matched exactly, also where it occurs again under an operation that cannot
; tell NaNs apart. Otherwise `%r` would be `%x`, while `%n` stays and may be another NaN.
; RUN: split-file %s %t
; RUN: eqopt %t/in.ll -S --rules default,%t/mine.rules --cost %t/cost.toml | FileCheck %s
; CHECK: call void @see(float %n, float %r)

;--- in.ll
declare void @see(float, float)

define void @f(float %x, i1 %c) {
  %n = fdiv float %x, 1.0
  %m = fmul float %x, 1.0
  %r = select i1 %c, float %n, float %m
  call void @see(float %n, float %r)
  ret void
}

;--- mine.rules
(refine mine (select ?c ?x (fmul ?x 1.0)) ?x)

;--- cost.toml
format = 1
[scalar]
fdiv = 0

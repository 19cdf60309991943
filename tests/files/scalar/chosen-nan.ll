; Arithmetic chooses the bits of a NaN, and all its users must see one choice. These prices keep the arithmetic.
; RUN: printf 'format = 1\n[scalar]\nfneg = 30\ncopysign = 30\nfsub = 0\nfmul = 0\n' > %t.toml
; RUN: eqopt %s -S --cost %t.toml | FileCheck %s

declare void @sink(float, float)

; The two arguments differ in their signs.
; CHECK-LABEL: @negated_twice
; CHECK: %again = fneg float %negated
; CHECK: call void @sink(float %negated, float %again)
define void @negated_twice(float %x) {
  %negated = fsub float -0.0, %x
  %again = fneg float %negated
  call void @sink(float %negated, float %again)
  ret void
}

; CHECK-LABEL: @by_minus_one
; CHECK: call void @sink(float %negated, float %again)
define void @by_minus_one(float %x) {
  %negated = fmul float %x, -1.0
  %again = fneg float %negated
  call void @sink(float %negated, float %again)
  ret void
}

; Arithmetic cannot tell one NaN from another, so it may look through.
; CHECK-LABEL: @added
; CHECK: fsub float %y, %x
define float @added(float %x, float %y) {
  %negated = fsub float -0.0, %x
  %sum = fadd float %y, %negated
  ret float %sum
}

; The extremes and the roundings of floats.
; RUN: eqopt %s -S -o out.ll && FileCheck %s < out.ll && eqopt verify %s out.ll

; CHECK-LABEL: @mirrored
; CHECK-NEXT: call half @llvm.ceil.f16(half %x)
; CHECK-NEXT: fcmp
define i1 @mirrored(half noundef %x) {
  %negated = fneg half %x
  %rounded = call half @llvm.floor.f16(half %negated)
  %up = fneg half %rounded
  %r = fcmp oeq half %up, %x
  ret i1 %r
}

; CHECK-LABEL: @truncated
; CHECK-NEXT: call half @llvm.trunc.f16(half %x)
; CHECK-NEXT: ret
define half @truncated(half noundef %x) {
  %once = call half @llvm.trunc.f16(half %x)
  %r = call half @llvm.round.f16(half %once)
  ret half %r
}

; CHECK-LABEL: @bounded
; CHECK-NEXT: fcmp olt float %x, 1.0
; CHECK-NEXT: ret
define i1 @bounded(float noundef %x) {
  %least = call float @llvm.minnum.f32(float %x, float 2.0)
  %r = fcmp olt float %least, 1.0
  ret i1 %r
}

; CHECK-LABEL: @between_whole_numbers
; CHECK-NEXT: llvm.floor
define i1 @between_whole_numbers(float %x) {
  %rounded = call float @llvm.floor.f32(float %x)
  %r = fcmp olt float %rounded, 1.5
  ret i1 %r
}

; CHECK-LABEL: @two_zeros
; CHECK-NEXT: llvm.minnum
define float @two_zeros() {
  %r = call float @llvm.minnum.f32(float 0.0, float -0.0)
  ret float %r
}

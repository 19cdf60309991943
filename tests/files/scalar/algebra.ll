; A sample of each topic, and of the types that rules reach.
; RUN: eqopt %s -S | FileCheck %s

; CHECK-LABEL: @wide(
; CHECK-NEXT:    %r = shl i256 %x, 3
define i256 @wide(i256 %x) {
  %up = add i256 %x, 5
  %down = add i256 %up, -5
  %r = mul i256 %down, 8
  ret i256 %r
}

; CHECK-LABEL: @scalable(
; CHECK-NEXT:    %r = lshr exact <vscale x 4 x i7> %x, splat (i7 2)
define <vscale x 4 x i7> @scalable(<vscale x 4 x i7> %x) {
  %r = udiv exact <vscale x 4 x i7> %x, splat (i7 4)
  ret <vscale x 4 x i7> %r
}

; CHECK-LABEL: @flags_that_both_have(
; CHECK-NEXT:    %r = add nsw i32 %x, 7
define i32 @flags_that_both_have(i32 %x) {
  %a = add nuw nsw i32 %x, 3
  %r = add nsw i32 %a, 4
  ret i32 %r
}

; CHECK-LABEL: @known_bits(
; CHECK-NEXT:    ret i1 false
define i1 @known_bits(i32 %x) {
  %even = shl i32 %x, 1
  %r = icmp eq i32 %even, 7
  ret i1 %r
}

; CHECK-LABEL: @range_metadata(
; CHECK:         %r = lshr i32 %x, 3
define i32 @range_metadata(ptr %p) {
  %x = load i32, ptr %p, !range !{i32 0, i32 1000}
  %r = sdiv i32 %x, 8
  ret i32 %r
}

; CHECK-LABEL: @facts_stop_at_freeze(
; CHECK:         icmp ult
define i1 @facts_stop_at_freeze(i32 %x) {
  %small = and i32 %x, 7
  %frozen = freeze i32 %small
  %r = icmp ult i32 %frozen, 8
  ret i1 %r
}

; CHECK-LABEL: @fields(
; CHECK-NEXT:    %r = getelementptr inbounds i8, ptr %p, i64 20
define ptr @fields(ptr %p) {
  %inner = getelementptr inbounds { i64, [4 x i32] }, ptr %p, i64 0, i32 1
  %r = getelementptr inbounds [4 x i32], ptr %inner, i64 0, i64 3
  ret ptr %r
}

; CHECK-LABEL: @bit_counts(
; CHECK-NEXT:    %r = call i32 @llvm.cttz.i32(i32 %x, i1 true)
define i32 @bit_counts(i32 %x) {
  %mirror = call i32 @llvm.bitreverse.i32(i32 %x)
  %r = call i32 @llvm.ctlz.i32(i32 %mirror, i1 true)
  ret i32 %r
}

; CHECK-LABEL: @fast_math(
; CHECK-NEXT:    [[SUM:%.*]] = fadd reassoc nsz float %a, %b
; CHECK-NEXT:    %r = fmul reassoc nsz float %x, [[SUM]]
define float @fast_math(float %x, float %a, float %b) {
  %xa = fmul fast float %x, %a
  %xb = fmul reassoc nsz float %x, %b
  %r = fadd fast float %xa, %xb
  ret float %r
}

; CHECK-LABEL: @strict_math(
; CHECK-COUNT-2: fmul
define float @strict_math(float %x, float %a, float %b) {
  %xa = fmul fast float %x, %a
  %xb = fmul float %x, %b
  %r = fadd fast float %xa, %xb
  ret float %r
}

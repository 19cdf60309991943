; A vector with too many lanes for the snapshot is still valid.
; RUN: eqopt %s -S --verify-each | FileCheck %s

; CHECK: extractelement <70000 x i8>
define i8 @lane(<70000 x i1> %mask, <70000 x i8> %a, <70000 x i8> %b, i32 %index) {
  %either = select <70000 x i1> %mask, <70000 x i8> %a, <70000 x i8> %b
  %lane = extractelement <70000 x i8> %either, i32 %index
  ret i8 %lane
}

; %back may be replaced by %a, but not the other way: it is poison when %b is. So the two products
; can be one only if that one uses %a.
; RUN: eqopt %s -S | FileCheck %s

; CHECK:      [[ONE:%.*]] = mul i8 %a, %c
; CHECK-NEXT: store i8 [[ONE]]
; CHECK-NEXT: ret i8 [[ONE]]
define i8 @f(i8 %a, i8 %b, i8 %c, ptr %p) {
  %gone = sub i8 %a, %b
  %back = add i8 %gone, %b
  %first = mul i8 %back, %c
  store i8 %first, ptr %p
  %second = mul i8 %a, %c
  ret i8 %second
}

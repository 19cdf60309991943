; The decision procedures, alone and beside the other rules.
; RUN: eqopt %s -S --rules %S/../../../rules/scalar/theories.rules --cost size -o alone.ll && FileCheck %s < alone.ll
; RUN: eqopt %s -S --cost size | FileCheck %s
; RUN: eqopt verify %s alone.ll
; RUN: eqopt explain %s --function distant --rule sums | FileCheck %s --check-prefix=EXPLAIN
; EXPLAIN: used:
; RUN: eqopt %s -S --without sums,mixed-sums,polynomials --only-function distant | FileCheck %s --check-prefix=WITHOUT
; WITHOUT-LABEL: @distant
; WITHOUT: i8 {{.*}}%a

; CHECK-LABEL: @distant
; CHECK-NEXT: add i8 %b, %c
; CHECK-NEXT: add i8 {{.*}}%d
; CHECK-NEXT: sub i8 {{.*}}%e
; CHECK-NEXT: ret
define i8 @distant(i8 %a, i8 %b, i8 %c, i8 %d, i8 %e) {
  %1 = add nsw i8 %a, %b
  %2 = add i8 %1, %c
  %3 = sub i8 %2, %e
  %4 = add i8 %3, %d
  %5 = sub i8 %4, %a
  ret i8 %5
}

; CHECK-LABEL: @equation
; CHECK-NEXT: icmp eq i8 %a, %d
; CHECK-NEXT: ret
define i1 @equation(i8 %a, i8 %b, i8 %c, i8 %d) {
  %1 = add i8 %a, %b
  %2 = add i8 %1, %c
  %3 = add i8 %d, %c
  %4 = add i8 %3, %b
  %5 = icmp eq i8 %2, %4
  ret i1 %5
}

; The second order has no flag, so the first must lose its own to serve both.
; CHECK-LABEL: @flags_go
; CHECK-NOT: nsw
; CHECK-COUNT-2: add i8
; CHECK-NEXT: call
; CHECK-NEXT: ret
define i8 @flags_go(i8 %a, i8 %b, i8 %c) {
  %1 = add nsw i8 %a, %b
  %2 = add nsw i8 %1, %c
  call void @use(i8 %2)
  %3 = add i8 %c, %b
  %4 = add i8 %3, %a
  ret i8 %4
}

; CHECK-LABEL: @squares
; CHECK-NEXT: mul i4 %a, %a
; CHECK-NEXT: ret
define i4 @squares(i4 noundef %a, i4 noundef %b) {
  %1 = add i4 %a, %b
  %2 = sub i4 %a, %b
  %3 = mul i4 %1, %2
  %4 = mul i4 %b, %b
  %5 = add i4 %3, %4
  ret i4 %5
}

; The factors of `a * a` could be two different values.
; CHECK-LABEL: @squares_of_undef
; CHECK-NOT: mul i4 %a, %a
; CHECK: ret
define i4 @squares_of_undef(i4 %a, i4 noundef %b) {
  %1 = add i4 %a, %b
  %2 = sub i4 %a, %b
  %3 = mul i4 %1, %2
  %4 = mul i4 %b, %b
  %5 = add i4 %3, %4
  ret i4 %5
}

; CHECK-LABEL: @three_bits
; CHECK-NEXT: or i8 %a, %b
; CHECK-NEXT: xor i8 {{.*}}%c
; CHECK-NEXT: ret
define i8 @three_bits(i8 %a, i8 %b, i8 %c) {
  %1 = xor i8 %a, %c
  %2 = and i8 %a, %b
  %3 = xor i8 %1, %b
  %4 = xor i8 %3, %2
  ret i8 %4
}

; CHECK-LABEL: @mixed
; CHECK-NEXT: xor <2 x i8> %a, %b
; CHECK-NEXT: add <2 x i8> {{.*}}%c
; CHECK-NEXT: ret
define <2 x i8> @mixed(<2 x i8> %a, <2 x i8> %b, <2 x i8> %c) {
  %1 = and <2 x i8> %a, %b
  %2 = mul <2 x i8> %1, splat (i8 -2)
  %3 = add <2 x i8> %2, %a
  %4 = add <2 x i8> %3, %c
  %5 = add <2 x i8> %4, %b
  ret <2 x i8> %5
}

; CHECK-LABEL: @packed_flags
; CHECK-NEXT: and i32 %x, 21
; CHECK-NEXT: icmp eq i32 {{.*}}, 20
; CHECK-NEXT: ret
define i1 @packed_flags(i32 %x) {
  %1 = lshr i32 %x, 2
  %2 = trunc i32 %1 to i1
  %3 = and i32 %x, 1
  %4 = icmp eq i32 %3, 0
  %5 = and i32 %x, 16
  %6 = icmp ne i32 %5, 0
  %7 = select i1 %2, i1 %4, i1 false
  %8 = and i1 %7, %6
  ret i1 %8
}

; CHECK-LABEL: @parity
; CHECK-COUNT-3: = {{and|lshr|call}}
; CHECK-NEXT: ret
define i32 @parity(i32 %x) {
  %1 = lshr i32 %x, 2
  %2 = xor i32 %1, %x
  %3 = lshr i32 %2, 1
  %4 = xor i32 %3, %2
  %5 = and i32 %4, 1
  ret i32 %5
}

; `p & q` would show a poison `q` that the selects hide.
; CHECK-LABEL: @hidden_poison
; CHECK-NOT: and i1
; CHECK: ret
define i1 @hidden_poison(i1 %p, i1 %q) {
  %1 = select i1 %p, i1 %q, i1 false
  %2 = select i1 %p, i1 %1, i1 false
  ret i1 %2
}

; A carry from the bits below the field decides it too.
; CHECK-LABEL: @carry_from_below
; CHECK: add i32
define i32 @carry_from_below(i32 %x) {
  %1 = add i32 %x, 4095
  %2 = lshr i32 %1, 12
  %3 = and i32 %2, 1
  ret i32 %3
}

declare void @use(i8)

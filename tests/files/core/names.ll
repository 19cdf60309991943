; A function can be named as its source does, in full or in part.
; RUN: changed() { eqopt %s --only-function "$1" -o /dev/null --report - | grep '"name"'; }; \
; RUN:   changed 'geo::scale(long)' | grep _ZN3geo5scaleEl && changed twice | grep _ZN3geo5twiceIiEET_S1_ && \
; RUN:   changed 'geo::twice<int>' | grep twice && changed demo::mix | grep _ZN4demo3mix && changed blend | grep _RNv
; RUN: not eqopt %s --only-function scale 2>&1 | FileCheck %s --check-prefix=SEVERAL
; RUN: not eqopt %s --only-function twyce 2>&1 | FileCheck %s --check-prefix=NEAREST

; SEVERAL: `scale` could be any of
; SEVERAL-NEXT: geo::scale(int) (_ZN3geo5scaleEi)
; SEVERAL-NEXT: geo::scale(long) (_ZN3geo5scaleEl)
; NEAREST: did you mean `geo::twice`?

; The habits of a command.
; RUN: eqopt --version | grep 'LLVM 22\.'
; RUN: eqopt --help | grep -A1 Examples | grep eqopt
; RUN: eqopt completions bash | bash -n && eqopt completions zsh | grep -e --only-function
; RUN: not eqopt missing.ll 2> %t && ! grep -P '\x1b' %t
; RUN: eqopt rules 2> %t | true; test ! -s %t

define i32 @_ZN3geo5scaleEi(i32 %x) {
  %y = mul i32 %x, 8
  ret i32 %y
}

define i32 @_ZN3geo5scaleEl(i32 %x) {
  %y = mul i32 %x, 8
  ret i32 %y
}

define i32 @_ZN3geo5twiceIiEET_S1_(i32 %x) {
  %y = mul i32 %x, 8
  ret i32 %y
}

define i32 @_ZN4demo3mix17h0123456789abcdefE(i32 %x) {
  %y = mul i32 %x, 8
  ret i32 %y
}

define i32 @_RNvCs1234_4demo5blend(i32 %x) {
  %y = mul i32 %x, 8
  ret i32 %y
}

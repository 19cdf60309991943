; `--verify` proves what the scalar rules did, and undoes what a wrong rule did.
; RUN: eqopt %s -S -o plain.ll && eqopt %s -S --verify --report report.json 2> said.txt | diff plain.ll -
; RUN: FileCheck %s --check-prefix=RIGHT < said.txt && FileCheck %s --check-prefix=REPORT < report.json
; RIGHT: verified the scalar changes: 3 proved, 0 undecided, 0 refuted
; REPORT: "proved": 3

; RUN: echo '(refine halve (sdiv ?x 2) (ashr ?x 1))' > wrong.rules
; RUN: eqopt %s -S --rules default,wrong.rules --verify 2> said.txt | diff plain.ll - && FileCheck %s --check-prefix=WRONG < said.txt
; WRONG: `half`: a change is refuted, and was undone; counterexample: argument 0 = i8 -
; WRONG: 1 refuted

define i8 @half(i8 %x) {
  %r = sdiv i8 %x, 2
  ret i8 %r
}

; The shift is right only below the test, and the remainder only after the division.
define i8 @guarded(i8 %x, i8 %y) {
  %is_positive = icmp sgt i8 %x, 0
  br i1 %is_positive, label %positive, label %other
positive:
  %quarter = sdiv i8 %x, 4
  ret i8 %quarter
other:
  %q = udiv i8 %x, %y
  %m = mul i8 %q, %y
  %r = sub i8 %x, %m
  ret i8 %r
}

; The x86-64 prices for size agree with the instructions that llc makes.
; RUN: python3 -B %S/../../../scripts/calibrate.py --eqopt eqopt

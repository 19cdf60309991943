; A loop that never runs has a finite price, also on a machine without vectors.
; RUN: printf '[loops]\nbreak-even-trips = 0\nvector-bytes = 0\n' > scalar.toml
; RUN: echo 'int a[64][64]; void f(int n) { for (int j = 0; j < n; j++) for (int i = 3; i < 3; i++) a[i][j]++; }' \
; RUN:   | clang -O2 -Xclang -disable-llvm-passes -c -emit-llvm -xc - -o raw.bc
; RUN: eqopt raw.bc --prepare --cost scalar.toml -o /dev/null --report - | grep 'left alone'

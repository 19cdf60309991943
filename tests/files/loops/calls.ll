; A nest keeps its order if it can see the errno of its math calls, or calls something that only has such a name.
; RUN: %S/Inputs/compare %S/Inputs/errno.c | FileCheck %s --check-prefix=ERRNO
; RUN: echo 'void logf(char *, ...); float a[64][64]; void f(void) { for (int j = 0; j < 64; j++)' \
; RUN:   'for (int i = 0; i < 64; i++) if (++a[i][j] > 5) logf("", i); }' \
; RUN:   | clang-22 -w -O2 -Xclang -disable-llvm-passes -c -emit-llvm -xc - -o - \
; RUN:   | eqopt - --prepare -o /dev/null --report - | FileCheck %s --check-prefix=LOGGER

; ERRNO: kernel:{{.*}} may access the `errno`
; LOGGER: may have any effect

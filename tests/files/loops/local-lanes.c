// Each iteration of `j` has its own `t`, so the lanes of a vector cannot share one.
// RUN: clang -O3 -mavx2 %s -o plain && ./plain > plain.txt
// RUN: clang -O3 -mavx2 %s -o forced -fpass-plugin=%P -Werror=backend-plugin \
// RUN:   "-mllvm=-eqopt-schedule=f:1=(for 0 0 1 (for 1 0 8 (vector 1 8 S2')))" && ./forced | cmp - plain.txt
#include <stdio.h>

__attribute__((noinline)) void f(long n, float (*restrict out)[32], float (*restrict a)[32]) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < 32; j++) {
      float t[33], x = a[i][j];
      t[j] = x;
      t[j + 1] = x * 3;
      out[i][j] = t[j] * t[j + 1] + x;
    }
}

int main(int argc, char **argv) {
  static float a[200][32], out[200][32];
  for (int i = 0; i < 200 * 32; i++) a[i / 32][i % 32] = i % 37;
  f(199 + argc, out, a);
  for (int i = 0; i < 200 * 32; i++) printf("%g\n", out[i / 32][i % 32]);
}

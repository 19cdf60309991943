// The length of a chunk is an unsigned minimum. Read as signed it may be negative, and then the original must run.
// RUN: %S/Inputs/counted %P clang %s | FileCheck %s
// CHECK: add:1: new code ran 1 of 2 times
#include <stdio.h>
typedef unsigned _BitInt(8) Byte;
float sums[400][400], terms[400][400];

__attribute__((noinline)) void add(Byte p, Byte q, Byte r, Byte s, int chunks, int n) {
  for (int i = 0; i < chunks; i++) {
    Byte length = __builtin_elementwise_min(p + q, r + s - (Byte)i * (p + q));
    for (int j = 0; j < (signed _BitInt(8))length + 100; j++)
      for (int k = 0; k < n; k++) sums[k][j] += terms[k][j];
  }
}

int main(int argc, char **argv) {
  for (int at = 0; at < 400 * 400; at++) terms[at / 400][at % 400] = at % 7;
  add(10, 10, 100, 100, argc + 7, 300);
  add(100, 100, 110, 110, argc + 7, 300);
  for (int j = 0; j < 400; j++) printf("%g\n", sums[5][j]);
}

// A local array that only the nest touches keeps its contents from one run of the nest to the next.
// RUN: %S/Inputs/each-way %P %s -fstack-clash-protection | FileCheck %s
// RUN: grep rescheduled remarks.txt && FileCheck %s --check-prefix=IR < out.ll

// CHECK: 786417
// IR-LABEL: define {{.*}} @accumulate(
// IR: alloca [256 x [256 x float]]
// IR-LABEL: define {{.*}} @accumulate.nest(
// IR-NOT: alloca

#include <stdio.h>

enum { N = 256 };
float in[N][N], out[N][N];

__attribute__((noinline)) void accumulate(unsigned steps) {
  float state[N][N];
  for (unsigned t = 1; t < steps; t *= 2)
    for (int j = 0; j < N; j++)
      for (int i = 0; i < N; i++) {
        float old = t == 1 ? 0 : state[i][j];
        state[i][j] = old + in[i][j];
        out[i][j] = old;
      }
}

int main(void) {
  for (int i = 0; i < N * N; i++)
    in[i / N][i % N] = i % 7 + 1;
  accumulate(16);
  double sum = 0;
  for (int i = 0; i < N * N; i++)
    sum += out[i / N][i % N];
  printf("%.0f\n", sum);
}

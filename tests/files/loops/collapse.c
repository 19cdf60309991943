// A thread's share of a collapsed loop may begin and end in the middle of a row.
// RUN: %S/Inputs/counted %P clang %s -I%S/Inputs -fopenmp -Wl,-rpath,$(llvm-config-22 --libdir) | FileCheck %s
// CHECK: new code ran 40 of 40 times
// CHECK: remark: loop rescheduled: {{.*}}interchanged
#include "cells.h"

KERNEL void product(int n, float *to, const float *left, const float *right) {
#pragma omp parallel for collapse(2) num_threads(2)
  for (int i = 0; i < n - 1; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += left[i * n + k] * right[k * n + j];
      to[i * n + j] = sum;
    }
}

int main(int argc, char **argv) {
  report(), product(SIDE - 1 + argc, out, in, in + SIDE * SIDE), report();
}

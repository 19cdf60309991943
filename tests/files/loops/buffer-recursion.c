// A buffer is not held while its function recurses, even if the nest needs no run-time test.
// RUN: ulimit -s 8192 && %S/Inputs/each-way %P %s | FileCheck %s
// RUN: grep 'rescheduled.*buffered' remarks.txt && grep 'rescheduled.*buffered' report.json
// RUN: ulimit -s 64 && ./command | FileCheck %s && ./plugin | FileCheck %s
// RUN: %S/Inputs/each-way %P %s -ffreestanding > %t && grep stacksave out.ll
// RUN: ulimit -s 64 && ./command | FileCheck %s && ./plugin | FileCheck %s

// CHECK: 151

int printf(const char *, ...);

enum { N = 64 };
double a[N][N], b[N][N], c[N][N];
volatile int unwound;

__attribute__((noinline)) void step(int left) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      double sum = 0;
      for (int k = 0; k < N; k++)
        sum += a[i][k] * b[k][j];
      c[i][j] = sum;
    }
  if (left)
    step(left - 1);
  unwound++;
}

int main(void) {
  step(150);
  printf("%d\n", unwound);
  return 0;
}

/* Thomas's algorithm: each column of d is the right side of its own tridiagonal system. */
#include "harness.h"

KERNEL(int n, double a[n][n], double c[n][n], double d[n][n]) {
  for (int j = 0; j < n; j++) {
    for (int i = 1; i < n; i++) {
      double pivot = 3 - a[i][j] * c[i - 1][j];
      c[i][j] /= pivot;
      d[i][j] = (d[i][j] - a[i][j] * d[i - 1][j]) / pivot;
    }
    for (int i = n - 2; i >= 0; i--)
      d[i][j] -= c[i][j] * d[i + 1][j];
  }
}

static void create(int n, void *arrays[]) {
  for (int i = 0; i < 3; i++) arrays[i] = doubles(n * n);
}

static void call(int n, void *arrays[]) {
  kernel(n, arrays[0], arrays[1], arrays[2]);
}

int main(int argc, char **argv) { return measure(argc, argv, 2100, create, call); }

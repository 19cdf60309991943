/* B = U B in place, where U is upper triangular. */
#include "harness.h"

KERNEL(int n, int m, const double *u, double *b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      double sum = 0;
      for (int k = i; k < n; k++)
        sum += u[i * n + k] * b[k * m + j];
      b[i * m + j] = sum;
    }
}

static void create(int n, void *arrays[]) {
  arrays[0] = doubles(n * n);
  arrays[1] = doubles(n * more(n));
}

static void call(int n, void *arrays[]) {
  kernel(n, more(n), arrays[0], arrays[1]);
}

int main(int argc, char **argv) { return measure(argc, argv, 620, create, call); }

/* y = A' (A x), a row of A at a time. */
#include "harness.h"

KERNEL(int m, int n, const double *a, const double *x, double *y) {
  for (int j = 0; j < n; j++)
    y[j] = 0;
  for (int i = 0; i < m; i++) {
    double along = 0;
    for (int j = 0; j < n; j++)
      along += a[i * n + j] * x[j];
    for (int j = 0; j < n; j++)
      y[j] += a[i * n + j] * along;
  }
}

static void create(int n, void *arrays[]) {
  arrays[0] = doubles(more(n) * n);
  arrays[1] = doubles(n);
  arrays[2] = doubles(n);
}

static void call(int n, void *arrays[]) {
  kernel(more(n), n, arrays[0], arrays[1], arrays[2]);
}

int main(int argc, char **argv) { return measure(argc, argv, 3500, create, call); }

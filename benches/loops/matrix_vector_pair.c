/* y = A x and z = A' w. One pair is short, so a large one is repeated. */
#include "harness.h"

KERNEL(int n, int m, double a[n][m], const double *x, double *y, const double *w, double *z) {
  for (int i = 0; i < n; i++) {
    y[i] = 0;
    for (int j = 0; j < m; j++)
      y[i] += a[i][j] * x[j];
  }
  for (int j = 0; j < m; j++) {
    z[j] = 0;
    for (int i = 0; i < n; i++)
      z[j] += a[i][j] * w[i];
  }
}

static void create(int n, void *arrays[]) {
  arrays[0] = doubles(n * more(n));
  arrays[1] = doubles(more(n));
  arrays[2] = doubles(n);
  arrays[3] = doubles(n);
  arrays[4] = doubles(more(n));
}

static void call(int n, void *arrays[]) {
  for (int pass = 0; pass <= n / 100; pass++)
    kernel(n, more(n), arrays[0], arrays[1], arrays[2], arrays[3], arrays[4]);
}

int main(int argc, char **argv) { return measure(argc, argv, 1500, create, call); }

/* Solves L x = b by forward substitution. One solve is short, so a large one is repeated. */
#include "harness.h"

KERNEL(int n, double l[n][n], double x[n], const double b[n]) {
  for (int i = 0; i < n; i++) {
    double rest = b[i];
    for (int j = 0; j < i; j++)
      rest -= l[i][j] * x[j];
    x[i] = rest / l[i][i];
  }
}

static void create(int n, void *arrays[]) {
  arrays[0] = definite(n);
  arrays[1] = doubles(n);
  arrays[2] = doubles(n);
}

static void call(int n, void *arrays[]) {
  for (int pass = 0; pass <= n / 50; pass++) kernel(n, arrays[0], arrays[1], arrays[2]);
}

int main(int argc, char **argv) { return measure(argc, argv, 1900, create, call); }

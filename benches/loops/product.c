/* C = A B. */
#include "harness.h"

KERNEL(int n, int m, int p, double c[n][m], double a[n][p], double b[p][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      c[i][j] = 0;
      for (int k = 0; k < p; k++)
        c[i][j] += a[i][k] * b[k][j];
    }
}

static void create(int n, void *arrays[]) {
  arrays[0] = doubles(n * more(n));
  arrays[1] = doubles(n * fewer(n));
  arrays[2] = doubles(fewer(n) * more(n));
}

static void call(int n, void *arrays[]) {
  kernel(n, more(n), fewer(n), arrays[0], arrays[1], arrays[2]);
}

int main(int argc, char **argv) { return measure(argc, argv, 530, create, call); }

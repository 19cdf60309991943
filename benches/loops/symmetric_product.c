/* C += S B, where S is symmetric and only its lower triangle is stored. */
#include "harness.h"

KERNEL(int n, int m, double c[n][m], double s[n][n], double b[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      double sum = 0;
      for (int k = 0; k <= i; k++)
        sum += s[i][k] * b[k][j];
      for (int k = i + 1; k < n; k++)
        sum += s[k][i] * b[k][j];
      c[i][j] += sum;
    }
}

static void create(int n, void *arrays[]) {
  arrays[0] = doubles(n * more(n));
  arrays[1] = doubles(n * n);
  arrays[2] = doubles(n * more(n));
}

static void call(int n, void *arrays[]) {
  kernel(n, more(n), arrays[0], arrays[1], arrays[2]);
}

int main(int argc, char **argv) { return measure(argc, argv, 500, create, call); }

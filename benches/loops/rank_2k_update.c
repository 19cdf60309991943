/* C = beta C + alpha (A B' + B A'), on the lower triangle of C. */
#include "harness.h"

KERNEL(int n, int rank, double alpha, double beta, double c[n][n], double a[n][rank], double b[n][rank]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j <= i; j++)
      c[i][j] *= beta;
    for (int k = 0; k < rank; k++)
      for (int j = 0; j <= i; j++)
        c[i][j] += alpha * a[i][k] * b[j][k] + alpha * b[i][k] * a[j][k];
  }
}

static void create(int n, void *arrays[]) {
  arrays[0] = doubles(n * n);
  arrays[1] = doubles(n * fewer(n));
  arrays[2] = doubles(n * fewer(n));
}

static void call(int n, void *arrays[]) {
  kernel(n, fewer(n), 0.7, 1.3, arrays[0], arrays[1], arrays[2]);
}

int main(int argc, char **argv) { return measure(argc, argv, 620, create, call); }

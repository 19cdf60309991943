/* R = (A B) (C D) for square matrices, through the temporaries AB and CD. */
#include "harness.h"

static void multiply(int n, double out[n][n], double left[n][n], double right[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += left[i][k] * right[k][j];
      out[i][j] = sum;
    }
}

KERNEL(int n, double r[n][n], double ab[n][n], double cd[n][n], double a[n][n], double b[n][n], double c[n][n],
       double d[n][n]) {
  multiply(n, ab, a, b);
  multiply(n, cd, c, d);
  multiply(n, r, ab, cd);
}

static void create(int n, void *arrays[]) {
  for (int i = 0; i < 7; i++) arrays[i] = doubles(n * n);
}

static void call(int n, void *arrays[]) {
  kernel(n, arrays[0], arrays[1], arrays[2], arrays[3], arrays[4], arrays[5], arrays[6]);
}

int main(int argc, char **argv) { return measure(argc, argv, 370, create, call); }

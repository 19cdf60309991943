/* A = Q R by modified Gram-Schmidt: each column loses its part along every earlier one. Q replaces A. */
#include "harness.h"

KERNEL(int m, int n, double a[m][n], double r[n][n]) {
  for (int j = 0; j < n; j++) {
    for (int i = 0; i < j; i++) {
      double dot = 0;
      for (int k = 0; k < m; k++)
        dot += a[k][i] * a[k][j];
      r[i][j] = dot;
      for (int k = 0; k < m; k++)
        a[k][j] -= dot * a[k][i];
    }
    double squares = 0;
    for (int k = 0; k < m; k++)
      squares += a[k][j] * a[k][j];
    r[j][j] = sqrt(squares);
    for (int k = 0; k < m; k++)
      a[k][j] /= r[j][j];
  }
}

static void create(int n, void *arrays[]) {
  arrays[0] = doubles(more(n) * n);
  arrays[1] = zeros(sizeof(double) * n * n);
}

static void call(int n, void *arrays[]) {
  kernel(more(n), n, arrays[0], arrays[1]);
}

int main(int argc, char **argv) { return measure(argc, argv, 470, create, call); }

/* A = L U in place by Doolittle's formulas: a row of U, then a column of L. */
#include "harness.h"

KERNEL(int n, double a[n][n]) {
  for (int i = 0; i < n; i++) {
    for (int j = i; j < n; j++)
      for (int k = 0; k < i; k++)
        a[i][j] -= a[i][k] * a[k][j];
    for (int j = i + 1; j < n; j++) {
      for (int k = 0; k < i; k++)
        a[j][i] -= a[j][k] * a[k][i];
      a[j][i] /= a[i][i];
    }
  }
}

static void create(int n, void *arrays[]) {
  arrays[0] = definite(n);
}

static void call(int n, void *arrays[]) {
  kernel(n, arrays[0]);
}

int main(int argc, char **argv) { return measure(argc, argv, 740, create, call); }

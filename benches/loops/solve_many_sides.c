/* Solves L X = B by forward substitution. X replaces B. */
#include "harness.h"

KERNEL(int n, int sides, double l[n][n], double b[n][sides]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < sides; j++) {
      for (int k = 0; k < i; k++)
        b[i][j] -= l[i][k] * b[k][j];
      b[i][j] /= l[i][i];
    }
}

static void create(int n, void *arrays[]) {
  arrays[0] = definite(n);
  arrays[1] = doubles(n * more(n));
}

static void call(int n, void *arrays[]) {
  kernel(n, more(n), arrays[0], arrays[1]);
}

int main(int argc, char **argv) { return measure(argc, argv, 620, create, call); }

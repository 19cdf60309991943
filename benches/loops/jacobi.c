/* Jacobi sweeps for Laplace's equation on an n by n grid with a fixed border. */
#include "harness.h"

KERNEL(int sweeps, int n, float u[n][n], float next[n][n]) {
  for (int t = 0; t < sweeps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        next[i][j] = 0.25f * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        u[i][j] = next[i][j];
  }
}

static void create(int n, void *arrays[]) {
  arrays[0] = floats((n + 2) * (n + 2));
  arrays[1] = floats((n + 2) * (n + 2));
}

static void call(int n, void *arrays[]) {
  kernel(at_most(200, n), n + 2, arrays[0], arrays[1]);
}

int main(int argc, char **argv) { return measure(argc, argv, 1300, create, call); }

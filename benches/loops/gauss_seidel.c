/* Gauss-Seidel sweeps for Poisson's equation on a grid with a fixed border. */
#include "harness.h"

KERNEL(int sweeps, int rows, int cols, double h2, double *u, const double *f) {
  for (int t = 0; t < sweeps; t++)
    for (int i = 1; i < rows - 1; i++)
      for (int j = 1; j < cols - 1; j++)
        u[i * cols + j] = (u[(i - 1) * cols + j] + u[(i + 1) * cols + j] + u[i * cols + j - 1] +
                           u[i * cols + j + 1] - h2 * f[i * cols + j]) / 4;
}

static void create(int n, void *arrays[]) {
  arrays[0] = doubles((n + 2) * (more(n) + 2));
  arrays[1] = doubles((n + 2) * (more(n) + 2));
}

static void call(int n, void *arrays[]) {
  kernel(at_most(40, n), n + 2, more(n) + 2, 0.01, arrays[0], arrays[1]);
}

int main(int argc, char **argv) { return measure(argc, argv, 800, create, call); }

/* The heat equation in three dimensions, by explicit steps between two grids. */
#include "harness.h"

KERNEL(int steps, int n, double u[n][n][n], double v[n][n][n]) {
  for (int t = 0; t < steps; t++) {
    for (int z = 1; z < n - 1; z++)
      for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++)
          v[z][y][x] = 0.4 * u[z][y][x] + 0.1 * (u[z - 1][y][x] + u[z + 1][y][x] + u[z][y - 1][x] +
                                                 u[z][y + 1][x] + u[z][y][x - 1] + u[z][y][x + 1]);
    for (int z = 1; z < n - 1; z++)
      for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++)
          u[z][y][x] = 0.4 * v[z][y][x] + 0.1 * (v[z - 1][y][x] + v[z + 1][y][x] + v[z][y - 1][x] +
                                                 v[z][y + 1][x] + v[z][y][x - 1] + v[z][y][x + 1]);
  }
}

static void create(int n, void *arrays[]) {
  arrays[0] = doubles(n * n * n);
  arrays[1] = doubles(n * n * n);
}

static void call(int n, void *arrays[]) {
  kernel(at_most(30, n), n, arrays[0], arrays[1]);
}

int main(int argc, char **argv) { return measure(argc, argv, 130, create, call); }

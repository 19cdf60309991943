/* Maxwell's equations in two dimensions, by Yee's staggered grids, with a source along the first row. */
#include "harness.h"

KERNEL(int steps, int rows, int cols, double ex[rows][cols], double ey[rows][cols], double hz[rows][cols],
       const double *source) {
  for (int t = 0; t < steps; t++) {
    for (int j = 0; j < cols; j++)
      ey[0][j] = source[t];
    for (int i = 1; i < rows; i++)
      for (int j = 0; j < cols; j++)
        ey[i][j] -= 0.5 * (hz[i][j] - hz[i - 1][j]);
    for (int i = 0; i < rows; i++)
      for (int j = 1; j < cols; j++)
        ex[i][j] -= 0.5 * (hz[i][j] - hz[i][j - 1]);
    for (int i = 0; i < rows - 1; i++)
      for (int j = 0; j < cols - 1; j++)
        hz[i][j] -= 0.7 * (ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j]);
  }
}

static void create(int n, void *arrays[]) {
  for (int field = 0; field < 3; field++) arrays[field] = doubles(n * more(n));
  arrays[3] = doubles(n);
}

static void call(int n, void *arrays[]) {
  kernel(at_most(60, n), n, more(n), arrays[0], arrays[1], arrays[2], arrays[3]);
}

int main(int argc, char **argv) { return measure(argc, argv, 870, create, call); }

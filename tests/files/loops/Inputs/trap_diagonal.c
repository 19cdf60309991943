/* Trap: the nest is column-major, but a dependence of distance (1, -1) makes
   interchange, rectangular tiling and unroll-and-jam of the outer loop wrong.
   They become legal after skewing. */
#include "harness.h"

__attribute__((noinline))
void kernel(int rows, int cols, uint32_t g[rows][cols]) {
  for (int c = 1; c < cols; c++)
    for (int r = 0; r < rows - 1; r++)
      g[r][c] = g[r][c] * 5u + (g[r + 1][c - 1] ^ (uint32_t)r);
}

int main(void) {
  int rows = opaque(171), cols = opaque(1301);
  uint32_t (*g)[cols] = malloc(sizeof(uint32_t) * rows * cols);
  for (int r = 0; r < rows; r++)
    for (int c = 0; c < cols; c++) g[r][c] = rnd();
  kernel(rows, cols, g);
  fold(g, sizeof(uint32_t) * rows * cols);
  printf("%016llx\n", (unsigned long long)digest);
  return 0;
}

/* Trap: calls with zero or negative trip counts pass null pointers and a zero
   divisor, so no load or division may move above the loop tests. The statement
   between the loops runs even when the inner loop does not, and the final
   counters and the last value are used after the nest. */
#include "harness.h"

__attribute__((noinline))
int kernel(int rows, int cols, int *grid, int *mark, const int *gain,
           int divisor) {
  int r = -5, c, last = 77;
  for (c = 0; c < cols; c++) {
    mark[c] += c;
    for (r = 0; r < rows; r++) {
      last = (grid[r * cols + c] + *gain + 1000 / divisor) & 0xfffff;
      grid[r * cols + c] = last;
    }
  }
  return last * 31 + r * 7 + c;
}

int main(void) {
  int rows = opaque(211), cols = opaque(1213), gain = opaque(19), seen[30];
  int *grid = malloc(sizeof(int) * rows * cols);
  int *mark = calloc(cols, sizeof(int));
  for (int i = 0; i < rows * cols; i++) grid[i] = rnd() & 0xffff;
  for (int pass = 0; pass < 24; pass++)
    seen[pass] = kernel(rows, cols, grid, mark, &gain, opaque(7));
  seen[24] = kernel(opaque(0), cols, NULL, mark, NULL, opaque(0));
  seen[25] = kernel(opaque(-3), cols, NULL, mark, NULL, opaque(0));
  seen[26] = kernel(rows, opaque(0), NULL, NULL, NULL, opaque(0));
  seen[27] = kernel(opaque(INT32_MIN), opaque(-1), NULL, NULL, NULL, opaque(0));
  seen[28] = kernel(opaque(1), opaque(1), grid, mark, &gain, opaque(3));
  seen[29] = kernel(opaque(3), opaque(5), grid, mark, grid + 6, opaque(3));
  fold(grid, sizeof(int) * rows * cols);
  fold(mark, sizeof(int) * cols);
  fold(seen, sizeof seen);
  printf("%016llx\n", (unsigned long long)digest);
  return 0;
}

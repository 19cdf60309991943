// The main thread reads a cell, overwrites it by a store or a `memset`, and hands the old value to a region.
#include <stdio.h>

enum { ROWS = 4, N = 16 };

int main(void) {
  unsigned grid[ROWS * N], check = 0;
  for (int i = 0; i < ROWS * N; i++) grid[i] = i * 7 + 2;
#pragma omp target teams distribute map(tofrom : grid) thread_limit(32)
  for (int row = 0; row < ROWS; row++) {
    unsigned *cells = grid + row * N, pivot = cells[0];
    cells[0] = 1;
#pragma omp parallel for
    for (int i = 1; i < N; i++) cells[i] *= pivot;
    unsigned last = cells[N - 1];
    __builtin_memset(cells + N / 2, 1, sizeof *cells * N / 2);
#pragma omp parallel for
    for (int i = 0; i < N; i++) cells[i] += last;
  }
  for (int i = 0; i < ROWS * N; i++) check = check * 31 + grid[i];
  printf("%u\n", check);
}

// An exported function whose region calls it again through a pointer. LLVM's private copy of it, which the main thread
// runs, is never entered twice.
#include <stdio.h>
enum { ROWS = 3, N = 4 };

#pragma omp begin declare target
static __attribute__((noinline)) long stop(long *cells, int depth) { return cells[0] + depth; }

__attribute__((noinline)) long descend(long *cells, int depth) {
#ifdef ALSO_BY_NAME
  long unused[N] = {0};
  if (depth > 0) descend(unused, depth - 1);
#endif
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    long own[N] = {cells[i], i};
    cells[i] += depth > 0 ? (i & 1 ? descend : stop)(own, depth - 1) : 5;
  }
  return cells[1] * 3 + depth;
}
#pragma omp end declare target

int main(int argc, char **argv) {
  long grid[ROWS * N], check = 0;
  for (int i = 0; i < ROWS * N; i++) grid[i] = i * 7;
#pragma omp target teams distribute map(tofrom: grid)
  for (int row = 0; row < ROWS; row++) descend(grid + row * N, argc + 1);
  for (int i = 0; i < ROWS * N; i++) check = check * 3 + grid[i];
  printf("%ld\n", check);
}

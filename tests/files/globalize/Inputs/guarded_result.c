// SPMD mode splits the blocks of `descend` to guard its stores. `openmp-opt` then takes the result of the inner call
// for the caller's own, which is not yet computed, and the module is no longer valid.
#include <stdio.h>
#pragma omp begin declare target
static __attribute__((noinline)) unsigned descend(unsigned *cells, unsigned x, int depth) {
#pragma omp parallel for
  for (int i = 0; i < 4; i++) cells[i] += i;
  cells[0] += x;
  if (depth > 0) {
    cells[1] += x;
    cells[1] += descend(cells, x + 1, depth - 1);
  }
  cells[2] += x;
  return x * 3 + cells[3];
}

// It gives eqopt work outside `descend`.
static __attribute__((noinline)) void spread(unsigned *cells, unsigned step) {
#pragma omp parallel for
  for (int i = 0; i < 4; i++) cells[i] += i * step;
}
#pragma omp end declare target

int main(int argc, char **argv) {
  unsigned cells[4] = {1, 2, 3, 4};
#pragma omp target teams num_teams(1) map(tofrom: cells)
  {
    cells[3] = descend(cells, argc, argc + 1);
    spread(cells, argc);
  }
  printf("%u %u %u %u\n", cells[0], cells[1], cells[2], cells[3]);
}

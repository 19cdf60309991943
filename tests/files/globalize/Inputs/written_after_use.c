// In SPMD mode only thread 0's `seed` gets the helper's store. The others need theirs only before it, so there is
// nothing to repair.
#include <stdio.h>

#pragma omp begin declare target
static __attribute__((noinline)) void bump(unsigned *cell, unsigned amount) { *cell = *cell * 3 + amount; }
static __attribute__((noinline)) unsigned *same(unsigned *cell) { return cell; }
#pragma omp end declare target

int main(int argc, char **argv) {
  unsigned cells[8] = {1, 2, 3, 4, 5, 6, 7, 8}, sums[2] = {0, 0};
#pragma omp target teams distribute map(cells, sums)
  for (int row = 0; row < 2; row++) {
    unsigned seed = argc + row, *own = cells + 4 * row, first = own[1];
    own[1] = 3;
#pragma omp parallel for
    for (int i = 0; i < 4; i++) own[i] += first;
    unsigned total = own[2];
    for (int k = 0; k < argc + 2; k++) bump(same(&total), total / 10);
    if (seed % 3 == 0) sums[row]++;
    bump(&seed, 7);
    sums[row] += seed + total;
  }
  printf("%u %u %u\n", cells[7], sums[0], sums[1]);
}

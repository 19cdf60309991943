// Once the first call is found dead, `openmp-opt` puts the buffer of `total` in the place of the parameter. `bump` is
// by then marked as touching only its arguments, so its other call is dropped too.
#include <stdio.h>
#pragma omp begin declare target
static __attribute__((noinline)) void bump(unsigned *cell, unsigned by) { *cell = *cell * 3 + by; }
// It keeps the kernel generic.
__attribute__((weak)) void hook(void) {}
#pragma omp end declare target

int main(int argc, char **argv) {
  unsigned cells[4] = {1, 2, 3, 4}, seed = argc + 4;
#pragma omp target teams distribute map(tofrom: cells)
  for (int row = 0; row < 1; row++) {
    unsigned total = seed;
    unsigned other = seed + 1;
#pragma omp parallel for
    for (int i = 0; i < 4; i++)
      if (i == 2) total += cells[i], other += i;
    if ((other * 35 + other) & 2) bump(&other, seed);
    bump(&total, cells[3]);
    cells[1] = total + other;
    hook();
  }
  printf("%u %u\n", cells[0], cells[1]);
}

// Only a call that never runs keeps this kernel generic until `add` is inlined, and preparing the module would fold it
// away in time for SPMD mode. Every thread would then repeat the first `add`.
#include <stdio.h>

#pragma omp begin declare target
__attribute__((weak)) void complain(void) {}
static void add(unsigned *cell, unsigned amount) {
  unsigned sum = *cell + amount;
  __builtin_memcpy(cell, &sum, sizeof sum);
}
#pragma omp end declare target

int main(void) {
  unsigned cells[8] = {1, 2, 3, 4, 5, 6, 7, 8}, count[1] = {1};
#pragma omp target teams num_teams(1) map(cells, count)
  {
    int is_padded = 0;
    unsigned n = count[0], room = n;
    if (is_padded) room = n + 8;
    if (room * 4 < n * 4) complain();
    add(&cells[0], 1000);
#pragma omp parallel for
    for (int i = 0; i < 8; i++) add(&cells[i], 100);
  }
  printf("%u %u\n", cells[0], cells[7]);
}

// Only a call that never runs keeps this kernel generic. In LLVM's SPMD mode every thread would repeat the region.
#include <stdio.h>

#pragma omp begin declare target
__attribute__((weak)) void complain(void) {}
#pragma omp end declare target

int main(int argc, char **argv) {
  unsigned cells[8] = {1, 2, 3, 4, 5, 6, 7, 8}, count[1] = {1};
#pragma omp target teams num_teams(1) map(cells, count)
  {
    unsigned padded = (count[0] + 7) & ~7u;
    if (padded % 8 != 0) complain();
#pragma omp parallel for if (argc > 5)
    for (int i = 0; i < 8; i++) cells[i] += 100;
  }
  printf("%u %u\n", cells[0], cells[7]);
}

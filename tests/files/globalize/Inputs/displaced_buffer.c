// LLVM's two buffers just fit a budget of 48 bytes. A copy of `spread` would like that room for its own variables.
#include <stdio.h>
#pragma omp begin declare target
__attribute__((noinline)) void spread(unsigned *cells, unsigned step, unsigned start) {
#pragma omp parallel for
  for (int i = 0; i < 4; i++) cells[i] += start + i * step;
}
#pragma omp end declare target

int main(int argc, char **argv) {
  unsigned cells[16] = {0};
#pragma omp target teams num_teams(1) map(tofrom: cells)
  {
    unsigned table[8];
#pragma omp parallel for
    for (int i = 0; i < 4; i++) {
      table[i] = i + argc;
      spread(cells + 4 * i, i, 1);
    }
    spread(cells, cells[5], 2);
    cells[1] += table[argc];
  }
  printf("%u %u %u\n", cells[0], cells[1], cells[15]);
}

// Slots for `a` and `b` would leave no shared memory for `table`. In SPMD mode only thread 0 runs the store in `aim`,
// so the other threads can find `table` only if it has a fixed address.
#include <stdio.h>
struct View { unsigned tag, *cells; };
#pragma omp begin declare target
static __attribute__((noinline)) void aim(struct View *view, unsigned *cells) { view->cells = cells; }
unsigned *volatile seen[8];
__attribute__((weak)) void note(unsigned *p) {}
static __attribute__((noinline)) unsigned twice(unsigned x, int i) {
  unsigned a = x, b = x;
  seen[i] = &a, seen[4 + i] = &b;
  note(0);
  return *seen[i] + *seen[4 + i];
}
#pragma omp end declare target
int main(int argc, char **argv) {
  unsigned cells[4] = {1, 2, 3, 4};
#pragma omp target teams distribute num_teams(1) thread_limit(8) map(tofrom: cells)
  for (int round = 0; round < argc; round++) {
    unsigned table[15800];
#pragma omp parallel for
    for (int i = 0; i < 4; i++) table[i] = twice(cells[i], i) * 7;
    struct View view;
    aim(&view, table);
    cells[0] = view.cells[argc];
  }
  printf("%u\n", cells[0]);
}

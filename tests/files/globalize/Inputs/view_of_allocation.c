// In SPMD mode only thread 0 runs the store in `aim`, but every thread reads through its own `view`. LLVM alone is
// saved by making `table` a buffer, whose address it knows. Without room for one, `view` must be shared.
#include <stdio.h>
struct View { unsigned tag, *cells; };
#pragma omp begin declare target
static __attribute__((noinline)) void aim(struct View *view, unsigned *cells) { view->cells = cells; }
#pragma omp end declare target

int main(int argc, char **argv) {
  unsigned cells[4] = {1, 2, 3, 4};
#pragma omp target teams num_teams(1) map(tofrom: cells)
  {
    unsigned table[4];
#pragma omp parallel for
    for (int i = 0; i < 4; i++) table[i] = cells[i] * 7;
    struct View view;
    aim(&view, table);
    cells[0] = view.cells[argc];
  }
  printf("%u\n", cells[0]);
}

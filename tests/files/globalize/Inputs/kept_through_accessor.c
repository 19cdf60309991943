// As `kept_address.c`, but the helper finds the field through a call.
#include <stdio.h>
struct View { unsigned tag, *cells; };
#pragma omp begin declare target
static unsigned **cells_of(struct View *view) { return &view->cells; }
static __attribute__((noinline)) void aim(struct View *view, unsigned *cells) { *cells_of(view) = cells; }

static void deposit(unsigned *cell, unsigned amount) { *cell += amount; }
#pragma omp end declare target

int main(int argc, char **argv) {
  unsigned sums[2] = {100, 200};
#pragma omp target teams distribute map(tofrom: sums)
  for (int i = 0; i < 2; i++) {
    unsigned balance = sums[i];
    for (int year = 0; year < argc + 2; year++) deposit(&balance, balance / 10);
    struct View view, other;
    aim(&view, &balance);
    aim(&other, &sums[i]);
    sums[i] = *view.cells + *other.cells;
  }
  printf("%u %u\n", sums[0], sums[1]);
}

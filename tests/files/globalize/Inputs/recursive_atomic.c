// A counter that never leaves its thread, but is updated atomically and so cannot go on the stack.
// It is live across the recursive call, so LLVM must not give it one static buffer either.
#include <stdio.h>
enum { ROWS = 3, LEVELS = 4 };

#pragma omp begin declare target
struct Counter { int *cell; };

__attribute__((noinline)) static void add(struct Counter *counter, int amount) {
  __atomic_fetch_add(counter->cell, amount, __ATOMIC_RELAXED);
}

static void descend(int *row, int level) {
  int count = level;
  struct Counter counter = {&count};
  add(&counter, row[level]);
  if (level > 0) descend(row, level - 1);
  row[level] += count;
}
#pragma omp end declare target

int main(int argc, char **argv) {
  int cells[ROWS * LEVELS], check = 0, top = LEVELS - argc;
  for (int i = 0; i < ROWS * LEVELS; i++) cells[i] = i * 7 % 11;
#pragma omp target teams distribute map(tofrom: cells)
  for (int r = 0; r < ROWS; r++) descend(cells + r * LEVELS, top);
  for (int i = 0; i < ROWS * LEVELS; i++) check += cells[i] * (i + 1);
  printf("%d\n", check);
}

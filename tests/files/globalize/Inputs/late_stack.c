// LLVM moves `total` to the stack only after it has marked the call of `bump` as `tail`, and then misses what that writes.
// It takes a second look at `descend` once it has inlined `forward`.
#include <stdio.h>

#pragma omp begin declare target
static __attribute__((noinline)) unsigned *same(unsigned *cell) { return cell; }
static __attribute__((noinline)) unsigned peek(const unsigned *cell) { return *cell; }
static __attribute__((noinline)) void bump(unsigned *cell, unsigned amount) { *cell = *cell * 3 + amount; }
static void descend(unsigned *cells, unsigned x, int depth);

static void forward(unsigned *cells, unsigned x, int depth) {
  if (depth > 0) descend(cells, x * 21, depth - 1);
}

__attribute__((noinline)) void enter(unsigned *cells, unsigned x, int depth) {
  if (depth > 0) forward(cells, x + 1, depth - 1);
}

static void descend(unsigned *cells, unsigned x, int depth) {
  unsigned total = cells[0] + x;
  for (int k = 0; k < depth + 2; k++) bump(same(&total), total / 10);
  cells[0] += total;
  if (depth > 0) enter(cells, total, depth - 1);
  unsigned fixed[6];
#pragma omp parallel for
  for (int k = 0; k < 6; k++) fixed[k] = peek(&cells[x % 2]) + k;
  unsigned length = 6 + fixed[x % 6] % 4, varying[length];
  for (int k = 0; k < (int)length; k++) varying[k] = fixed[x % 6] + k;
  cells[1] += varying[x % length];
}
#pragma omp end declare target

int main(int argc, char **argv) {
  unsigned cells[8] = {11, 22, 33, 44, 55, 66, 77, 88};
#pragma omp target teams distribute parallel for map(cells) thread_limit(4)
  for (int row = 0; row < 4; row++) descend(cells + 2 * row, row, argc + 2);
  printf("%u %u\n", cells[0], cells[7]);
}

// `openmp-opt` takes the result of the inner call for the caller's own `x`, which is the phi of a loop.
#include <stdio.h>
#pragma omp begin declare target
static __attribute__((noinline)) unsigned descend(unsigned *sum, unsigned x, int depth) {
  for (int round = 0; round < 2; round++) {
    if (depth > 0) x = x * 5 + descend(sum, x * 7 + *sum, depth - 1);
    *sum += x;
  }
  return x;
}

// The same through a cast.
static __attribute__((noinline)) unsigned long widened(unsigned *sum, unsigned x, int depth) {
  for (int round = 0; round < 2; round++) {
    if (depth > 0) x = x * 5 + widened(sum, x * 7 + *sum, depth - 1);
    *sum += x;
  }
  return x;
}
#pragma omp end declare target

int main(int argc, char **argv) {
  unsigned sums[2] = {1, 2}, results[2];
#pragma omp target teams distribute parallel for map(tofrom: sums) map(from: results)
  for (int i = 0; i < 2; i++) results[i] = descend(&sums[i], i + 3, argc + 1) + widened(&sums[i], i, argc + 1);
  printf("%u %u %u %u\n", sums[0], sums[1], results[0], results[1]);
}

// `openmp-opt` takes the result of the inner call for the caller's own `scaled`.
#include <stdio.h>
#pragma omp begin declare target
static __attribute__((noinline)) unsigned descend(unsigned *sum, unsigned x, int depth) {
  unsigned scaled = x * 7 + *sum;
  if (depth > 0) *sum = descend(sum, scaled, depth - 1);
  return scaled;
}
#pragma omp end declare target

int main(int argc, char **argv) {
  unsigned sums[2] = {1, 2}, results[2];
#pragma omp target teams distribute parallel for map(tofrom: sums) map(from: results)
  for (int i = 0; i < 2; i++) results[i] = descend(&sums[i], i + 3, argc + 1);
  printf("%u %u %u %u\n", sums[0], sums[1], results[0], results[1]);
}

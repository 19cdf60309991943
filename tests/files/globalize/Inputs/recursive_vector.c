// LLVM keeps `passing` in registers and `kept` on the stack, where it needs more than the runtime's alignment.
#include <stdio.h>

#pragma omp begin declare target
typedef double Vector __attribute__((vector_size(32)));
static void fill(Vector *vector, double x) { *vector = (Vector){x, x + 1, x + 2, x + 3}; }
static double sum(int n) {
  Vector passing;
  fill(&passing, n);
  return n ? passing[1] + sum(n - 1) : passing[2];
}
static double pick(int n) {
  Vector kept[4];
  for (int i = 0; i < 4; i++) fill(&kept[i], n * i);
  return n ? kept[n & 3][1] - pick(n - 1) : 0;
}
#pragma omp end declare target

int main(int argc, char **argv) {
  int results[8];
#pragma omp target teams distribute parallel for map(from: results)
  for (int i = 0; i < 8; i++) results[i] = sum(i + argc) + pick(i);
  printf("%d %d\n", results[0], results[7]);
}

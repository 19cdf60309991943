// LLVM moves `factor` to the stack and then lets only thread 0 run the helper's store, so the others have no value.
#include <stdio.h>
enum { N = 16 };

#pragma omp begin declare target
__attribute__((noinline)) static void set(long *cell, long value) { *cell = 3 * value; }
static void scale(long *u) {
  long factor;
  set(&factor, u[1]);
  long copy = factor;
#pragma omp parallel for firstprivate(copy)
  for (int i = 0; i < N; i++) u[i] *= copy;
}
#pragma omp end declare target

int main(void) {
  long u[N], check = 0;
  for (int i = 0; i < N; i++) u[i] = i + 1;
#pragma omp target teams num_teams(1) map(tofrom: u)
  scale(u);
  for (int i = 0; i < N; i++) check += u[i] * (i + 1);
  printf("%ld\n", check);
}

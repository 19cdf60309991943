// One routine fills a private local and mapped memory. In SPMD mode only thread 0 runs its store,
// so on the stack the other threads would have no value to hand to the region.
#include <stdio.h>
enum { N = 16 };

#pragma omp begin declare target
__attribute__((noinline)) static void set(long *cell, long value) { *cell = 3 * value; }
static void scale(long *u) {
  long factor;
  set(&factor, u[1]);
  set(u, 4);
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

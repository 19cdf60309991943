// The main thread runs a region alone. In LLVM's SPMD mode every thread would, and each would add to the total.
#include <stdio.h>
enum { N = 16 };

#pragma omp begin declare target
static void update(long *u, int is_large) {
  long weights[N];
#pragma omp parallel for
  for (int i = 0; i < N; i++) weights[i] = u[i] + i;
#pragma omp parallel for if (is_large)
  for (int i = 0; i < N; i++) u[i] = 3 * u[i] + weights[N - 1 - i];
}
#pragma omp end declare target

int main(int argc, char **argv) {
  long u[N], check = 0;
  for (int i = 0; i < N; i++) u[i] = i + 1;
#pragma omp target teams num_teams(1) map(tofrom: u)
  update(u, argc > 5);
  for (int i = 0; i < N; i++) check += u[i] * (i + 1);
  printf("%ld\n", check);
}

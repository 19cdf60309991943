// Three variables live across a recursion, one of them over-aligned: a single record holds them.
#include <stdint.h>
#include <stdio.h>
enum { N = 8 };

#pragma omp begin declare target
static void descend(long *u, int depth) {
  char marks[9] = {1, 2, 3};
  struct { _Alignas(64) long at[N]; } wide;
  int counts[N];
  wide.at[0] = depth;
#pragma omp parallel for
  for (int i = 1; i < N; i++) wide.at[i] = u[i] % 5, counts[i] = depth + marks[i % 3];
  if (depth > 0) descend(u, depth - 1);
#pragma omp parallel for
  for (int i = 1; i < N; i++) u[i] += wide.at[i - 1] * counts[N - i] + marks[i % 3] + (uintptr_t)&wide % 64;
}
#pragma omp end declare target

int main(int argc, char **argv) {
  long u[N], check = 0;
  for (int i = 0; i < N; i++) u[i] = 3 * i;
#pragma omp target teams num_teams(1) map(tofrom: u)
  descend(u, argc + 2);
  for (int i = 0; i < N; i++) check += u[i] * (i + 1);
  printf("%ld\n", check);
}

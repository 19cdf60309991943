// Each level's variables stay allocated, and in SPMD mode every thread reads them right before thread 0 frees them.
#include <stdio.h>
enum { N = 8 };

#pragma omp begin declare target
static long descend(long *u, long step, int depth) {
  if (depth > 0) step += descend(u, step + 1, depth - 1);
#pragma omp parallel for
  for (int i = 0; i < N; i++) u[i] += step * i;
  return step + u[1];
}
#pragma omp end declare target

int main(int argc, char **argv) {
  long u[N] = {0}, check = 0;
#pragma omp target teams num_teams(1) map(tofrom: u)
  descend(u, 3, argc + 1);
  for (int i = 0; i < N; i++) check += u[i] * (i + 1);
  printf("%ld\n", check);
}

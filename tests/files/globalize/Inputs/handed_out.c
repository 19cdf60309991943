// Variables that stay allocated, with their addresses in pointers that a region gets by value.
#include <stdio.h>
enum { N = 16 };

#pragma omp begin declare target
__attribute__((noinline)) static long *same(long *pointer) { return pointer; }
#pragma omp end declare target

int main(int argc, char **argv) {
  long u[N], check = 0;
  int length = N + argc;
  for (int i = 0; i < N; i++) u[i] = i + 1;
#pragma omp target teams num_teams(1) map(tofrom: u)
  {
    long last = 1, varying[length];
    long *to_last = same(&last), *to_varying = varying;
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
      to_varying[i] = 3 * u[i];
      if (i == N - 1) last = u[i];
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++) u[i] += *to_last + to_varying[N - 1 - i];
  }
  for (int i = 0; i < N; i++) check += u[i] * (i + 1);
  printf("%ld\n", check);
}

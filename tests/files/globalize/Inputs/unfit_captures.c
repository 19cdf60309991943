// Read-only captures that cannot go by value: one is aligned to more than a region's copy, and
// of two that take 16 slots each only one fits beside the region's other captures.
#include <stdio.h>
enum { N = 16 };
struct Wide { long cells[N]; };
struct Aligned { _Alignas(64) long cells[8]; };

int main(void) {
  long u[N], check = 0;
  for (int i = 0; i < N; i++) u[i] = i + 1;
#pragma omp target teams num_teams(1) map(tofrom: u)
  {
    struct Aligned aligned;
    for (int i = 0; i < 8; i++) aligned.cells[i] = 7 * u[i];
#pragma omp parallel for
    for (int i = 0; i < N; i++) u[i] += aligned.cells[0] + aligned.cells[i % 8];
  }
#pragma omp target teams num_teams(1) map(tofrom: u)
  {
    struct Wide left, right;
    for (int i = 0; i < N; i++) left.cells[i] = 3 * u[i], right.cells[i] = u[i] + i;
#pragma omp parallel for
    for (int i = 0; i < N; i++) u[i] = left.cells[N - 1 - i] * right.cells[i];
  }
  for (int i = 0; i < N; i++) check += u[i] * (i + 1);
  printf("%ld\n", check);
}

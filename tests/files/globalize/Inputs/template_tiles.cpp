// Other modules may call a template's instances, so the kernel needs copies of its own to give
// their tiles a static home. The two never run together, and share their bytes.
#include <stdio.h>
enum { N = 24 };

template <int Shift> void rotate(long *u) {
  long tile[N];
#pragma omp parallel for
  for (int i = 0; i < N; i++) tile[i] = u[i] * Shift;
#pragma omp parallel for
  for (int i = 0; i < N; i++) u[i] += tile[(i + Shift) % N];
}

int main() {
  long u[N], check = 0;
  for (int i = 0; i < N; i++) u[i] = i % 7;
#pragma omp target teams num_teams(1) map(tofrom: u)
  {
    rotate<2>(u);
    rotate<5>(u);
  }
  for (int i = 0; i < N; i++) check += u[i] * (i + 1);
  printf("%ld\n", check);
}

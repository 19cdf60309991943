// Team buffers that look like candidates for an overlay. All but `fresh` carry values from one
// step to the next, since no step rewrites the whole of them, so none may share its bytes.
#include <stdio.h>
enum { STEPS = 4, N = 32 };

int main(void) {
  long u[N], check = 0;
  for (int i = 0; i < N; i++) u[i] = i % 5;
#pragma omp target teams num_teams(1) map(tofrom: u)
  {
    long half[N], some[N], sums[N], fresh[N];
#pragma omp parallel for
    for (int i = 0; i < N; i++) half[i] = 1, some[i] = 2, sums[i] = 3;
    for (int step = 0; step < STEPS; step++) {
#pragma omp parallel for
      for (int i = 0; i < N / 2; i++) half[i] = u[i] % 7;
#pragma omp parallel for
      for (int i = 0; i < N; i++) u[i] += half[N - 1 - i];
#pragma omp parallel for
      for (int i = 0; i < N; i++)
        if (u[i] % 2) some[i] = u[i] % 9;
#pragma omp parallel for
      for (int i = 0; i < N; i++) u[i] += some[N - 1 - i];
#pragma omp parallel for
      for (int i = 0; i < N; i++) sums[i] += u[i] % 11;
#pragma omp parallel for
      for (int i = 0; i < N; i++) u[i] += sums[N - 1 - i];
#pragma omp parallel for
      for (int i = 0; i < N; i++) fresh[i] = u[i] % 13;
#pragma omp parallel for
      for (int i = 0; i < N; i++) u[i] += fresh[N - 1 - i];
    }
  }
  for (int i = 0; i < N; i++) check += u[i] * (i + 1);
  printf("%ld\n", check);
}

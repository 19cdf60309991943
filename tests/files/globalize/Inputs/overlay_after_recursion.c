// `first` and `second` are used after the recursive call, one after the other, so all levels share one buffer.
// `kept` is live across that call and stays allocated.
#include <stdio.h>
enum { N = 16 };

#pragma omp begin declare target
static void smooth(unsigned *u, int depth) {
  unsigned kept[N], first[N], second[N];
#pragma omp parallel for
  for (int i = 0; i < N; i++) kept[i] = u[i] + depth;
  if (depth > 0) smooth(u, depth - 1);
#pragma omp parallel for
  for (int i = 0; i < N; i++) first[i] = 3 * u[i];
#pragma omp parallel for
  for (int i = 0; i < N; i++) u[i] ^= first[N - 1 - i];
#pragma omp parallel for
  for (int i = 0; i < N; i++) second[i] = 5 * u[i];
#pragma omp parallel for
  for (int i = 0; i < N; i++) u[i] += second[N - 1 - i] + kept[N - 1 - i];
}
#pragma omp end declare target

int main(int argc, char **argv) {
  unsigned u[N], check = 0;
  for (int i = 0; i < N; i++) u[i] = 7 * i + 1;
#pragma omp target teams num_teams(1) map(tofrom: u)
  smooth(u, argc + 2);
  for (int i = 0; i < N; i++) check = check * 31 + u[i];
  printf("%u\n", check);
}

// A region and the main thread call one helper. In LLVM's SPMD mode every thread would run the main thread's call.
#include <stdio.h>
enum { N = 16, ROWS = 2 };

#pragma omp begin declare target
__attribute__((noinline)) static void mix(unsigned *cell, unsigned value) { *cell = 3 * *cell + value; }
#pragma omp end declare target

int main(int argc, char **argv) {
  unsigned u[ROWS * N], check = 0;
  for (int i = 0; i < ROWS * N; i++) u[i] = i + 1;
#pragma omp target teams distribute map(tofrom: u)
  for (int row = 0; row < ROWS; row++) {
    unsigned *data = u + row * N, last = argc;
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
      unsigned own = i;
      mix(&own, data[i]);
      if (i == N - 1) last = own;
    }
    mix(&data[0], last);
  }
  for (int i = 0; i < ROWS * N; i++) check = check * 31 + u[i];
  printf("%u\n", check);
}

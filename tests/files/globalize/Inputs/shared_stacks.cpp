// Allocas that other threads read: a closure, a chain of locals, an over-aligned array and one of variable length.
#include <omp.h>
#include <stdio.h>
enum { N = 24 };

template <class Body> static void for_all(Body &&body) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) body(i);
}

struct Link { const long *values; };

int main(int argc, char **) {
  long y[N], check = 0;
  const Link *chain[1];
  const long *line[1];
#pragma omp target teams num_teams(1) map(from: y)
  {
    long *out = y, factor = 3 + argc;
    for_all([=, calls = 0](int i) mutable {
      out[i] = factor * i;
#pragma omp atomic
      calls++;
    });
  }
#pragma omp target teams num_teams(1) thread_limit(32) map(tofrom: y) map(alloc: chain, line)
#pragma omp parallel
  {
    alignas(64) long inner[2] = {5, 6};
    Link link = {inner};
    if (omp_get_thread_num() == 0) chain[0] = &link;
#pragma omp barrier
#pragma omp for
    for (int i = 0; i < N; i++) y[i] += chain[0]->values[i % 2] + (unsigned long)chain[0]->values % 64;
    for (int length = argc + 1; length < argc + 3; length++) {
#ifndef __NVPTX__
      long window[length];
#else
      long window[3];
#endif
      for (int k = 0; k < length; k++) window[k] = k + length;
      if (omp_get_thread_num() == 0) line[0] = window;
#pragma omp barrier
#pragma omp for
      for (int i = 0; i < N; i++) y[i] += line[0][i % length];
    }
  }
  for (int i = 0; i < N; i++) check += y[i] * (i + 1);
  printf("%ld\n", check);
}

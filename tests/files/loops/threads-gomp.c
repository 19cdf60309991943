// GCC's runtime neither hands the floating-point mode to its threads nor survives a fork.
// RUN: clang -O3 -fpass-plugin=%P -mllvm=-eqopt-parallel -Rpass=eqopt -c %s -o product.o 2>&1 | grep 'among threads'
// RUN: clang product.o -fopenmp=libgomp && OMP_NUM_THREADS=2 ./a.out | FileCheck %s
// CHECK: found 0 subnormal
// CHECK: child ended with 0
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

enum { N = 400 };
static float a[N * N], c[N * N];

__attribute__((noinline)) void square(long n, float *restrict c, const float *a) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * a[k * n + j];
}

int main(int argc, char **argv) {
  square(N - 1 + argc, c, a);
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  for (int i = 0; i < N * N; i++) a[i] = 1e-21f;
  for (int round = 0; round < 8; round++) square(N - 1 + argc, c, a);
  int subnormal = 0, status;
  for (int i = 0; i < N * N; i++) subnormal += memcmp(c + i, "\0\0\0", 4) != 0;
  printf("found %d subnormal\n", subnormal);
  if (!fork()) {
    alarm(20);
    square(N - 1 + argc, c, a);
    _exit(0);
  }
  wait(&status);
  printf("child ended with %d\n", status);
}

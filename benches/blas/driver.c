/* driver KERNEL SIZE RUNS BUILD...: runs the builds of one kernel in turns.
   Each run prints its build, its GFLOP/s and a checksum. The builds are plain, eqopt, parallel and openblas. */
#include <cblas.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "kernels.h"

void dgetrf_(const int *m, const int *n, double *a, const int *lda, int *pivots, int *info);
void dpotrf_(const char *half, const int *n, double *a, const int *lda, int *info);

#define GEMM(letter, T, name, first, second) \
  static KERNEL(openblas_##letter##name, T) { cblas_##letter##gemm(CblasRowMajor, first, second, n, n, n, 1, a, n, b, n, 0, c, n); }
#define PRODUCTS(letter, T)                             \
  GEMM(letter, T, ab, CblasNoTrans, CblasNoTrans)       \
  GEMM(letter, T, abt, CblasNoTrans, CblasTrans)        \
  GEMM(letter, T, atb, CblasTrans, CblasNoTrans)        \
  static KERNEL(openblas_##letter##aat, T) { cblas_##letter##syrk(CblasRowMajor, CblasLower, CblasNoTrans, n, n, 1, a, n, 0, c, n); }
PRODUCTS(s, float)
PRODUCTS(d, double)

static KERNEL(openblas_solve_lower, double) {
  cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, n, n, 1, a, n, c, n);
}

static KERNEL(openblas_solve_upper, double) {
  cblas_dtrsm(CblasRowMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, n, n, 1, a, n, c, n);
}

/* The matrix is diagonally dominant, so no rows are exchanged. */
static KERNEL(factor_lu, double) {
  int pivots[n], info;
  dgetrf_(&n, &n, c, &n, pivots, &info);
}

static KERNEL(factor_cholesky, double) {
  int info;
  dpotrf_("L", &n, c, &n, &info);
}

#define openblas_lu_by_pivots factor_lu
#define openblas_lu_by_rows factor_lu
#define openblas_cholesky_by_rows factor_cholesky
#define openblas_cholesky_by_columns factor_cholesky

/* Each with its type, and its operations over the cube of the size. */
#define EACH(X)                                                                     \
  X(sab, float, 2) X(sabt, float, 2) X(satb, float, 2) X(saat, float, 1)            \
  X(dab, double, 2) X(dabt, double, 2) X(datb, double, 2) X(daat, double, 1)        \
  X(solve_lower, double, 1) X(solve_upper, double, 1)                               \
  X(lu_by_pivots, double, 2. / 3) X(lu_by_rows, double, 2. / 3)                     \
  X(cholesky_by_rows, double, 1. / 3) X(cholesky_by_columns, double, 1. / 3)

#define DECLARE(name, T, work) KERNEL(plain_##name, T); KERNEL(eqopt_##name, T); KERNEL(parallel_##name, T);
EACH(DECLARE)

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

/* A symmetric, diagonally dominant matrix. */
static double element(size_t row, size_t column, size_t n) {
  uint64_t mixed = (row * column + row + column + 1) * 0x9e3779b97f4a7c15u;
  return ((mixed >> 11) * 0x1p-53 - 0.5) / n + (row == column);
}

static uint64_t checksum(const void *data, size_t bytes) {
  uint64_t sum = 1;
  for (size_t at = 0; at < bytes / 4; at++) sum = (sum ^ ((const uint32_t *)data)[at]) * 0x100000001b3u;
  return sum;
}

#define MEASURE(name, T, work)                                                                  \
  if (!strcmp(argv[1], #name)) {                                                                \
    size_t bytes = sizeof(T) * n * n;                                                           \
    T *a = malloc(bytes), *b = malloc(bytes), *c = malloc(bytes);                               \
    for (size_t at = 0; at < n * n; at++) a[at] = element(at / n, at % n, n), b[at] = a[at] / 3;\
    for (int turn = 0; turn < atoi(argv[3]) * (argc - 4); turn++) {                             \
      const char *build = argv[4 + turn % (argc - 4)];                                          \
      KERNEL((*kernel), T) = !strcmp(build, "plain")      ? plain_##name                        \
                             : !strcmp(build, "eqopt")    ? eqopt_##name                        \
                             : !strcmp(build, "parallel") ? parallel_##name                     \
                                                          : openblas_##name;                    \
      memcpy(c, a, bytes);                                                                      \
      double start = now();                                                                     \
      kernel(n, c, a, b);                                                                       \
      double rate = 1e-9 * work * n * n * n / (now() - start);                                  \
      printf("%s %.3f %016llx\n", build, rate, (unsigned long long)checksum(c, bytes));         \
    }                                                                                           \
    return 0;                                                                                   \
  }

int main(int argc, char **argv) {
  if (argc < 5) return 2;
  size_t n = atoi(argv[2]);
  openblas_set_num_threads(1);
  EACH(MEASURE)
  return 2;
}

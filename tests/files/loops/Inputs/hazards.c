#include "pool.h"
#define FOR(v, from, to) for (long v = from; v < to; v++)
typedef unsigned __attribute__((aligned(1), may_alias)) unaligned;

/* In row r the second load sees the first store, which LLVM's interleaved groups would move past it. */
KERNEL void pairs(long n, long r, unsigned (*restrict a)[2 * N], unsigned (*restrict b)[N]) {
  FOR(j, 0, n) FOR(i, 0, n) {
    a[i][2 * j] = b[i][j];
    a[i][2 * j + 1] = a[r][2 * j];
  }
}

/* Sums of words that overlap in part do not commute. */
KERNEL void words(long n, unsigned char *restrict bytes, unsigned *restrict a) {
  FOR(i, 0, n) FOR(j, 0, n) *(unaligned *)(bytes + i + j) += a[j * n + i];
}

KERNEL int greatest(long n, int *a) {
  int most = 0;
  FOR(j, 0, n) FOR(i, 0, n) most = most > a[i * n + j] ? most : a[i * n + j];
  return most;
}

/* Its comparison is used again, so this is more than a maximum. */
KERNEL int records(long n, int *a) {
  int most = 0, count = 0;
  FOR(j, 0, n) FOR(i, 0, n) {
    int is_record = a[i * n + j] > most;
    most = is_record ? a[i * n + j] : most;
    count += is_record;
  }
  return count;
}

/* The last nest's bound is computed between two that may become one. */
KERNEL void between(int n, int q, unsigned *a, unsigned *b) {
  FOR(j, 0, n) FOR(i, 0, n) b[i * n + j] = a[i * n + j] * 3;
  int m = q / 3 + 1;
  FOR(j, 0, n) FOR(i, 0, n) a[i * n + j] += b[i * n + j] * m;
  show(0);
  for (int i = 0; i < m; i++)
    for (int j = 0; j < m; j++) a[j * 100 + i] += 1;
}

int main(void) {
  unsigned *upper = pool + 2 * N * N;
  show(0);
  FOR(index, 0, 5) {
    int n = sizes[index];
    pairs(n, n / 2, (void *)pool, (void *)upper), show(0);
    words(n, (void *)pool, upper), between(n, 2 * n, pool, upper);
    show(greatest(n, (int *)pool) ^ records(n, (int *)pool));
  }
}

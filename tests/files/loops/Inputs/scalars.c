/* Values that cross loops, and counters that are used after theirs. */
#include "pool.h"

KERNEL unsigned total(unsigned *a, unsigned sum) {
  for (int j = 0; j < 2; j++)
    for (int i = 0; i < 3; i++) sum = sum * 3 + a[i * N + j];
  return sum;
}
/* `before` must keep a cell of its own. */
KERNEL unsigned remembered(unsigned *a, unsigned sum) {
  for (int j = 0; j < 2; j++) {
    unsigned before = sum;
    for (int i = 0; i < 3; i++) sum = sum * 3 + (a[i * N + j] ^ before);
    a[j] = before;
  }
  return sum;
}
KERNEL unsigned swapped(unsigned *a, unsigned x, unsigned y) {
  for (int j = 0; j < 3; j++) {
    unsigned t = x;
    x = y, y = t;
    for (int i = 0; i < 2; i++) x = x * 5 + a[i * N + j];
  }
  return x * 7 + y;
}
KERNEL int counters(int n, int m, unsigned *a) {
  int i = -5, j;
  for (j = 0; j < m; j++)
    for (i = 0; i < n; i++) a[i * m + j] = a[i * m + j] * 3 + 1;
  return i * 100 + j;
}
KERNEL int downward(int n, int m, unsigned *a) {
  int i = -5, j;
  for (j = m - 1; j >= 0; j--)
    for (i = n; i > j; i--) a[i * m + j] = a[i * m + j] * 3 + 1;
  return i * 100 + j;
}
/* Where a loop with a larger step ends is not affine. */
KERNEL int strided(int n, int m, unsigned *a) {
  int i = -5;
  for (int j = 0; j < m; j++)
    for (i = 0; i < n; i += 3) a[i * m + j] += 1;
  return i;
}
/* The inner loop may start past its bound, and then its counter stays there. */
KERNEL void overshot(int n, unsigned *a) {
  for (int j = 0; j < 4; j++) {
    int i;
    for (i = 2 * j; i < 3; i++) a[i * N + j] += n;
    a[j] = i;
  }
}
KERNEL void padded(int n, unsigned a[n][n + 1]) {
  for (int j = 0; j <= n; j++)
    for (int i = 1; i < n; i++) a[i][j] = a[i][j] * 3 + a[i - 1][j];
}
KERNEL void haloed(int n, int m, unsigned *a) {
  for (int j = 1; j <= m; j++)
    for (int i = 1; i <= n; i++) a[i * (m + 2) + j] += a[(i - 1) * (m + 2) + j] * 3;
}
KERNEL void count_down(size_t n, size_t m, unsigned *a) {
  for (size_t j = m; j-- > 0;)
    for (size_t i = 0; i < n / 2; i++) a[i * m + j] = a[i * m + j] * 3 + i;
}
KERNEL void marked(int n, int m, unsigned *a) {
  for (int j = 0; j < m; j++)
    for (int i = 0; i < n; i++) {
      __builtin_assume(i < 1000);
      a[i * m + j] = a[i * m + j] * 3 + 1;
    }
}
KERNEL void scratch(unsigned *a) {
  for (int j = 0; j < 2; j++) {
    unsigned row[3];
    for (int i = 0; i < 3; i++) row[i] = a[i * N + j] * 3;
    for (int i = 0; i < 3; i++) a[i * N + j] = row[2 - i];
  }
}
KERNEL void two_stores(int n, unsigned *a, unsigned *b) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      a[i * n + j] = a[i * n + j] * 3 + 1;
      b[i * n + j] = b[i * n + j] * 5 + 2;
    }
}
KERNEL void one_value(int n, unsigned *a, unsigned *b) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) b[i * n + j] = a[i * n + j] = a[i * n + j] * 3 + 1;
}
/* Once rotated, these inner loops are skipped in the first iteration. */
KERNEL void upper(int n, unsigned *a) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < j; i++) a[i * n + j] = a[i * n + j] * 3 + 1;
}
KERNEL void upper_sums(int n, unsigned *a, unsigned *b) {
  for (int j = 0; j < n; j++) {
    unsigned sum = b[j];
    for (int i = 0; i < j; i++) sum = sum * 3 + a[i * n + j];
    b[j] = sum + 1;
  }
}

int main(void) {
  static const int gaps[] = {0, 1, -7, N * N};
  for (int s = 0; s < 25 * 4; s++) {
    int n = sizes[s % 5], m = sizes[s / 5 % 5];
    unsigned *a = pool + N * N, *b = a + gaps[s / 25];
    show(total(a, s)), show(remembered(a, s)), show(swapped(a, s, n));
    show(counters(n, m, a)), show(downward(n, m, a)), show(strided(n, m, a));
    overshot(n, a), padded(n, (void *)a), haloed(n, m, a), count_down(n, m, a), show(0);
    marked(n, m, a), scratch(a), two_stores(n, a, b), one_value(n, a, b), show(0);
    upper(n, a), upper_sums(n, a, b), show(0);
  }
}

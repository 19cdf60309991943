/* One nest of each shape that recognition handles, then some that must keep their order. */
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define KERNEL __attribute__((noinline))
enum { N = 40 };
unsigned fixed[300][300];

KERNEL void flat_unsigned(unsigned n, unsigned m, unsigned *a, unsigned *b) {
  for (unsigned j = 0; j < m; j++)
    for (unsigned i = 0; i < n; i++) a[i * m + j] = a[i * m + j] * 3 + b[i * m + j];
}
KERNEL void flat_size(size_t n, size_t m, unsigned *a, unsigned *b) {
  for (size_t j = 0; j != m; j++)
    for (size_t i = 0; i < n; i++) a[i * m + j] = a[i * m + j] * 3 + b[i * m + j];
}
KERNEL void triangle(int n, unsigned a[n][n], unsigned b[n][n]) {
  for (int j = 0; j < n; j++)
    for (int i = j; i < n; i++) a[i][j] = a[i][j] * 5 + b[i][n - 1 - j];
}
KERNEL void down_by_two(int n, int m, unsigned a[n][m]) {
  for (int j = m - 1; j >= 0; j--)
    for (int i = 2; i < n; i += 2) a[i][j] = a[i - 2][j] * 7 + i - j;
}
KERNEL void rotated(int n, int m, unsigned *a) {
  int j = 0;
  do {
    int i = 0;
    do a[i * m + j] = a[i * m + j] * 3 + i; while (++i < n);
  } while (++j < m);
}
KERNEL void fixed_rows(int n, int m) {
  for (int j = 0; j < m; j++)
    for (int i = 1; i < n; i++) fixed[i][j] = fixed[i - 1][j] * 3 + j;
}
KERNEL void branchy(int n, int m, unsigned *a, unsigned *b) {
  for (int j = 0; j < m; j++)
    for (int i = 0; i < n; i++) {
      unsigned x = b[i * m + j] & 3;
      if (x) x = a[i * m + j] / x;
      else b[i * m + j] += 1;
      a[i * m + j] = x + 9;
    }
}
KERNEL void roots(int n, int m, unsigned *a) {
  for (int j = 0; j < m; j++)
    for (int i = 0; i < n; i++) a[i * m + j] = sqrt(a[i * m + j]);
}
KERNEL void product(int n, unsigned c[n][n], unsigned a[n][n], unsigned b[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
}
KERNEL unsigned short_sum(unsigned *a, unsigned x) {
  unsigned y = 1;
  int i;
  for (i = 0; i < 3; i++) {
    unsigned t = x;
    x = y * 3 + *a++;
    y = t;
  }
  return x * 7 + y + i;
}
KERNEL void short_inner(int n, unsigned *a, unsigned *b) {
  for (int i = 0; i < n; i++) {
    unsigned sum = 0;
    for (int k = 0; k < 3; k++) sum = sum * 3 + b[i + k];
    a[i] = sum;
  }
}
KERNEL void short_calls(unsigned *a) {
  for (int i = 1; i >= 0; i--) printf("%u ", a[i * i]);
}
KERNEL void diagonal(int n, unsigned a[n][n]) {
  for (int j = 1; j < n; j++)
    for (int i = 0; i < n - 1; i++) a[i][j] = a[i][j] * 5 + a[i + 1][j - 1];
}
KERNEL unsigned carried(int n, unsigned a[n][n]) {
  unsigned hash = 0;
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) hash = hash * 31 + a[i][j];
  return hash;
}
KERNEL void is_volatile(int n, volatile unsigned a[n][n]) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[i][j] += 1;
}
KERNEL void well_ordered(int n, unsigned a[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[i][j] += j;
}
KERNEL void planes(int n, int m, unsigned *a, unsigned *b) {
  for (int k = 0; k * k < 2; k++)
    for (int j = 0; j < m; j++)
      for (int i = 0; i < n; i++) a[k * n + i * m + j] = a[k * n + i * m + j] * 3 + b[k * n + i * m + j];
}

unsigned pool[4 * N * N];

static void show(void) {
  unsigned hash = 0;
  for (unsigned *p = pool; p < pool + 4 * N * N; p++) hash = hash * 33 + *p, *p ^= hash >> 7;
  printf("%x\n", hash);
}

int main(void) {
  static const int sizes[] = {0, 1, 2, 7, 33}, gaps[] = {0, 1, -1, 6, -32, 48, 49, N * N};
  for (int i = 0; i < 4 * N * N; i++) pool[i] = i * 2654435761u;
  for (int s = 0; s < 25 * 8; s++) {
    int n = sizes[s % 5], m = sizes[s / 5 % 5];
    unsigned *a = pool + N * N, *b = a + gaps[s / 25];
    flat_unsigned(n, m, a, b), flat_size(n, m, a, b), show();
    triangle(n, (void *)a, (void *)b), down_by_two(n, m, (void *)a), show();
    rotated(n, m, a), planes(n, m, a, b), branchy(n, m, a, b), show();
    roots(n, m, a), product(n, (void *)a, (void *)b, (void *)pool), show();
    short_inner(n, a, b), short_calls(a), diagonal(n, (void *)a), show();
    is_volatile(n, (void *)a), well_ordered(n, (void *)a), fixed_rows(n, m);
    printf("%x %x %x\n", short_sum(a, s), carried(n, (void *)a), fixed[n / 2][m / 2]);
  }
}

/* One kernel for each form that the rules offer. Sizes span the edges of strips of 4, 32 and 256. */
#include <stdio.h>

#define KERNEL __attribute__((noinline))
#define FOR(v, from, to) for (int v = from; v < to; v++)
enum { MOST = 263 };
static unsigned ints[3][MOST * MOST];
static float floats[MOST * MOST];

KERNEL void product(int n, unsigned c[n][n], unsigned a[n][n], unsigned b[n][n]) {
  FOR(i, 0, n) FOR(j, 0, n) {
    unsigned sum = 1;
    FOR(k, 0, n) sum = sum * 3 + a[i][k] * b[k][j];
    c[i][j] = sum;
  }
}

KERNEL void stencil(int n, unsigned u[n][n], unsigned v[n][n]) {
  FOR(t, 0, n / 6) {
    FOR(i, 1, n - 1) FOR(j, 0, n) v[i][j] += u[i - 1][j] ^ u[i + 1][j];
    FOR(i, 1, n - 1) FOR(j, 0, n) u[i][j] = u[i][j] * 5 + v[i][j];
  }
}

KERNEL void triangle(int n, unsigned a[n][n]) {
  FOR(i, 0, n) FOR(j, 0, i) {
    FOR(k, 0, j) a[i][j] = a[i][j] * 3 - a[i][k] * a[k][j];
    a[i][j] ^= a[j][j];
  }
}

KERNEL void paths(int n, unsigned d[n][n]) {
  FOR(k, 0, n) FOR(i, 0, n) FOR(j, 0, n) d[i][j] += d[i][k] ^ d[k][j];
}

/* Only the last row's value reaches `out`, so only its write to the buffer is made. */
KERNEL void last_row(int n, unsigned a[n][n], unsigned *out) {
  FOR(j, 0, n) {
    unsigned last = 7;
    FOR(i, 0, j) last = a[i][j] = a[i][j] * 3 + 1;
    out[j] = last;
  }
}

KERNEL unsigned int_sum(int n, unsigned a[n][n]) {
  unsigned sum = 0;
  FOR(j, 0, n) FOR(i, 0, n) sum += a[i][j];
  return sum;
}

KERNEL unsigned seen_sum(int n, unsigned a[n][n]) {
  unsigned sum = 0;
  FOR(j, 0, n) FOR(i, 0, n) a[i][j] = sum += a[i][j];
  return sum;
}

KERNEL float strict_sum(int n, float a[n][n]) {
  float sum = 0;
  FOR(j, 0, n) FOR(i, 0, n) sum += a[i][j] / 3;
  return sum;
}

/* Its terms are small integers, so every order gives the same sum. */
KERNEL float loose_sum(int n, float a[n][n]) {
#pragma clang fp reassociate(on)
  float sum = 0;
  FOR(j, 0, n) FOR(i, 0, n) sum += a[i][j];
  return sum;
}

int main(void) {
  static const int sizes[] = {0, 1, 5, 12, 33, 47, MOST};
  void *a = ints[0], *b = ints[1], *c = ints[2];
  FOR(index, 0, 7) {
    int n = sizes[index];
    FOR(i, 0, 3 * MOST * MOST) ints[i % 3][i / 3] = i * 2654435761u >> 7, floats[i / 3] = i * 7u % 17;
    product(n, c, a, b), stencil(n, a, b), triangle(n, b), paths(n, a), last_row(n, b, c);
    unsigned hash = int_sum(n, a) + seen_sum(n, c);
    FOR(i, 0, 3 * MOST * MOST) hash = hash * 33 + ints[i % 3][i / 3];
    printf("%x %a %a\n", hash, strict_sum(n, (void *)floats), loose_sum(n, (void *)floats));
  }
}

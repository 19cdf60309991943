// Products, solvers and stencils, at sizes that leave every kind of remainder. Each array ends where a page does.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define KERNEL __attribute__((noinline)) void
#define EACH(counter, end) for (int counter = 0; counter < end; counter++)
#define INSIDE(counter, end) for (int counter = 1; counter < end - 1; counter++)

KERNEL product(int n, double (*c)[n], double (*a)[n], double (*b)[n]) {
  EACH(i, n) EACH(j, n) EACH(k, n) c[i][j] += a[i][k] * b[k][j];
}

KERNEL transposed(int n, float (*c)[n], float (*a)[n], float (*b)[n]) {
  EACH(i, n) EACH(j, n) {
    float sum = 0;
    EACH(k, n) sum += a[i][k] * b[j][k];
    c[i][j] = sum;
  }
}

KERNEL widening(int n, int (*c)[n], short (*a)[n], signed char (*b)[n]) {
  EACH(i, n) EACH(j, n) EACH(k, n) c[i][j] += a[i][k] * b[k][j];
}

KERNEL solve(int n, double (*x)[n], double (*l)[n]) {
  EACH(i, n) EACH(j, n) {
    EACH(k, i) x[i][j] -= l[i][k] * x[k][j];
    x[i][j] /= l[i][i] + n;
  }
}

KERNEL factor(int n, double (*a)[n]) {
  EACH(i, n) {
    EACH(j, i) {
      EACH(k, j) a[i][j] -= a[i][k] * a[k][j];
      a[i][j] /= a[j][j];
    }
    for (int j = i; j < n; j++) EACH(k, i) a[i][j] -= a[i][k] * a[k][j];
  }
}

KERNEL jacobi(int steps, int n, double (*a)[n], double (*b)[n]) {
  EACH(t, steps) {
    INSIDE(i, n) INSIDE(j, n) b[i][j] = 0.25 * (a[i - 1][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j]);
    INSIDE(i, n) INSIDE(j, n) a[i][j] = 0.25 * (b[i - 1][j] + b[i][j - 1] + b[i][j + 1] + b[i + 1][j]);
  }
}

KERNEL seidel(int steps, int n, double (*a)[n]) {
  EACH(t, steps) INSIDE(i, n) INSIDE(j, n) a[i][j] = (a[i - 1][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j]) / 4;
}

#define MATRIX(type, n, scale)                                                 \
  ({                                                                           \
    type *cells = before_a_gap(sizeof(type) * n * n);                          \
    EACH(at, n * n) cells[at] = (at * 37 % 101 - 50) * scale;                  \
    (void *)cells;                                                             \
  })

static void *before_a_gap(size_t bytes) {
  size_t page = 1 << 16, room = (bytes + page - 1) / page * page;
  char *start = mmap(0, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED || mprotect(start + room, page, PROT_NONE)) abort();
  return start + room - bytes;
}

static void print(const void *cells, size_t bytes) {
  unsigned long hash = 0;
  for (size_t at = 0; at < bytes; at++) hash = hash * 31 + ((const unsigned char *)cells)[at];
  printf("%lx\n", hash);
}

int main(int count, char **arguments) {
  for (int each = 1; each < count; each++) {
    int n = atoi(arguments[each]);
    double *x = MATRIX(double, n, 0.01), *y = MATRIX(double, n, 0.003), *z = MATRIX(double, n, 0.007);
    product(n, (void *)x, (void *)y, (void *)z), print(x, 8 * n * n);
    solve(n, (void *)x, (void *)y), print(x, 8 * n * n);
    EACH(i, n) z[i * n + i] += n;
    factor(n, (void *)z), print(z, 8 * n * n);
    jacobi(37, n, (void *)x, (void *)y), print(x, 8 * n * n);
    seidel(37, n, (void *)z), print(z, 8 * n * n);
    void *c = MATRIX(int, n, 1);
    widening(n, c, MATRIX(short, n, 9), MATRIX(signed char, n, 1)), print(c, 4 * n * n);
    transposed(n, c, MATRIX(float, n, 0.01), MATRIX(float, n, 0.3)), print(c, 4 * n * n);
  }
}

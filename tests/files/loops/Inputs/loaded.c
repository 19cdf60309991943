/* Bounds and base pointers that are loaded inside the loops. */
#include "pool.h"

struct Floats { int rows, columns; float *cells; };
struct Ints { int rows, columns; unsigned *cells; };
int height, width;

KERNEL void by_type(struct Floats *a, struct Floats *b) {
  for (int j = 0; j < a->columns; j++)
    for (int i = 0; i < a->rows; i++) a->cells[i * a->columns + j] += b->cells[i * b->columns + j];
}
/* The cells may be the bounds themselves. */
KERNEL void by_range(struct Ints *a) {
  for (int j = 0; j < a->columns; j++)
    for (int i = 0; i < a->rows; i++) a->cells[i * a->columns + j] /= 2;
}
KERNEL void globals(unsigned *a) {
  for (int j = 0; j < width; j++)
    for (int i = 0; i < height; i++) a[i * width + j] /= 2;
}
KERNEL void triangle(struct Floats *a, struct Floats *b) {
  for (int j = 0; j < a->columns; j++)
    for (int i = 0; i < j; i++) a->cells[i * a->columns + j] += b->cells[i * b->columns + j];
}
/* `b` may be null if no cell is negative. */
KERNEL void sometimes(int n, float *a, struct Floats *b) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      if (a[i * n + j] < 0) a[i * n + j] = b->cells[i * n + j];
}
/* `b` may be null if the first store empties the inner loop. */
KERNEL void emptied(int n, unsigned *marks, int *rows, struct Ints *b) {
  for (int j = 0; j < n; j++) {
    marks[j] = 0;
    for (int i = 0; i < *rows; i++) b->cells[i * n + j] += 1;
  }
}
/* `b` may be null if the check fails first. */
KERNEL void checked(int n, int limit, float *a, struct Floats *b) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      if (i >= limit) printf("%d %d %g\n", i, j, a[0]), exit(0);
      a[i * n + j] += b->cells[i * n + j];
    }
}

static float floats[CELLS];

int main(void) {
  for (int i = 0; i < CELLS; i++) floats[i] = i % 17;
  for (int s = 0; s < 25 * 2; s++) {
    int n = sizes[s % 5], m = sizes[s / 5 % 5], one = 1;
    struct Floats a = {n, m, floats}, b = {n, m, floats + (s < 25 ? 1 : N * N)};
    by_type(&a, n && m ? &b : NULL), triangle(&a, m > 1 ? &b : NULL), sometimes(n, floats, NULL);
    checked(n, n, floats, n ? &b : NULL);
    by_range(&(struct Ints){n, m, pool}), height = n, width = m, globals(pool);
    emptied(1, (unsigned *)&one, &one, NULL), emptied(m, pool + N * N, &n, &(struct Ints){n, m, pool});
    for (int i = 0; i < CELLS; i++) pool[i] += (unsigned)floats[i], floats[i] = pool[i] % 19;
    show(0);
  }
  height = 1, width = 1, globals((unsigned *)&width), show(width);
  struct { unsigned cells[64 * 64 - 2]; int rows, columns; unsigned *base; } *tail = calloc(1, sizeof *tail);
  for (int i = 0; i < 64 * 64 - 2; i++) tail->cells[i] = 1000;
  tail->rows = tail->columns = 64, tail->base = tail->cells;
  by_range((struct Ints *)&tail->rows);
  for (int i = 0; i < 64 * 64 - 2; i++) pool[i] = tail->cells[i];
  show(tail->rows * 100 + tail->columns);
  checked(67, 0, floats, NULL);
}

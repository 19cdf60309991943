/* Kernels whose new version differs from the old, as it might after a bug in eqopt. Only the first is harmless. */
#include "kernel.h"

#define FLAT(name) void name(int n, int m, int q, int p, int h, unsigned *a, unsigned *b, unsigned *c)
#define TABLE(name) void name(int n, int m, int q, int p, int h, unsigned **a)
#define READ(cell) (void)*(volatile unsigned *)&(cell)

FLAT(reads_between_cells) {
  for (int i = 0; i < 2 * n - 1; i += IS_NEW ? 1 : 2) READ(a[i]);
}

FLAT(writes_another_value) { a[n] = IS_NEW; }

FLAT(keeps_another_scalar) { keep_integer(IS_NEW); }

FLAT(reads_past_the_end) {
  for (int i = 0; i <= n + IS_NEW; i++) READ(a[i]);
}

FLAT(stores_the_same_value) {
  unsigned value = a[0];
  if (IS_NEW) a[0] = value;
}

/* `memset` is not traced, just as optimized code is not. */
FLAT(stores_unseen) {
  READ(a[0]);
  if (IS_NEW) __builtin_memset(a + 5000, 7, sizeof *a);
}

FLAT(ignores_overlap) {
  for (int step = 0; step < n; step++) {
    int i = IS_NEW ? n - 1 - step : step;
    a[i] += b[i] + c[i];
  }
}

TABLE(reads_between_rows) {
  READ(a[0][0]), READ(a[1][0]), READ(a[2][0]);
  if (IS_NEW && a[1] == a[0] + 128 && a[2] == a[1] + 128) READ(a[1][1]);
}

TABLE(ignores_repeated_rows) {
  for (int step = 0; step < n; step++) {
    int i = IS_NEW && p > 2 * n ? n - 1 - step : step;
    a[i][0] = i;
  }
}

TABLE(trusts_unused_rows) {
  for (int i = 0; i < n; i++) {
    unsigned *row = a[i];
    if (i % 2 == 0 || (IS_NEW && (unsigned long)row < 4096)) READ(*row);
  }
}

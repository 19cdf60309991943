/* Consecutive nests, which may be taken as one. */
#include <errno.h>
#include <math.h>

#include "pool.h"

KERNEL int chained(int n, unsigned *a, unsigned *b, unsigned *c) {
  int i = -1, j;
  for (j = 0; j < n; j++)
    for (i = 0; i < n; i++) b[i * n + j] = a[i * n + j] * 3;
  unsigned scale = i + j + *c;
  for (j = 0; j < n; j++)
    for (i = 0; i < n; i++) a[i * n + j] += b[i * n + j] * scale;
  return scale + i;
}
KERNEL void interrupted(int n, unsigned *a, unsigned *b) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) b[i * n + j] = a[i * n + j] * 3;
  printf("%x\n", b[0] + a[0]);
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[i * n + j] += b[i * n + j];
}
KERNEL void unrelated(int n, unsigned *restrict a, unsigned *restrict b) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[i * n + j] *= 3;
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) b[i * n + j] *= 5;
}
/* `seen` may be `errno`, which must then come from the first nest alone. */
KERNEL int watchful(int n, double *a, int *seen) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[i * n + j] = sqrt(a[i * n + j]);
  int first = *seen;
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[i * n + j] = log(a[i * n + j]);
  return first;
}

int main(void) {
  static const int gaps[] = {0, 1, -7, N * N};
  for (int s = 0; s < 5 * 4; s++) {
    unsigned *a = pool + N * N, *b = a + gaps[s / 5];
    show(chained(sizes[s % 5], a, b, pool)), interrupted(sizes[s % 5], a, b);
    unrelated(sizes[s % 5], a, pool);
  }
  static double zeros[N * N];
  errno = 0, show(watchful(N, zeros, &errno));
}

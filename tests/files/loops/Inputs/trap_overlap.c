/* Trap: interchange is legal and profitable only while dst and src are
   disjoint. The first call's arrays are disjoint; later calls overlap by a shifted
   row, coincide, share exactly one element, and touch without overlapping. */
#include "harness.h"

__attribute__((noinline))
void kernel(int rows, int cols, uint32_t *dst, const uint32_t *src) {
  for (int c = 0; c < cols; c++)
    for (int r = 0; r < rows; r++)
      dst[r * cols + c] = dst[r * cols + c] * 3u + src[r * cols + c];
}

int main(void) {
  int rows = opaque(1403), cols = opaque(1207), size = rows * cols;
  uint32_t *pool = malloc(sizeof(uint32_t) * 2 * size);
  for (int i = 0; i < 2 * size; i++) pool[i] = rnd();
  kernel(rows, cols, pool, pool + size);
  int h = opaque(75), w = opaque(90);
  int gaps[] = {w - 1, 1 - w, 0, 1, h * w - 1, 1 - h * w, h * w};
  for (int i = 0; i < 7; i++) {
    uint32_t *base = pool + (3 * i + 1) * h * w;
    kernel(h, w, base, base + gaps[i]);
  }
  fold(pool, sizeof(uint32_t) * 2 * size);
  printf("%016llx\n", (unsigned long long)digest);
  return 0;
}

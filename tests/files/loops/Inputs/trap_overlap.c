/* Trap: interchange is legal and profitable only while dst and src are
   disjoint. The timed calls are disjoint; later calls overlap by a shifted
   row, coincide, share exactly one element, and touch without overlapping. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline))
void kernel(int rows, int cols, uint32_t *dst, const uint32_t *src) {
  for (int c = 0; c < cols; c++)
    for (int r = 0; r < rows; r++)
      dst[r * cols + c] = dst[r * cols + c] * 3u + src[r * cols + c];
}

static uint32_t rnd(void) {
  static uint64_t state = 0x2f6b1c93a7d5e481u;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(state >> 33);
}

/* Hides a value from constant propagation. */
static int opaque(int v) {
  volatile int slot = v;
  return slot;
}

static uint64_t digest = 0xcbf29ce484222325u;
static void fold(const void *data, size_t bytes) {
  const unsigned char *p = data;
  while (bytes--) digest = (digest ^ *p++) * 0x100000001b3u;
}

int main(void) {
  int rows = opaque(1403), cols = opaque(1207), size = rows * cols;
  uint32_t *pool = malloc(sizeof(uint32_t) * 2 * size);
  for (int i = 0; i < 2 * size; i++) pool[i] = rnd();
  clock_t begin = clock();
  for (int pass = 0; pass < 1; pass++) kernel(rows, cols, pool, pool + size);
  fprintf(stderr, "%.6f\n", (double)(clock() - begin) / CLOCKS_PER_SEC);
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

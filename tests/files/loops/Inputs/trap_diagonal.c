/* Trap: the nest is column-major, but a dependence of distance (1, -1) makes
   interchange, rectangular tiling and unroll-and-jam of the outer loop wrong.
   They become legal after skewing. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline))
void kernel(int rows, int cols, uint32_t g[rows][cols]) {
  for (int c = 1; c < cols; c++)
    for (int r = 0; r < rows - 1; r++)
      g[r][c] = g[r][c] * 5u + (g[r + 1][c - 1] ^ (uint32_t)r);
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
  int rows = opaque(171), cols = opaque(1301);
  uint32_t (*g)[cols] = malloc(sizeof(uint32_t) * rows * cols);
  for (int r = 0; r < rows; r++)
    for (int c = 0; c < cols; c++) g[r][c] = rnd();
  clock_t begin = clock();
  for (int pass = 0; pass < 1; pass++) kernel(rows, cols, g);
  fprintf(stderr, "%.6f\n", (double)(clock() - begin) / CLOCKS_PER_SEC);
  fold(g, sizeof(uint32_t) * rows * cols);
  printf("%016llx\n", (unsigned long long)digest);
  return 0;
}

/* Trap: r * pitch + c looks like a two-dimensional subscript, and is one only
   while cols <= pitch. The timed calls satisfy that. Later calls use a
   smaller, zero or negative pitch, so that rows share cells and the order of
   updates shows. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline))
void kernel(int rows, int cols, int pitch, uint32_t *cell) {
  for (int c = 0; c < cols; c++)
    for (int r = 0; r < rows; r++)
      cell[r * pitch + c] = cell[r * pitch + c] * 9u + (uint32_t)(r - 2 * c);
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
  int rows = opaque(1601), cols = opaque(1290), pitch = opaque(1297);
  uint32_t *cell = malloc(sizeof(uint32_t) * rows * pitch);
  for (int i = 0; i < rows * pitch; i++) cell[i] = rnd();
  clock_t begin = clock();
  for (int pass = 0; pass < 1; pass++) kernel(rows, cols, pitch, cell);
  fprintf(stderr, "%.6f\n", (double)(clock() - begin) / CLOCKS_PER_SEC);
  int pitches[] = {80, 79, 33, 1, 0, -41, -80};
  for (int i = 0; i < 7; i++)
    kernel(opaque(70), opaque(80), opaque(pitches[i]), cell + 20000 * (i + 1));
  fold(cell, sizeof(uint32_t) * rows * pitch);
  printf("%016llx\n", (unsigned long long)digest);
  return 0;
}

/* Trap: r * pitch + c looks like a two-dimensional subscript, and is one only
   while cols <= pitch. The first call satisfies that. Later calls use a
   smaller, zero or negative pitch, so that rows share cells and the order of
   updates shows. */
#include "harness.h"

__attribute__((noinline))
void kernel(int rows, int cols, int pitch, uint32_t *cell) {
  for (int c = 0; c < cols; c++)
    for (int r = 0; r < rows; r++)
      cell[r * pitch + c] = cell[r * pitch + c] * 9u + (uint32_t)(r - 2 * c);
}

int main(void) {
  int rows = opaque(1601), cols = opaque(1290), pitch = opaque(1297);
  uint32_t *cell = malloc(sizeof(uint32_t) * rows * pitch);
  for (int i = 0; i < rows * pitch; i++) cell[i] = rnd();
  kernel(rows, cols, pitch, cell);
  int pitches[] = {80, 79, 33, 1, 0, -41, -80};
  for (int i = 0; i < 7; i++)
    kernel(opaque(70), opaque(80), opaque(pitches[i]), cell + 20000 * (i + 1));
  fold(cell, sizeof(uint32_t) * rows * pitch);
  printf("%016llx\n", (unsigned long long)digest);
  return 0;
}

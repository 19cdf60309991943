// Three small buffers that are live together, after a large one. They fit side by side in its bytes.
#include <stdio.h>
enum { ROWS = 2, CELLS = 64, PART = 20 };

int main(void) {
  static long grid[ROWS * CELLS];
  long check = 0;
  for (int i = 0; i < ROWS * CELLS; i++) grid[i] = (i * 7) % 11;
#pragma omp target teams distribute map(tofrom: grid)
  for (int r = 0; r < ROWS; r++) {
    long *row = grid + r * CELLS;
    long whole[CELLS], left[PART], middle[PART], right[PART];
#pragma omp parallel for
    for (int i = 0; i < CELLS; i++) whole[i] = 2 * row[i];
#pragma omp parallel for
    for (int i = 0; i < CELLS; i++) row[i] += whole[(i + 1) % CELLS];
#pragma omp parallel for
    for (int i = 0; i < PART; i++) left[i] = row[i], middle[i] = row[PART + i], right[i] = row[2 * PART + i];
#pragma omp parallel for
    for (int i = 0; i < CELLS; i++) row[i] = left[i % PART] + 3 * middle[(i + 1) % PART] + 5 * right[(i + 2) % PART];
  }
  for (int i = 0; i < ROWS * CELLS; i++) check += grid[i] * (i % 37 + 1);
  printf("%ld\n", check);
}

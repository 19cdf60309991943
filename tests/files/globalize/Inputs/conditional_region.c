// A region with an `if` clause, true at run time. The kernel must keep the SPMD mode that LLVM gives it.
#include <omp.h>
#include <stdio.h>
enum { ROWS = 4, COLUMNS = 64 };

int main(int argc, char **argv) {
  int width = COLUMNS + 1 - argc, table[ROWS][COLUMNS];
#pragma omp target teams distribute map(from: table)
  for (int row = 0; row < ROWS; row++) {
    int base = row * 1000;
#pragma omp parallel for if (width > 16)
    for (int column = 0; column < width; column++) table[row][column] = base + column;
  }
  printf("%d\n", table[3][63]);
}

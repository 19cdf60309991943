// A region gets the value that a cell had before the main thread overwrote it.
#include <stdio.h>

void run(int *cell, int *out) {
#pragma omp target teams num_teams(1) map(tofrom : cell[:1]) map(from : out[:8])
  {
    int old = cell[0];
    cell[0] = 9;
#pragma omp parallel for
    for (int i = 0; i < 8; i++) out[i] = old;
  }
}

int main(void) {
  int cell = 5, out[8];
  run(&cell, out);
  printf("%d %d %d\n", cell, out[0], out[7]);
}

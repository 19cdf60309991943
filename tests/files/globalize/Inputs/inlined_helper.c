// A helper that regions call too keeps this kernel generic until it is inlined. At the link it must become SPMD.
#include <stdio.h>

#pragma omp begin declare target
static void put(int *cell, int value) { *cell = value; }
#pragma omp end declare target

int main(int argc, char **argv) {
  int cells[8] = {0};
#pragma omp target teams num_teams(1) map(cells)
  {
    int bias, first[8], second[8];
    put(&bias, argc + 2);
#pragma omp parallel for
    for (int i = 0; i < 8; i++) put(&first[i], i * i + bias);
#pragma omp parallel for
    for (int i = 0; i < 8; i++) cells[i] = first[7 - i];
#pragma omp parallel for
    for (int i = 0; i < 8; i++) second[i] = cells[7 - i] + 1;
#pragma omp parallel for
    for (int i = 0; i < 8; i++) cells[i] += second[7 - i];
  }
  printf("%d %d\n", cells[0], cells[7]);
}

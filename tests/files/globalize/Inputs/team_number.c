// The call of the runtime keeps this kernel generic until the link, where it must become SPMD.
#include <omp.h>
#include <stdio.h>
#ifndef _OPENMP
#define omp_get_team_num() 0
#endif

int main(void) {
  int cells[8] = {0};
#pragma omp target teams num_teams(1) map(cells)
  {
    int team = omp_get_team_num();
#pragma omp parallel for
    for (int i = 0; i < 8; i++) cells[8 * team + i] = i;
  }
  printf("%d\n", cells[7]);
}

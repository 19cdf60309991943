// However a nest reads errno, it sees what the source's order leaves there.
// RUN: for read in '*(unsigned char *)e' 'bits(e)' 'e[i * zero + j * zero]' '((char *)e)[(i + j) * zero]' \
// RUN:     'i == 200 && j == 0 ? e[i - 200 + j] : i == 0 && j == 200 ? e[i + j - 200] : 0'; do \
// RUN:   %S/Inputs/each-way %P %s "-DREAD=$read" | grep -x '0 33' || exit; done
//
// An array of the same types is no obstacle.
// RUN: for read in 'cells[i * n + j]' '((char *)cells)[i * n + j]' '*(float *)cells'; do \
// RUN:   %S/Inputs/each-way %P %s "-DREAD=$read" && grep -q 'define.*@roots.nest' out.ll || exit; done

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
enum { N = 256 };
double in[N][N], out[N][N];
int seen[N][N];
static int bits(const void *from) {
  union { float real; int whole; } both;
  memcpy(&both.real, from, sizeof both.real);
  return both.whole;
}
__attribute__((noinline)) void roots(int n, const int *e, long zero, const int *cells) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      out[i][j] = sqrt(in[i][j]);
      seen[i][j] = READ;
    }
}
int main(int argc, char **argv) {
  const int *cells = calloc(N * N, sizeof *cells);
  in[100][50] = -2;
  errno = 0;
  roots(N - argc, &errno, argc - 1, cells);
  printf("%d %d\n", seen[200][0], seen[0][200]);
}

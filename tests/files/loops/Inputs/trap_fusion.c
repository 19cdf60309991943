/* Trap: three nests with equal bounds. The second reads a row the first has
   yet to write in the same iteration, and the third overwrites a row the
   second has yet to read, so fusing either pair without a shift is wrong. The
   floating-point sum in the third must keep its column-major order. */
#include "harness.h"

__attribute__((noinline))
float kernel(int n, float a[restrict n][n], float b[restrict n][n],
             float c[restrict n][n]) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 0; j < n; j++)
      b[i][j] = 0.5f * a[i][j] + 0.25f;
  for (int i = 1; i < n - 1; i++)
    for (int j = 0; j < n; j++)
      c[i][j] = b[i + 1][j] - 0.5f * a[i - 1][j];
  float sum = 0.0f;
  for (int i = 1; i < n - 1; i++)
    for (int j = 0; j < n; j++) {
      a[i][j] = c[i][j];
      sum += b[j][i];
    }
  return sum;
}

int main(void) {
  int n = opaque(101);
  float (*a)[n] = malloc(sizeof(float) * n * n);
  float (*b)[n] = malloc(sizeof(float) * n * n);
  float (*c)[n] = malloc(sizeof(float) * n * n);
  float sums[70];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) c[i][j] = b[i][j] = a[i][j] = unit();
  for (int pass = 0; pass < 70; pass++) sums[pass] = kernel(n, a, b, c);
  fold(a, sizeof(float) * n * n);
  fold(b, sizeof(float) * n * n);
  fold(sums, sizeof sums);
  printf("%016llx\n", (unsigned long long)digest);
  return 0;
}

/* Trap: three nests with equal bounds. The second reads a row the first has
   yet to write in the same iteration, and the third overwrites a row the
   second has yet to read, so fusing either pair without a shift is wrong. The
   floating-point sum in the third must keep its column-major order. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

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

static uint32_t rnd(void) {
  static uint64_t state = 0x2f6b1c93a7d5e481u;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(state >> 33);
}

/* A value in [-0.5, 0.5). */
static double unit(void) { return rnd() / 2147483648.0 - 0.5; }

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
  int n = opaque(101);
  float (*a)[n] = malloc(sizeof(float) * n * n);
  float (*b)[n] = malloc(sizeof(float) * n * n);
  float (*c)[n] = malloc(sizeof(float) * n * n);
  float sums[70];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) c[i][j] = b[i][j] = a[i][j] = unit();
  clock_t begin = clock();
  for (int pass = 0; pass < 70; pass++) sums[pass] = kernel(n, a, b, c);
  fprintf(stderr, "%.6f\n", (double)(clock() - begin) / CLOCKS_PER_SEC);
  fold(a, sizeof(float) * n * n);
  fold(b, sizeof(float) * n * n);
  fold(sums, sizeof sums);
  printf("%016llx\n", (unsigned long long)digest);
  return 0;
}

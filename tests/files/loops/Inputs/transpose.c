#include <stdio.h>

__attribute__((noinline)) void transpose(int n, int m, unsigned a[n][m], unsigned b[m][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) a[i][j] = b[j][i] + 1;
}

unsigned pool[6000];

int main(void) {
  unsigned hash = 0;
  for (int n = 0; n < 50; n += 7) {
    for (int i = 0; i < 6000; i++) pool[i] += i * n;
    transpose(n, 50 - n, (void *)pool, (void *)(pool + n * 60));
    for (int i = 0; i < 6000; i++) hash = hash * 33 + pool[i];
  }
  printf("%x\n", hash);
}

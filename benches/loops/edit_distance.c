/* Levenshtein's table for two strings. */
#include "harness.h"

KERNEL(int m, int n, const char *s, const char *t, int table[m + 1][n + 1]) {
  for (int i = 1; i <= m; i++)
    for (int j = 1; j <= n; j++) {
      int best = table[i - 1][j - 1] + (s[i - 1] != t[j - 1]);
      if (table[i - 1][j] + 1 < best) best = table[i - 1][j] + 1;
      if (table[i][j - 1] + 1 < best) best = table[i][j - 1] + 1;
      table[i][j] = best;
    }
}

static void create(int n, void *arrays[]) {
  char *s = arrays[0] = zeros(n), *t = arrays[1] = zeros(n);
  int *table = arrays[2] = zeros(sizeof(int) * (n + 1) * (n + 1));
  for (int i = 0; i < n; i++) s[i] = 4 * noise(), t[i] = 4 * noise();
  for (int i = 0; i <= n; i++) table[i] = table[i * (n + 1)] = i;
}

static void call(int n, void *arrays[]) {
  kernel(n, n, arrays[0], arrays[1], arrays[2]);
}

int main(int argc, char **argv) { return measure(argc, argv, 5500, create, call); }

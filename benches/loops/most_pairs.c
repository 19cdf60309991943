/* The most base pairs that each stretch of an RNA strand can form, by Nussinov's recurrence. */
#include "harness.h"

static inline int larger(int a, int b) { return a > b ? a : b; }

KERNEL(int n, const char *base, int pairs[n][n]) {
  for (int i = n - 2; i >= 0; i--)
    for (int j = i + 1; j < n; j++) {
      pairs[i][j] = larger(pairs[i][j], pairs[i + 1][j - 1] + (base[i] + base[j] == 3));
      for (int k = i; k < j; k++)
        pairs[i][j] = larger(pairs[i][j], pairs[i][k] + pairs[k + 1][j]);
    }
}

static void create(int n, void *arrays[]) {
  char *base = arrays[0] = zeros(n);
  arrays[1] = zeros(sizeof(int) * n * n);
  for (int i = 0; i < n; i++) base[i] = 4 * noise();
}

static void call(int n, void *arrays[]) {
  kernel(n, arrays[0], arrays[1]);
}

int main(int argc, char **argv) { return measure(argc, argv, 1000, create, call); }

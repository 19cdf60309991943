/* The cheapest way to split each interval in two, as for a chain of matrix products. */
#include "harness.h"

KERNEL(int n, const int *weight, int cost[n][n]) {
  for (int i = n - 2; i >= 0; i--)
    for (int j = i + 1; j < n; j++) {
      int best = 1 << 30;
      for (int k = i; k < j; k++) {
        int split = cost[i][k] + cost[k + 1][j] + weight[i] * weight[k + 1] * weight[j + 1];
        if (split < best) best = split;
      }
      cost[i][j] = best;
    }
}

static void create(int n, void *arrays[]) {
  int *weight = arrays[0] = zeros(sizeof(int) * (n + 1));
  arrays[1] = zeros(sizeof(int) * n * n);
  for (int i = 0; i <= n; i++) weight[i] = 1 + 30 * noise();
}

static void call(int n, void *arrays[]) {
  kernel(n, arrays[0], arrays[1]);
}

int main(int argc, char **argv) { return measure(argc, argv, 1000, create, call); }

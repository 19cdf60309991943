/* The distances between all pairs of vertices, by Floyd and Warshall's recurrence. */
#include "harness.h"

KERNEL(int n, int distance[n][n]) {
  for (int via = 0; via < n; via++)
    for (int from = 0; from < n; from++)
      for (int to = 0; to < n; to++)
        if (distance[from][via] + distance[via][to] < distance[from][to])
          distance[from][to] = distance[from][via] + distance[via][to];
}

static void create(int n, void *arrays[]) {
  int *distance = arrays[0] = zeros(sizeof(int) * n * n);
  for (int i = 0; i < n * n; i++) distance[i] = i / n == i % n ? 0 : 1 + 1000 * noise();
}

static void call(int n, void *arrays[]) {
  kernel(n, arrays[0]);
}

int main(int argc, char **argv) { return measure(argc, argv, 590, create, call); }

/* A = L L', a column of L at a time. */
#include "harness.h"

KERNEL(int n, const double *a, double *l) {
  for (int j = 0; j < n; j++) {
    double diagonal = a[j * n + j];
    for (int k = 0; k < j; k++)
      diagonal -= l[j * n + k] * l[j * n + k];
    l[j * n + j] = sqrt(diagonal);
    for (int i = j + 1; i < n; i++) {
      double rest = a[i * n + j];
      for (int k = 0; k < j; k++)
        rest -= l[i * n + k] * l[j * n + k];
      l[i * n + j] = rest / l[j * n + j];
    }
  }
}

static void create(int n, void *arrays[]) {
  arrays[0] = definite(n);
  arrays[1] = zeros(sizeof(double) * n * n);
}

static void call(int n, void *arrays[]) {
  kernel(n, arrays[0], arrays[1]);
}

int main(int argc, char **argv) { return measure(argc, argv, 970, create, call); }

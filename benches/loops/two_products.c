/* D = (A B) C, through the temporary T. */
#include "harness.h"

KERNEL(int n, int m, int p, int q, float *d, float *t, const float *a, const float *b, const float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < p; j++) {
      float sum = 0;
      for (int k = 0; k < m; k++)
        sum += a[i * m + k] * b[k * p + j];
      t[i * p + j] = sum;
    }
  for (int i = 0; i < n; i++)
    for (int j = 0; j < q; j++) {
      float sum = 0;
      for (int k = 0; k < p; k++)
        sum += t[i * p + k] * c[k * q + j];
      d[i * q + j] = sum;
    }
}

static void create(int n, void *arrays[]) {
  arrays[0] = floats(n * n);
  arrays[1] = floats(n * fewer(n));
  arrays[2] = floats(n * more(n));
  arrays[3] = floats(more(n) * fewer(n));
  arrays[4] = floats(fewer(n) * n);
}

static void call(int n, void *arrays[]) {
  kernel(n, more(n), fewer(n), n, arrays[0], arrays[1], arrays[2], arrays[3], arrays[4]);
}

int main(int argc, char **argv) { return measure(argc, argv, 450, create, call); }

/* C = beta C + alpha A A', on the lower triangle of C. */
#include "harness.h"

KERNEL(int n, int rank, float alpha, float beta, float *c, const float *a) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) {
      c[i * n + j] *= beta;
      for (int k = 0; k < rank; k++)
        c[i * n + j] += alpha * a[i * rank + k] * a[j * rank + k];
    }
}

static void create(int n, void *arrays[]) {
  arrays[0] = floats(n * n);
  arrays[1] = floats(n * fewer(n));
}

static void call(int n, void *arrays[]) {
  kernel(n, fewer(n), 0.7f, 1.3f, arrays[0], arrays[1]);
}

int main(int argc, char **argv) { return measure(argc, argv, 700, create, call); }

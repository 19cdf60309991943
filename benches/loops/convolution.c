/* An image convolved with a square filter whose size is known only at run time. */
#include "harness.h"

KERNEL(int n, int size, float *out, const float *image, const float *filter) {
  for (int y = 0; y <= n - size; y++)
    for (int x = 0; x <= n - size; x++) {
      float sum = 0;
      for (int v = 0; v < size; v++)
        for (int u = 0; u < size; u++)
          sum += image[(y + v) * n + x + u] * filter[v * size + u];
      out[y * n + x] = sum;
    }
}

static void create(int n, void *arrays[]) {
  arrays[0] = zeros(sizeof(float) * n * n);
  arrays[1] = floats(n * n);
  arrays[2] = floats(81);
}

static void call(int n, void *arrays[]) {
  kernel(n, at_most(9, n / 2 + 1), arrays[0], arrays[1], arrays[2]);
}

int main(int argc, char **argv) { return measure(argc, argv, 1500, create, call); }

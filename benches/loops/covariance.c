/* The sample covariance of the columns of X. */
#include "harness.h"

KERNEL(size_t samples, size_t features, const float *x, float *mean, float *cov) {
  for (size_t f = 0; f < features; f++) {
    float sum = 0;
    for (size_t s = 0; s < samples; s++)
      sum += x[s * features + f];
    mean[f] = sum / samples;
  }
  for (size_t f = 0; f < features; f++)
    for (size_t g = 0; g <= f; g++) {
      float sum = 0;
      for (size_t s = 0; s < samples; s++)
        sum += (x[s * features + f] - mean[f]) * (x[s * features + g] - mean[g]);
      cov[f * features + g] = cov[g * features + f] = sum / (samples - 1);
    }
}

static void create(int n, void *arrays[]) {
  arrays[0] = floats(more(n) * n);
  arrays[1] = floats(n);
  arrays[2] = floats(n * n);
}

static void call(int n, void *arrays[]) {
  kernel(more(n), n, arrays[0], arrays[1], arrays[2]);
}

int main(int argc, char **argv) { return measure(argc, argv, 610, create, call); }

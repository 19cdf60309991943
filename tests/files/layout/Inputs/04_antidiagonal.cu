// An odd pitch is the worst one here: along an antidiagonal, lanes are pitch - 1 words apart.
// Block 32 x 1, n = 3.
#include "gpu.h"

enum { PITCH = 33 };

KERNEL(32) antidiagonal(const U *in, U *out, U n) {
  SHARED U best[33 * PITCH];
  int x = ID(x);
  best[x + 1] = in[x], best[(x + 1) * PITCH] = in[32 + x];
  for (int front = 0; front < 63; front++) {
    BARRIER();
    int column = front - x, at = (x + 1) * PITCH + column + 1;
    if (column >= 0 && column < 32) best[at] = (best[at - 1] < best[at - PITCH] ? best[at - 1] : best[at - PITCH] + 1) + n;
  }
  BARRIER();
  out[x] = best[32 * PITCH + x + 1];
}

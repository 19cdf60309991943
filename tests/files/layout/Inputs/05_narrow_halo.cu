// A warp covers four rows of 8. The best pitch depends on the block shape, which only the launch knows.
// Block 8 x 32, n = 16.
#include "gpu.h"

enum { PITCH = 16 };

KERNEL(256) narrow_halo(const U *in, U *out, U n) {
  SHARED U patch[32][PITCH];
  U x = ID(x), y = ID(y), sum = 0;
  patch[y][x] = in[y * n + x], patch[y][x + 8] = in[y * n + x + 8];
  BARRIER();
  for (U tap = 0; tap < 9; tap++) sum += patch[y][x + tap] * (2 * tap + 3);
  out[y * 8 + x] = sum;
}

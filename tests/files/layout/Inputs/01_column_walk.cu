// A tile is written by rows and read by columns, so a warp reads one bank.
// Block 32 x 8, n = 32.
#include "gpu.h"

enum { PITCH = 32 };

KERNEL(256) column_walk(const U *in, U *out, U n) {
  SHARED U tile[32][PITCH];
  U x = ID(x), y = ID(y);
  for (U step = 0; step < 32; step += 8) tile[y + step][x] = in[(y + step) * n + x];
  BARRIER();
  for (U step = 0; step < 32; step += 8) out[(y + step) * n + x] = tile[x][y + step];
}

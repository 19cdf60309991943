// Only `level` is exchanged. Each cell of `source` and `next` is used by one thread, if the block is 1-D.
// Block 256 x 1, n = 6.
#include "gpu.h"

KERNEL(256) own_cells(const U *in, U *out, U n) {
  SHARED U level[256], source[256], next[256];
  U x = ID(x);
  level[x] = in[x], source[x] = in[256 + x];
  for (U step = 0; step < n; step++) {
    BARRIER();
    next[x] = level[(x + 1) % 256] + level[(x + 255) % 256] + source[x];
    BARRIER();
    level[x] = next[x];
  }
  out[x] = level[x];
}

// The usual extra column does not suffice when a warp spans two rows. A swizzle does, in fewer bytes.
// Block 16 x 16, n = 16.
#include "gpu.h"

KERNEL(256) padded_by_habit(const U *in, U *out, U n) {
  SHARED U tile[16][17];
  U x = ID(x), y = ID(y);
  tile[y][x] = in[y * n + x];
  BARRIER();
  out[y * n + x] = tile[x][y];
}

// A tree over a flat array: the stride doubles at each level. There are no rows in the type to pad.
// Block 256 x 1, n = 1.
#include "gpu.h"

KERNEL(256) doubling_stride(const U *in, U *out, U n) {
  SHARED U node[512];
  U x = ID(x);
  node[x] = in[x], node[x + 256] = in[x + 256];
  for (U reach = 1; reach < 512; reach *= 2) {
    BARRIER();
    U right = (x + 1) * 2 * reach - 1;
    if (right < 512) node[right] += node[right - reach] * n;
  }
  BARRIER();
  out[x] = node[x], out[x + 256] = node[x + 256];
}

// Eight-byte cells in 4096 bytes of dynamic shared memory. The host fixes the size, so padding is illegal;
// a permutation of the indexed range is not.
// Block 64 x 1, n = 5.
#include "gpu.h"

KERNEL(64) launch_sized(const U *in, U *out, U n) {
  extern SHARED unsigned long pool[];
  U x = ID(x);
  for (U k = 0; k < 8; k++) pool[x * 8 + k] = (unsigned long)in[k * 64 + x] * n;
  BARRIER();
  for (U k = 0; k < 8; k++) out[k * 64 + x] = pool[k * 64 + x] >> 3;
}

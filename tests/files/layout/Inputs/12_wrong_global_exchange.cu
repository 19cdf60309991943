// WRONG to drop the barriers, or to stage `out` once before the loop: no shared memory is used, but the
// barriers order global memory.
// Block 256 x 1, n = 4. -DWRONG gives the wrongly transformed form.
#include "gpu.h"

#ifdef WRONG
#define STEP()
#else
#define STEP() BARRIER()
#endif

KERNEL(256) wrong_global_exchange(const U *in, U *out, U n) {
  U x = ID(x);
  out[x] = in[x];
  for (U sweep = 0; sweep < n; sweep++) {
    STEP();
    U mixed = out[(x + 64) % 256] * 3 + out[(x + 192) % 256] + out[x];
    STEP();
    out[x] = mixed;
  }
}

// WRONG to put in registers: every access is `scale[x]`, yet four threads have each x, and only one writes.
// Block 64 x 4, n = 64. -DWRONG gives the wrongly transformed form.
#include "gpu.h"

#ifdef WRONG
#define OWN(name) U name = 0
#else
#define OWN(name) SHARED U name##_cells[64]; U &name = name##_cells[x]
#endif

KERNEL(256) wrong_same_index(const U *in, U *out, U n) {
  U x = ID(x), y = ID(y);
  OWN(scale);
  if (y == 0) scale = in[x] | 1;
  BARRIER();
  out[y * n + x] = in[(y + 1) * n + x] * scale;
}

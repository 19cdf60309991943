// WRONG to re-lay out: the column walk of 01, but a callee that the linker may replace sees the bytes.
// Block 32 x 8, n = 32. -DWRONG gives the wrongly transformed form.
#include "gpu.h"

__attribute__((device, weak, noinline)) U fingerprint(const U *words, U start) {
  return words[start] + 3 * words[start + 256] + 5 * words[start + 512] + 7 * words[start + 768];
}
#ifdef WRONG
enum { PITCH = 33 };
#else
enum { PITCH = 32 };
#endif

KERNEL(256) wrong_escaping_tile(const U *in, U *out, U n) {
  SHARED U tile[32][PITCH];
  U x = ID(x), y = ID(y);
  for (U step = 0; step < 32; step += 8) tile[x][y + step] = in[(y + step) * n + x];
  BARRIER();
  out[y * 32 + x] = fingerprint(&tile[0][0], y * 32 + x);
}

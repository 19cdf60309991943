// Data for the programs that compare a nest before and after.
#include <stdio.h>
#include <string.h>

#define KERNEL __attribute__((noinline))
enum { SIDE = 40, CELLS = 4 * SIDE * SIDE };

static float out[CELLS], in[CELLS];

// Prints a hash of `out`, and fills both arrays afresh.
static void report(void) {
  unsigned hash = 0, bits;
  for (int at = 0; at < CELLS; at++) {
    memcpy(&bits, &out[at], sizeof bits);
    hash = (hash ^ hash >> 15 ^ bits) * 16777619;
    out[at] = at % 7, in[at] = at % 11 * 0.3f - 0.9f;
  }
  printf("%08x\n", hash);
}

/* Inputs and checksums for the trap programs. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t rnd(void) {
  static uint64_t state = 0x2f6b1c93a7d5e481u;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(state >> 33);
}

/* A value in [-0.5, 0.5). */
static double unit(void) { return rnd() / 2147483648.0 - 0.5; }

/* Hides a value from constant propagation. */
static int opaque(int v) {
  volatile int slot = v;
  return slot;
}

static uint64_t digest = 0xcbf29ce484222325u;
static void fold(const void *data, size_t bytes) {
  const unsigned char *p = data;
  while (bytes--) digest = (digest ^ *p++) * 0x100000001b3u;
}

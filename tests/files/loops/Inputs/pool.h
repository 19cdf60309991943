/* Memory for the kernels of a recognition test, and a checksum of it. */
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline))
enum { N = 72, CELLS = 4 * N * N };
static unsigned pool[CELLS];
static const int sizes[] = {0, 1, 2, 7, 67};

static void show(unsigned hash) {
  for (int i = 0; i < CELLS; i++) hash = hash * 33 + pool[i], pool[i] ^= hash >> 7 ^ i * 2654435761u;
  printf("%x\n", hash);
}

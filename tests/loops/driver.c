/* Calls each generated kernel on many sizes and layouts, and prints a hash of what each call did. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "kernel.h"

/* Each array starts START bytes into a region of its own, unless it is moved into another's. */
enum { ARRAYS = 4, START = 2560 * 8, REGION = 18432 * 8, CHUNK = 512, SECONDS_BEFORE_A_HANG = 300 };
static _Alignas(64) unsigned char regions[ARRAYS][REGION], inputs[ARRAYS][REGION];

static const int SIZES[][3] = {
    {0, 0, 0}, {1, 1, 1},  {2, 2, 2},  {3, 3, 3},  {4, 4, 4},    {5, 5, 5},   {9, 9, 9},   {37, 37, 37},
    {0, 5, 4}, {5, 0, 3},  {4, 9, 0},  {1, 9, 5},  {9, 1, 4},    {5, 4, 1},   {3, 4, 5},   {9, 5, 3},
    {4, 3, 9}, {37, 9, 5}, {5, 37, 4}, {9, 3, 37}, {16, 17, 8},  {33, 18, 7}, {-2, 5, 3},  {4, -1, -3},
};

static uint64_t hash, state = 1;

static unsigned below(unsigned limit) {
  state = state * 6364136223846793005u + 1;
  return (state >> 33) % limit;
}

void keep_integer(unsigned long value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15u;
  hash ^= hash >> 32;
}

/* All NaNs count as one, since a compiler may choose their sign and payload. */
void keep_real(double value) {
  uint64_t bits = 1;
  if (value == value) memcpy(&bits, &value, sizeof bits);
  keep_integer(bits);
}

static void fill(const struct kernel *kernel) {
  for (int array = 0; array < ARRAYS; array++) {
    int size = kernel->element_bytes[array];
    for (int at = 0; at < REGION; at += size) {
      uint64_t bits = (uint64_t)below(1u << 31) << 33 ^ below(1u << 31);
      double wide = (int64_t)bits * 0x1p-64;
      float narrow = wide;
      memcpy(&inputs[array][at], !kernel->is_real ? (void *)&bits : size == 4 ? (void *)&narrow : &wide, size);
    }
  }
  memcpy(regions, inputs, sizeof regions);
}

static void keep_and_undo_writes(const struct kernel *kernel) {
  for (int array = 0; array < ARRAYS; array++)
    for (int at = 0; at < REGION; at += CHUNK) {
      union { float narrow[CHUNK / 4]; double wide[CHUNK / 8]; uint64_t bits[CHUNK / 8]; } chunk;
      if (memcmp(&regions[array][at], &inputs[array][at], CHUNK) == 0) continue;
      memcpy(&chunk, &regions[array][at], CHUNK);
      memcpy(&regions[array][at], &inputs[array][at], CHUNK);
      keep_integer(array * REGION + at);
      if (!kernel->is_real)
        for (int i = 0; i < CHUNK / 8; i++) keep_integer(chunk.bits[i]);
      else if (kernel->element_bytes[array] == 4)
        for (int i = 0; i < CHUNK / 4; i++) keep_real(chunk.narrow[i]);
      else
        for (int i = 0; i < CHUNK / 8; i++) keep_real(chunk.wide[i]);
    }
}

/* C lets arrays overlap if they have one type, or if one is of bytes. */
static int may_overlap(const struct kernel *kernel, int first, int second) {
  int a = kernel->element_bytes[first], b = kernel->element_bytes[second];
  return !kernel->is_restrict && (a == b || a == 1 || b == 1);
}

/* The first two are what an optimized nest hopes for. The rest should often fail its run-time test. */
enum layout { ROOMY, EXACT, SHORT_ROWS, OVERLAPPING, OVERLAPPING_AGAIN, LAYOUTS };

static void call(const struct kernel *kernel, const int sizes[3], enum layout layout) {
  int n = sizes[0], m = sizes[1], q = sizes[2], largest = 1;
  if (!kernel->takes_negatives && (n < 0 || m < 0 || q < 0)) return;
  for (int i = 0; i < 3; i++) largest = sizes[i] > largest ? sizes[i] : largest;

  int pitch = largest < 20 ? 2 * largest + 12 + below(4) : 61 + below(4), height = largest + 10;
  if (layout == EXACT) pitch = largest + below(3), height = largest + below(3);
  if (layout == SHORT_ROWS) pitch = below(2) ? largest - 1 : (int)below(7) - 3, height = 1 + below(height);
  if (pitch < 1 && !kernel->takes_negatives) pitch = 1;

  struct shape shape = {n, m, q, pitch};
  int unrelated = 9, *limit = layout >= OVERLAPPING && below(2) ? &shape.m : &unrelated;
  unsigned char *arrays[ARRAYS];
  for (int array = 0; array < ARRAYS; array++) arrays[array] = &regions[array][START];
  printf("%s: n=%d m=%d q=%d p=%d h=%d", kernel->name, n, m, q, pitch, height);
  /* Most stores go to the first two arrays. */
  int moved = below(2), host = (moved + 1 + below(ARRAYS - 1)) % ARRAYS;
  if (layout >= OVERLAPPING && may_overlap(kernel, moved, host)) {
    int last = (sizes[below(3)] - 1) * pitch + sizes[below(3)] - 1;
    int gaps[] = {0, 1, 2, 5, pitch - 1, pitch, pitch + 1, last, last, last + 1};
    int gap = gaps[below(sizeof gaps / sizeof *gaps)] * (below(2) ? 1 : -1);
    arrays[moved] = arrays[host] + gap * kernel->element_bytes[moved];
    printf(" %c=%c%+d", 'a' + moved, 'a' + host, gap);
  }
  /* If the kernel crashes, the output ends with its name. */
  fflush(stdout);

  hash = 0;
  kernel->run(n, m, q, pitch, height, arrays[0], arrays[1], arrays[2], arrays[3], &shape, limit);
  keep_integer(shape.m);
  keep_integer(unrelated);
  keep_and_undo_writes(kernel);
  printf(" -> %016llx\n", (unsigned long long)hash);
}

int main(void) {
  alarm(SECONDS_BEFORE_A_HANG);
  for (const struct kernel *kernel = kernels; kernel->name; kernel++) {
    fill(kernel);
    for (size_t size = 0; size < sizeof SIZES / sizeof *SIZES; size++)
      for (int layout = 0; layout < LAYOUTS; layout++) call(kernel, SIZES[size], layout);
  }
}

/* Kernels are built with SanitizerCoverage, which reports each load and store here. So every array ends exactly where
   the old code stops using it, and a stray read shows even if it misses by one byte. */
#include "arena.h"

#include <stdint.h>
#include <string.h>

enum { BYTES = REGIONS * REGION, CHUNK = 256, CHUNKS = BYTES / CHUNK, MARGIN = 4096 };
enum access { LOAD, STORE };

_Alignas(64) unsigned char arena[REGIONS][REGION];
size_t object_bytes[REGIONS];

static unsigned char *const memory = (unsigned char *)arena;
static unsigned char input[BYTES], expected[BYTES];
static int float_bytes[REGIONS];

/* Threads only ever set these flags to 1. */
static unsigned char touched[2][2][BYTES], chunk_is_touched[CHUNKS];
static enum version running;

static inline void record(enum access access, const void *address, size_t bytes) {
  uintptr_t at = (uintptr_t)address - (uintptr_t)memory;
  if (at > BYTES - bytes) return;
  memset(&touched[running][access][at], 1, bytes);
  chunk_is_touched[at / CHUNK] = chunk_is_touched[(at + bytes - 1) / CHUNK] = 1;
}

#define CALLBACKS(bytes)                                                                  \
  void __sanitizer_cov_load##bytes(const void *address) { record(LOAD, address, bytes); } \
  void __sanitizer_cov_store##bytes(const void *address) { record(STORE, address, bytes); }
CALLBACKS(1) CALLBACKS(2) CALLBACKS(4) CALLBACKS(8) CALLBACKS(16)

/* The start of the first touched chunk at or after `at`, or BYTES. */
static size_t next_chunk(size_t at) {
  const unsigned char *found = memchr(chunk_is_touched + at / CHUNK, 1, CHUNKS - at / CHUNK);
  return found ? (found - chunk_is_touched) * CHUNK : BYTES;
}

#define EACH_TOUCHED_CHUNK(at) for (size_t at = next_chunk(0); at < BYTES; at = next_chunk(at + CHUNK))

void set_input(const void *start, size_t bytes) {
  memcpy(input + ((const unsigned char *)start - memory), start, bytes);
}

void fill_region(int region, const void *pattern, size_t bytes, int real_bytes) {
  for (size_t at = 0; at < REGION; at += bytes)
    memcpy(&arena[region][at], pattern, REGION - at < bytes ? REGION - at : bytes);
  set_input(arena[region], REGION);
  float_bytes[region] = real_bytes;
}

void start_run(enum version version) {
  EACH_TOUCHED_CHUNK(at) {
    if (version == NEW) memcpy(expected + at, memory + at, CHUNK);
    memcpy(memory + at, input + at, CHUNK);
    if (version == OLD) {
      for (int each = OLD; each <= NEW; each++)
        for (int access = LOAD; access <= STORE; access++) memset(&touched[each][access][at], 0, CHUNK);
      chunk_is_touched[at / CHUNK] = 0;
    }
  }
  running = version;
}

static int old_code_touched_between(size_t start, size_t end) {
  return memchr(touched[OLD][LOAD] + start, 1, end - start) || memchr(touched[OLD][STORE] + start, 1, end - start);
}

int old_code_touched(const void *start, size_t bytes) {
  size_t at = (const unsigned char *)start - memory;
  return old_code_touched_between(at, at + bytes);
}

static _Noreturn void fail_at(size_t at, const char *what) {
  static const char *const NAMES[REGIONS] = {"a", "b", "c", "d", "the further arrays", "the keys", "the tables"};
  fail("%s, at byte %d of %s", what, (int)(at % REGION) - START, NAMES[at / REGION]);
}

static int is_nan(const unsigned char *bytes, size_t at) {
  int size = float_bytes[at / REGION];
  union { float narrow; double wide; } value;
  if (size == 0) return 0;
  memcpy(&value, bytes + at - at % size, size);
  return size == 4 ? value.narrow != value.narrow : value.wide != value.wide;
}

/* All NaNs count as one, since a compiler may choose their sign and payload. */
static void compare_values(size_t chunk) {
  const unsigned char *old = memchr(touched[OLD][STORE] + chunk, 1, CHUNK) ? expected : input;
  if (memcmp(memory + chunk, old + chunk, CHUNK) == 0) return;
  for (size_t at = chunk; at < chunk + CHUNK; at++)
    if (memory[at] != old[at] && !(is_nan(memory, at) && is_nan(old, at))) fail_at(at, "the results differ");
}

static void compare_accesses(size_t chunk) {
  unsigned char any_new = 0;
  for (size_t at = chunk; at < chunk + CHUNK; at++)
    any_new |= (touched[NEW][LOAD][at] & ~touched[OLD][LOAD][at]) |
               (touched[NEW][STORE][at] & ~touched[OLD][STORE][at]);
  if (!any_new) return;
  for (size_t at = chunk; at < chunk + CHUNK; at++) {
    /* Even a store of the same value would race with another thread's. */
    if (touched[NEW][STORE][at] && !touched[OLD][STORE][at]) fail_at(at, "only the new code stores");
    if (!touched[NEW][LOAD][at] || touched[OLD][LOAD][at]) continue;
    size_t size = object_bytes[at / REGION], object = at - at % size;
    if (!old_code_touched_between(object, at + 1) || !old_code_touched_between(at, object + size))
      fail_at(at, "the new code reads outside an array");
  }
}

void compare_runs(void) {
  EACH_TOUCHED_CHUNK(at) {
    int is_in_margin = at % REGION < MARGIN || at % REGION >= REGION - MARGIN;
    if (is_in_margin && old_code_touched_between(at, at + CHUNK)) fail_at(at, "the generated kernel leaves its region");
    compare_values(at);
    compare_accesses(at);
  }
}

void check_rest_of_arena(void) {
  start_run(OLD);
  if (memcmp(memory, input, BYTES) == 0) return;
  for (size_t at = 0; at < BYTES; at++)
    if (memory[at] != input[at]) fail_at(at, "in this call or an earlier one, only the new code stores");
}

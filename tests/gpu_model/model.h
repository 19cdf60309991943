// What the parts of the model share. block.c runs the threads, memory.c checks their accesses, banks.c counts them.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// These agree with the Rust files beside this one.
enum { WRITES = 1, ATOMIC = 2, MASKED = 4 };
enum { SHARED, GLOBAL, SPACES };
enum { RELEASES = 1, ACQUIRES = 2, BLOCK_WIDE = 4, ORDERS_SHARED = 8, ORDERS_GLOBAL = ORDERS_SHARED << GLOBAL };
enum { SHARED_BYTES = 1 << 27 };
static const uint64_t APERTURE = 1ull << 48;

// The list ends with a null kernel.
extern const struct Kernel {
  void (*code)(const uint32_t *in, uint32_t *out, uint32_t n);
  const char *name;
  int32_t id;
  uint32_t frame, dynamic_start;
} model_kernels[];
// The static arrays that lie in no frame, in the order of their addresses.
extern const struct Array { uint32_t start, size; } model_arrays[];
extern const uint32_t model_array_count, model_lanes, model_sites, model_counts_banks;

enum { MOST_THREADS = 1024, WORDS = 16384 };

// block.c
extern const struct Kernel *kernel;
extern uint32_t thread, threads, dynamic_bytes;
void complain(const char *what, uint64_t address);
bool is_private(uint64_t address);

// memory.c
extern uint32_t in[WORDS], out[WORDS];
void reset_memory(void);
void model_fence(int kind);
// Barriers are opened in two steps: what `count` threads from `first` have released, then each one that waited.
void collect_releases(uint32_t first, uint32_t count);
void offer_releases(uint32_t waiter, uint32_t first, uint32_t count);

// banks.c
void note_access(uint32_t site, uint32_t address, uint32_t size, uint32_t align);
// The cycles of the accesses since the last call.
uint64_t take_bank_cycles(void);

// Makes room for element `index` of a growing array.
#define RESERVE(array, capacity, index) \
  if ((index) >= capacity) array = realloc(array, (capacity = 2 * (index) + 1024) * sizeof *array)

// Checks each access for its bounds, its alignment and races, and says where its bytes are on the host.
//
// Races do not depend on the order of the fibers to show: each byte remembers who touched it, and an
// access is in order after another only by way of a release fence, a barrier and an acquire fence.
#include "model.h"

enum { PAGE = 256, PAGES = 1 << 14, KINDS = (WRITES | ATOMIC) + 1, JUNK = 0xa5 };

_Alignas(PAGE) uint32_t in[WORDS], out[WORDS];
static _Alignas(PAGE) unsigned char shared[SHARED_BYTES];

// A thread's accesses up to these times are released to its wave and to the block.
static struct Clock { uint32_t now, to_wave[SPACES], to_block[SPACES]; } clocks[MOST_THREADS];
// For each pair of threads, the time up to which barriers have passed the second's accesses on to the first, and up
// to which the first has acquired them.
static uint32_t offered[SPACES][MOST_THREADS * MOST_THREADS], seen[SPACES][MOST_THREADS * MOST_THREADS];
static uint32_t released_to_wave[SPACES][MOST_THREADS], released_to_block[SPACES][MOST_THREADS];

// An access, at a time on its thread's clock, in a list. Number 0 ends the lists.
static struct Stamp { uint32_t thread, time, next; } *stamps;
static size_t stamp_count, stamp_capacity;
// For each byte, a list of each kind of access since its last plain write.
typedef uint32_t History[KINDS];
static struct Page { uint64_t number, run; History *histories; } pages[PAGES];
static uint64_t run, pages_in_use;

void reset_memory(void) {
  run++, stamp_count = 1, pages_in_use = 0;
  for (uint32_t i = 0; i < threads; i++) clocks[i] = (struct Clock){.now = 1};
  for (int space = 0; space < SPACES; space++) {
    memset(offered[space], 0, threads * threads * sizeof **offered);
    memset(seen[space], 0, threads * threads * sizeof **seen);
  }
}

void model_fence(int kind) {
  struct Clock *clock = &clocks[thread];
  uint32_t first = kind & BLOCK_WIDE ? 0 : thread / model_lanes * model_lanes, row = thread * threads + first;
  uint32_t count = kind & BLOCK_WIDE || threads - first < model_lanes ? threads - first : model_lanes;
  for (int space = 0; space < SPACES; space++) {
    if (!(kind & ORDERS_SHARED << space)) continue;
    if (kind & RELEASES) clock->to_wave[space] = clock->now;
    if (kind & RELEASES && kind & BLOCK_WIDE) clock->to_block[space] = clock->now;
    if (kind & ACQUIRES) memcpy(seen[space] + row, offered[space] + row, count * sizeof **seen);
  }
  clock->now++;
}

void collect_releases(uint32_t first, uint32_t count) {
  for (int space = 0; space < SPACES; space++)
    for (uint32_t i = first; i < first + count; i++)
      released_to_wave[space][i] = clocks[i].to_wave[space], released_to_block[space][i] = clocks[i].to_block[space];
}

void offer_releases(uint32_t waiter, uint32_t first, uint32_t count) {
  uint32_t wave = waiter / model_lanes * model_lanes;
  uint32_t lanes = threads - wave < model_lanes ? threads - wave : model_lanes;
  for (int space = 0; space < SPACES; space++) {
    uint32_t *row = offered[space] + waiter * threads;
    memcpy(row + first, released_to_block[space] + first, count * sizeof *row);
    memcpy(row + wave, released_to_wave[space] + wave, lanes * sizeof *row);
  }
}

static History *history_of(uint64_t flat, int space) {
  uint64_t number = flat / PAGE, slot = number * 0x9e3779b97f4a7c15 >> 32;
  struct Page *page;
  while (page = &pages[slot++ % PAGES], page->run == run)
    if (page->number == number) return &page->histories[flat % PAGE];
  // Buffers are kept in the order of their first use, so that each launch reuses those of the last.
  static History *buffers[PAGES];
  if (++pages_in_use == PAGES) abort();
  if (!buffers[pages_in_use]) buffers[pages_in_use] = malloc(PAGE * sizeof(History));
  *page = (struct Page){number, run, memset(buffers[pages_in_use], 0, PAGE * sizeof(History))};
  if (space == SHARED) memset(shared + (number * PAGE - APERTURE), JUNK, PAGE);
  return &page->histories[flat % PAGE];
}

static bool is_ordered(const struct Stamp *earlier, int space) {
  return earlier->thread == thread || earlier->time <= seen[space][thread * threads + earlier->thread];
}

// Records an access to one byte, and says whether it races.
static bool touch(History lists, int kind, int space) {
  for (int other = 0; other < KINDS; other++) {
    if (!((kind | other) & WRITES) || kind & other & ATOMIC) continue;
    for (uint32_t i = lists[other]; i; i = stamps[i].next)
      if (!is_ordered(&stamps[i], space)) return true;
    if (kind == WRITES && other != WRITES) lists[other] = 0;
  }
  uint32_t latest = lists[kind];
  if (!latest || !is_ordered(&stamps[latest], space)) {
    RESERVE(stamps, stamp_capacity, stamp_count);
    stamps[stamp_count].next = latest;
    latest = lists[kind] = stamp_count++;
  }
  stamps[latest].thread = thread, stamps[latest].time = clocks[thread].now;
  return false;
}

static bool holds(uint64_t start, uint64_t length, uint64_t address, uint64_t size) {
  return address - start <= length && size <= length - (address - start);
}

static bool is_allocated(uint32_t address, uint64_t size) {
  uint32_t low = 0, high = model_array_count;
  while (high - low > 1) *(model_arrays[(low + high) / 2].start <= address ? &low : &high) = (low + high) / 2;
  // With no padding between them, the frame and the dynamic memory are one block. An access can lie in both where
  // linking has grown the frame of a kernel that counts from 0.
  uint64_t block = kernel->frame + (kernel->dynamic_start == kernel->frame ? dynamic_bytes : 0);
  return holds(0, block, address, size) || holds(kernel->dynamic_start, dynamic_bytes, address, size) ||
         (high && holds(model_arrays[low].start, model_arrays[low].size, address, size));
}

void *model_access(uint64_t flat, uint64_t size, uint64_t align, uint64_t kind, uint64_t site) {
  extern char __executable_start[], end[];
  static _Alignas(PAGE) char nowhere[1 << 20];
  if (!size || is_private(flat)) return (void *)flat;
  int space = flat >> 32 == APERTURE >> 32 ? SHARED : GLOBAL;
  uint64_t address = space == SHARED ? flat - APERTURE : flat;
  if (space == GLOBAL && !holds((uint64_t)__executable_start, end - __executable_start, flat, size))
    return complain("access outside all memory", 0), nowhere;
  if (space == SHARED && model_counts_banks) note_access(site, address, size, align);
  void *host = space == SHARED ? shared + address : (void *)flat;
  // Only the merging of accesses makes these, and only to be counted.
  if (kind & MASKED) return address < SHARED_BYTES || space == GLOBAL ? host : nowhere;
  if (space == SHARED && !is_allocated(address, size))
    return complain("access outside the frame and the arrays", address), nowhere;
  // The host's addresses differ from run to run.
  uint64_t shown = space == SHARED ? address : (uint32_t)(flat - (uint64_t)out);
  if (address % align) return complain("misaligned access", shown), nowhere;
  History *history = NULL;
  for (uint64_t byte = flat; byte < flat + size; byte++) {
    history = history && byte % PAGE ? history + 1 : history_of(byte, space);
    if (touch(*history, kind, space)) complain(space == SHARED ? "race" : "race in global memory", shown);
  }
  return host;
}

// A null pointer to shared memory is all ones on AMDGPU, where such pointers have 32 bits.
uint64_t model_to_flat_32(uint32_t address) { return address == UINT32_MAX ? 0 : APERTURE + address; }
uint32_t model_from_flat_32(uint64_t flat) { return flat ? flat : UINT32_MAX; }
uint64_t model_to_flat_64(uint64_t address) { return APERTURE + address; }
uint64_t model_from_flat_64(uint64_t flat) { return flat - APERTURE; }

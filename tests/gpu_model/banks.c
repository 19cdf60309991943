// Counts the cycles that 32 banks of 4 bytes take to serve the accesses to shared memory.
//
// The lanes that run one instruction for the k-th time since the last barrier are taken to run it together. They are
// served in phases of 32 lanes, or 16 for 8 bytes a lane, or 8 for 16 bytes. A phase takes as many cycles as the most
// distinct words that it asks of one bank: with 4 bytes a lane at words 0, 2, ..., 62, that is two.
#include "model.h"

enum { BANKS = 32, WORD = 4, WIDEST = 16 };

static struct Request {
  struct Phase { uint32_t site, occurrence, offset, width, lanes; } phase;
  uint32_t word;
} *requests;
static size_t count, capacity;

// How often each thread has run each instruction in the current stretch between barriers.
static struct Runs { uint32_t stretch, count; } *runs;
static uint32_t stretch;

void note_access(uint32_t site, uint32_t address, uint32_t size, uint32_t align) {
  if (!runs) runs = calloc((size_t)model_sites * MOST_THREADS, sizeof *runs);
  struct Runs *own = &runs[(size_t)site * MOST_THREADS + thread];
  if (own->stretch != stretch) *own = (struct Runs){stretch, 0};
  // The hardware has no access that is wider than its alignment, so such a one is made in pieces.
  for (uint32_t offset = 0, width = align < WIDEST ? align : WIDEST; offset < size; offset += width) {
    while (width > size - offset) width /= 2;
    uint32_t words = (width + WORD - 1) / WORD;
    struct Phase phase = {site, own->count, offset, width, thread / (BANKS / words)};
    for (uint32_t i = 0; i < words; i++) {
      RESERVE(requests, capacity, count);
      requests[count++] = (struct Request){phase, (address + offset) / WORD + i};
    }
  }
  own->count++;
}

static int compare(const void *a, const void *b) { return memcmp(a, b, sizeof(struct Request)); }

uint64_t take_bank_cycles(void) {
  if (count) qsort(requests, count, sizeof *requests, compare);
  uint64_t cycles = 0;
  for (size_t first = 0, i = 0; first < count; first = i) {
    uint32_t words[BANKS] = {0}, most = 0;
    for (; i < count && !memcmp(&requests[i].phase, &requests[first].phase, sizeof(struct Phase)); i++) {
      bool is_new = i == first || requests[i].word != requests[i - 1].word;
      if (is_new && ++words[requests[i].word % BANKS] > most) most++;
    }
    cycles += most;
  }
  count = 0, stretch++;
  return cycles;
}

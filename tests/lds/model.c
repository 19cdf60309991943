// Runs one work-group of each kernel on the CPU. For each value of `n` it prints a hash of the
// output and the first fault, if there is one. model.rs routes every memory access through here.
//
// A work-item is a fiber that runs until a barrier, and a wave runs as far ahead as barriers let it.
// Races do not depend on that order to show: each byte remembers who last touched it, and an access
// is in order after another only by way of a release fence, a barrier and an acquire fence.
#undef _FORTIFY_SOURCE  // It forbids a jump to another stack.
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { ITEMS = 256, LANES = 64, WAVES = ITEMS / LANES, WORDS = 16384, STACK = 1 << 15 };
enum { PAGE = 256, LDS_BYTES = 1 << 24, JUNK = 0xa5 };
// These agree with model.rs.
enum { WRITES = 1, ATOMIC = 2 };
enum { RELEASES = 1, ACQUIRES = 2, GROUP_WIDE = 4 };
static const uint64_t APERTURE = 1ull << 48;

// The list ends with a null kernel.
extern const struct Launch {
  void (*kernel)(const uint32_t *in, uint32_t *out, uint32_t n);
  const char *name;
  int32_t id;
  uint32_t frame, has_dynamic;
} model_launches[];

// An access, at a time on its work-item's clock. Time 0 stands for none.
typedef struct { uint32_t time; uint16_t item, atomic; } Stamp;
typedef struct { Stamp write, reads[WAVES]; } History;

static struct Item {
  ucontext_t start;
  // Where it waits. A jump is far cheaper than a switch of contexts, which asks the kernel for the signal mask.
  jmp_buf wait;
  bool has_started;
  enum State { READY, AT_WAVE_BARRIER, AT_GROUP_BARRIER, DONE } state;
  // Its accesses up to these times are released to its wave and to the group.
  uint32_t clock, to_wave, to_group;
  // For each work-item, the time up to which barriers have passed on its accesses, and up to which
  // this one has acquired them.
  uint32_t offered[ITEMS], seen[ITEMS];
} items[ITEMS];

static _Alignas(PAGE) unsigned char lds[LDS_BYTES];
static History histories[LDS_BYTES];
static uint32_t run, last_run_on_page[LDS_BYTES / PAGE];
static const struct Launch *launch;
static uint32_t in[WORDS], out[WORDS], n;
static jmp_buf scheduler;
static char stacks[ITEMS][STACK], fault[100];
static int item, width, height;

static void complain(const char *what, uint32_t address) {
  if (!*fault) snprintf(fault, sizeof fault, " FAULT: %s at %u", what, address);
}

static bool races_with(Stamp earlier, bool atomic) {
  return earlier.item != item && earlier.time > items[item].seen[earlier.item] && !(atomic && earlier.atomic);
}

static void touch(uint32_t address, int kind) {
  uint32_t page = address / PAGE;
  if (last_run_on_page[page] != run) {
    last_run_on_page[page] = run;
    memset(lds + page * PAGE, JUNK, PAGE);
    memset(histories + page * PAGE, 0, PAGE * sizeof(History));
  }
  History *history = &histories[address];
  Stamp now = {items[item].clock, item, kind & ATOMIC};
  bool races = races_with(history->write, now.atomic);
  for (int wave = 0; kind & WRITES && wave < WAVES; wave++) races |= races_with(history->reads[wave], now.atomic);
  if (races) complain("race", address);
  *(kind & WRITES ? &history->write : &history->reads[item / LANES]) = now;
}

// Where on the host the bytes at a flat address are.
void *model_access(uint64_t flat, uint64_t size, uint64_t align, uint64_t kind) {
  if (flat >> 32 != APERTURE >> 32) return (void *)flat;
  uint32_t address = flat;
  if (address + size > launch->frame + launch->has_dynamic * (1024 + 16 * n))
    return complain("access outside the frame", address), lds;
  if (address % align) return complain("misaligned access", address), lds;
  for (uint64_t i = 0; i < size; i++) touch(address + i, kind);
  return lds + address;
}

uint64_t model_to_flat(uint32_t address) { return address == UINT32_MAX ? 0 : APERTURE + address; }
uint32_t model_from_flat(uint64_t flat) { return flat ? flat : UINT32_MAX; }

void model_fence(int kind) {
  struct Item *self = &items[item];
  if (kind & RELEASES) {
    self->to_wave = self->clock++;
    if (kind & GROUP_WIDE) self->to_group = self->to_wave;
  }
  if (kind & ACQUIRES) {
    int first = kind & GROUP_WIDE ? 0 : item / LANES * LANES, count = kind & GROUP_WIDE ? ITEMS : LANES;
    memcpy(self->seen + first, self->offered + first, count * sizeof *self->seen);
  }
}

static void wait_in(enum State state) {
  items[item].state = state;
  if (!_setjmp(items[item].wait)) _longjmp(scheduler, 1);
}

// Runs the current work-item until it waits or ends.
static void resume(void) {
  if (_setjmp(scheduler)) return;
  if (items[item].has_started) _longjmp(items[item].wait, 1);
  items[item].has_started = true;
  setcontext(&items[item].start);
}

void model_s_barrier(void) { wait_in(AT_GROUP_BARRIER); }
void model_wave_barrier(void) { wait_in(AT_WAVE_BARRIER); }
int model_workitem_id_x(void) { return item % width; }
int model_workitem_id_y(void) { return item / width; }
int model_workitem_id_z(void) { return 0; }
int model_workgroup_id_x(void) { return 0; }
int model_lds_kernel_id(void) { return launch->id < 0 ? complain("no kernel id", 0), 0 : launch->id; }

static uint64_t lower_lanes(void) { return (1ull << item % LANES) - 1; }
int model_mbcnt_lo(uint32_t mask, int base) { return base + __builtin_popcount(mask & lower_lanes()); }
int model_mbcnt_hi(uint32_t mask, int base) { return base + __builtin_popcount(mask & lower_lanes() >> 32); }

static void work(void) {
  launch->kernel(in, out, n);
  model_fence(RELEASES | GROUP_WIDE);
  wait_in(DONE);
}

// Lets go those of `count` work-items from `first` that wait in `state`, and says whether any did.
static bool open_barrier(enum State state, int first, int count) {
  bool opened = false;
  for (int i = first; i < first + count; i++) {
    if (items[i].state != state) continue;
    items[i].state = READY, opened = true;
    for (int other = first; other < first + count; other++) {
      uint32_t time = other / LANES == i / LANES ? items[other].to_wave : items[other].to_group;
      items[i].offered[other] = time;
    }
  }
  return opened;
}

// The position of the `i`th of `count`, a power of two: forwards, backwards, or scattered anew at each barrier.
static int in_order(int order, int i, int count, int barriers) {
  return order == 0 ? i : order == 1 ? count - 1 - i : (i * (2 * barriers + 27) + barriers + 2) % count;
}

static void run_group(int order) {
  run++, *fault = 0;
  memset(out, 0, sizeof out);
  const char *suffix = strrchr(launch->name, '_');
  if (!suffix || sscanf(suffix, "_%dx%d", &width, &height) != 2) width = ITEMS, height = 1;
  for (int i = 0; i < ITEMS; i++) {
    items[i] = (struct Item){.clock = 1, .state = i < width * height ? READY : DONE};
    getcontext(&items[i].start);
    items[i].start.uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = STACK};
    makecontext(&items[i].start, work, 0);
  }
  for (int barriers = 0; barriers == 0 || open_barrier(AT_GROUP_BARRIER, 0, ITEMS); barriers++)
    for (int wave = 0; wave < WAVES; wave++) {
      int first = in_order(order, wave, WAVES, barriers) * LANES;
      do
        for (int lane = 0; lane < LANES; lane++) {
          item = first + in_order(order, lane, LANES, barriers);
          if (items[item].state == READY) resume();
        }
      while (open_barrier(AT_WAVE_BARRIER, first, LANES));
    }
}

int main(void) {
  static const uint32_t arguments[] = {0, 3, 8, 5, 2, 7};
  for (uint32_t i = 0, state = 1; i < WORDS; i++) {
    state = state * 1664525 + 1013904223;
    in[i] = state ^ state >> 15;
  }
  for (launch = model_launches; launch->kernel; launch++)
    for (size_t index = 0; index < sizeof arguments / sizeof *arguments; index++) {
      n = arguments[index];
      run_group(index % 3);
      uint64_t hash = 0;
      for (int i = 0; i < WORDS; i++) hash = hash * 1000003 + out[i];
      printf("%s n=%u: %lx%s\n", launch->name, n, hash, fault);
    }
}

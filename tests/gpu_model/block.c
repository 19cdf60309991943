// Runs one block for each launch that the arguments describe, and prints a line about it.
//
// A thread is a fiber that runs until a barrier, and a wave runs as far ahead as barriers let it.
#undef _FORTIFY_SOURCE  // It forbids a jump to another stack.
#include <setjmp.h>
#include <sys/resource.h>
#include <ucontext.h>

#include "model.h"

enum { STACK = 1 << 18, CPU_SECONDS = 60 };

static struct Fiber {
  // Where it waits. A jump is far cheaper than a switch of contexts, which asks the kernel for the signal mask.
  jmp_buf wait;
  bool has_started;
  enum State { READY, AT_WAVE_BARRIER, AT_BLOCK_BARRIER, DONE } state;
} fibers[MOST_THREADS];

const struct Kernel *kernel;
uint32_t thread, threads, dynamic_bytes;
static uint32_t shape[3], n, in_place;
static jmp_buf scheduler;
static char stacks[MOST_THREADS][STACK], fault[100];

void complain(const char *what, uint64_t address) {
  if (!*fault) snprintf(fault, sizeof fault, "%s at %lu", what, address);
}

bool is_private(uint64_t address) { return address - (uint64_t)stacks[thread] < STACK; }

static void wait_in(enum State state) {
  fibers[thread].state = state;
  if (!_setjmp(fibers[thread].wait)) _longjmp(scheduler, 1);
}

static const int EVERYWHERE = ORDERS_SHARED | ORDERS_GLOBAL;

// A fiber serves one launch after another.
static void work(void) {
  for (;;) {
    kernel->code(in_place ? out : in, out, n);
    model_fence(RELEASES | BLOCK_WIDE | EVERYWHERE);
    wait_in(DONE);
  }
}

// Runs the current thread until it waits or ends.
static void resume(void) {
  static ucontext_t start;
  if (_setjmp(scheduler)) return;
  if (fibers[thread].has_started) _longjmp(fibers[thread].wait, 1);
  fibers[thread].has_started = true;
  getcontext(&start);
  start.uc_stack = (stack_t){.ss_sp = stacks[thread], .ss_size = STACK};
  makecontext(&start, work, 0);
  setcontext(&start);
}

// Each of these stands for the intrinsic whose name, after `llvm.amdgcn.` or `llvm.nvvm.`, it has.
#define AXIS(axis, index, id)                                      \
  int model_workitem_id_##axis(void) { return id; }                \
  int model_workgroup_id_##axis(void) { return 0; }                \
  int model_read_ptx_sreg_tid_##axis(void) { return id; }          \
  int model_read_ptx_sreg_ntid_##axis(void) { return shape[index]; } \
  int model_read_ptx_sreg_ctaid_##axis(void) { return 0; }         \
  int model_read_ptx_sreg_nctaid_##axis(void) { return 1; }
AXIS(x, 0, thread % shape[0])
AXIS(y, 1, thread / shape[0] % shape[1])
AXIS(z, 2, thread / shape[0] / shape[1])

static uint64_t lower_lanes(void) { return (1ull << thread % model_lanes) - 1; }
int model_mbcnt_lo(uint32_t mask, int base) { return base + __builtin_popcount(mask & lower_lanes()); }
int model_mbcnt_hi(uint32_t mask, int base) { return base + __builtin_popcount(mask & lower_lanes() >> 32); }
int model_read_ptx_sreg_laneid(void) { return thread % model_lanes; }
int model_read_ptx_sreg_warpsize(void) { return model_lanes; }
int model_read_ptx_sreg_dynamic_smem_size(void) { return dynamic_bytes; }
int model_lds_kernel_id(void) { return kernel->id < 0 ? complain("no kernel id", 0), 0 : kernel->id; }

static _Alignas(64) struct Packet {
  uint16_t header, dimensions, shape[3], reserved;
  uint32_t grid[3], private_bytes, shared_bytes;
} packet;
static _Alignas(8) struct Implicit {
  uint32_t blocks[3];
  uint16_t shape[3], remainder[3];
  char unused[96];
  uint32_t dynamic_bytes;
} implicit;
const void *model_dispatch_ptr(void) { return &packet; }
const void *model_implicitarg_ptr(void) { return &implicit; }

// AMDGPU's barriers order no memory by themselves, and NVPTX's order all of it.
void model_s_barrier(void) { wait_in(AT_BLOCK_BARRIER); }
void model_wave_barrier(void) { wait_in(AT_WAVE_BARRIER); }
static void wait_with_fences(enum State state, int scope) {
  model_fence(RELEASES | scope | EVERYWHERE);
  wait_in(state);
  model_fence(ACQUIRES | scope | EVERYWHERE);
}
void model_barrier_cta_sync_all(int id) { wait_with_fences(AT_BLOCK_BARRIER, BLOCK_WIDE); }
void model_barrier_cta_sync_aligned_all(int id) { wait_with_fences(AT_BLOCK_BARRIER, BLOCK_WIDE); }
void model_bar_warp_sync(int mask) { wait_with_fences(AT_WAVE_BARRIER, 0); }

// Lets go those of `count` threads from `first` that wait in `state`, and says whether any did.
static bool open_barrier(enum State state, uint32_t first, uint32_t count) {
  bool opened = false;
  for (uint32_t i = first; i < first + count; i++) {
    if (fibers[i].state != state) continue;
    if (!opened) collect_releases(first, count);
    fibers[i].state = READY, opened = true;
    offer_releases(i, first, count);
  }
  return opened;
}

// The position of the `i`th of `count`, a power of two: forwards, backwards, or scattered anew at each barrier.
static uint32_t in_order(int order, uint32_t i, uint32_t count, uint32_t barriers) {
  return order == 0 ? i : order == 1 ? count - 1 - i : (i * (2 * barriers + 27) + barriers + 2) % count;
}

static void run_wave(uint32_t first, int order, uint32_t barriers) {
  uint32_t count = threads - first < model_lanes ? threads - first : model_lanes;
  do
    for (uint32_t lane = 0; lane < model_lanes; lane++) {
      thread = first + in_order(order, lane, model_lanes, barriers);
      if (thread < threads && fibers[thread].state == READY) resume();
    }
  while (open_barrier(AT_WAVE_BARRIER, first, count));
}

static void run_block(int order) {
  *fault = 0, threads = shape[0] * shape[1] * shape[2];
  packet = (struct Packet){.dimensions = 3, .shared_bytes = kernel->dynamic_start + dynamic_bytes};
  implicit = (struct Implicit){.blocks = {1, 1, 1}, .dynamic_bytes = dynamic_bytes};
  for (int i = 0; i < 3; i++) packet.grid[i] = packet.shape[i] = implicit.shape[i] = shape[i];
  for (uint32_t i = 0; i < threads; i++) fibers[i].state = READY;
  reset_memory();
  for (uint32_t i = 0; i < WORDS; i++) out[i] = in_place ? in[i] : 0;

  uint64_t cycles = 0, hash = 0;
  uint32_t barriers = 0, waves = MOST_THREADS / model_lanes;
  for (;; barriers++) {
    for (uint32_t wave = 0; wave < waves; wave++) {
      uint32_t first = in_order(order, wave, waves, barriers) * model_lanes;
      if (first < threads) run_wave(first, order, barriers);
    }
    cycles += take_bank_cycles();
    if (!open_barrier(AT_BLOCK_BARRIER, 0, threads)) break;
  }
  for (int i = 0; i < WORDS; i++) hash = hash * 1000003 + out[i];
  printf("%lu,%u,%lu,%s\n", hash, barriers, cycles, fault);
}

int main(int count, char **arguments) {
  // Turns a miscompiled loop into a failure rather than a hung suite.
  setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS, CPU_SECONDS});
  for (uint32_t i = 0, state = 1; i < WORDS; i++) {
    state = state * 1664525 + 1013904223;
    in[i] = state ^ state >> 15;
  }
  for (int index = 1; index < count; index++) {
    char name[200];
    sscanf(arguments[index], "%199s %u %u %u %u %u %u",
           name, shape, shape + 1, shape + 2, &n, &dynamic_bytes, &in_place);
    for (kernel = model_kernels; kernel->code && strcmp(kernel->name, name);) kernel++;
    if (!kernel->code) return fprintf(stderr, "there is no kernel `%s`\n", name), 1;
    run_block((index - 1) % 3);
  }
}

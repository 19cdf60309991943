// A model of the OpenMP device runtime for the CPU, in which mistakes about memory are loud.
//
// It is linked with a program's host half, and loads the device half from $DEVICE_LIBRARY. Teams run
// one after another, each as fibers that take turns in forward or, with $REVERSE_THREADS, in reverse
// order. Only the running fiber's stack is accessible. A fault or a broken contract ends the process
// with status 3.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { WORKERS = 8, TEAMS = 3, STACK_BYTES = 1 << 20, MAX_ARGUMENTS = 20, MAX_ALLOCATIONS = 256 };
enum { GENERIC = 1, POISON = 0xa5, IS_KERNEL_PARAMETER = 0x20, TIME_LIMIT_SECONDS = 120 };

typedef struct {
  ucontext_t context;
  char *stack;
  bool done;
  // How many regions it is in, and how many of those it runs alone.
  int level, serialized;
  int allocation_count;
  struct { void *address; uint64_t size; } allocations[MAX_ALLOCATIONS];
} Fiber;

typedef struct { int waiting, generation; } Barrier;

// In a generic kernel the last fiber is the main thread.
static Fiber fibers[WORKERS + 1], *self;
static ucontext_t scheduler;
static int team, team_count;
static bool generic;
static Barrier among_workers, with_main;
static void *kernel, *kernel_arguments[MAX_ARGUMENTS];
static void (*work)(int16_t, int32_t);
static void *shared_slots[MAX_ARGUMENTS];

static void fail(const char *why) {
  fprintf(stderr, "device model: %s\n", why);
  _exit(3);
}

static void on_fault(int signal, siginfo_t *info, void *context) {
  for (Fiber *fiber = fibers; fiber <= fibers + WORKERS; fiber++)
    if (fiber->stack && (uintptr_t)info->si_addr - (uintptr_t)fiber->stack < STACK_BYTES)
      fail("access to another thread's stack");
  fail("access to unmapped memory");
}

static int32_t hardware_id(void) { return self - fibers; }
static bool alone(void) { return self->serialized || (generic && self->level == 0); }
static void yield(void) { swapcontext(&self->context, &scheduler); }

static void wait_at(Barrier *barrier, int count) {
  int generation = barrier->generation;
  if (++barrier->waiting == count) *barrier = (Barrier){0, generation + 1};
  do yield();
  while (barrier->generation == generation);
}

// Every parameter is an integer or a pointer, and the calling convention ignores spare ones.
static void call(void *function, void **a) {
  typedef void *P;
  ((void (*)(P, P, P, P, P, P, P, P, P, P, P, P, P, P, P, P, P, P, P, P))function)(
      a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15], a[16],
      a[17], a[18], a[19]);
}

// Launching.

static void run_fiber(void) {
  call(kernel, kernel_arguments);
  if (self->allocation_count) fail("an allocation was never freed");
  self->done = true;
}

static void run_team(void) {
  int count = WORKERS + generic;
  bool reverse = getenv("REVERSE_THREADS");
  for (Fiber *fiber = fibers; fiber < fibers + count; fiber++) {
    *fiber = (Fiber){.stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_BYTES};
    fiber->context.uc_link = &scheduler;
    makecontext(&fiber->context, run_fiber, 0);
    mprotect(fiber->stack, STACK_BYTES, PROT_NONE);
  }
  for (int running = count, turn = 0; running; turn = (turn + 1) % count) {
    self = &fibers[reverse ? count - 1 - turn : turn];
    if (self->done) continue;
    mprotect(self->stack, STACK_BYTES, PROT_READ | PROT_WRITE);
    swapcontext(&scheduler, &self->context);
    mprotect(self->stack, STACK_BYTES, PROT_NONE);
    running -= self->done;
  }
  for (Fiber *fiber = fibers; fiber < fibers + count; fiber++) munmap(fiber->stack, STACK_BYTES);
}

typedef struct { uint64_t header[2]; void *key; char *name; uint64_t rest[3]; } Entry;
typedef struct { uint32_t version, count; void **bases, **pointers; int64_t *sizes, *map_types; } Launch;
extern Entry __start_llvm_offload_entries[], __stop_llvm_offload_entries[];

static void *device_symbol(const char *name, const char *suffix) {
  char full[1024];
  snprintf(full, sizeof full, "%s%s", name, suffix);
  void *library = dlopen(getenv("DEVICE_LIBRARY"), RTLD_LAZY), *symbol = library ? dlsym(library, full) : NULL;
  if (!symbol) fail(dlerror());
  return symbol;
}

int __tgt_target_kernel(void *ident, int64_t device, int32_t teams, int32_t threads, void *key, Launch *launch) {
  static char signal_stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
  alarm(TIME_LIMIT_SECONDS);

  Entry *entry = __start_llvm_offload_entries;
  while (entry->key != key)
    if (++entry == __stop_llvm_offload_entries) fail("no such kernel");
  kernel = device_symbol(entry->name, "");
  generic = ((char *)device_symbol(entry->name, "_kernel_environment"))[2] == GENERIC;
  if (launch->count >= MAX_ARGUMENTS) fail("too many kernel arguments");
  for (uint32_t index = 0, next = 1; index < launch->count; index++)
    if (launch->map_types[index] & IS_KERNEL_PARAMETER) kernel_arguments[next++] = launch->bases[index];
  team_count = teams > 0 ? teams : teams < 0 ? 1 : TEAMS;
  for (team = 0; team < team_count; team++) run_team();
  return 0;
}

// Kernels and regions.

int32_t __kmpc_target_init(void *environment, void *dynamic) {
  if (!generic || hardware_id() == WORKERS) return -1;
  for (self->level = 1;;) {
    wait_at(&with_main, WORKERS + 1);
    if (!work) return hardware_id();
    work(0, hardware_id());
    wait_at(&with_main, WORKERS + 1);
  }
}

void __kmpc_target_deinit(void) {
  work = NULL;
  if (generic) wait_at(&with_main, WORKERS + 1);
}

void __kmpc_parallel_60(void *ident, int32_t id, int32_t condition, int32_t threads, int32_t bind, void *body,
                        void *wrapper, void **slots, int64_t count, int32_t strict) {
  if (count + 2 > MAX_ARGUMENTS) fail("too many captures");
  bool serial = !condition || self->level > 0;
  if (generic && !serial) {
    memcpy(shared_slots, slots, count * sizeof *slots);
    work = wrapper;
    wait_at(&with_main, WORKERS + 1);
    wait_at(&with_main, WORKERS + 1);
    return;
  }
  int32_t thread = serial ? 0 : hardware_id(), zero = 0;
  void *arguments[MAX_ARGUMENTS] = {&thread, &zero};
  memcpy(arguments + 2, slots, count * sizeof *slots);
  if (!serial) wait_at(&among_workers, WORKERS);
  self->level++, self->serialized += serial;
  call(body, arguments);
  self->level--, self->serialized -= serial;
  if (!serial) wait_at(&among_workers, WORKERS);
}

void __kmpc_get_shared_variables(void ***slots) { *slots = shared_slots; }
void __kmpc_barrier_simple_spmd(void *ident, int32_t id) { wait_at(&among_workers, WORKERS); }
void __kmpc_barrier(void *ident, int32_t id) { alone() ? yield() : wait_at(&among_workers, WORKERS); }
void __kmpc_flush(void *ident) {}

int omp_get_level(void) { return self->level; }
int omp_get_thread_num(void) { return alone() || self->level == 0 ? 0 : hardware_id(); }
int omp_get_num_threads(void) { return alone() || self->level == 0 ? 1 : WORKERS; }
int32_t __kmpc_global_thread_num(void *ident) { return omp_get_thread_num(); }
int32_t __kmpc_get_hardware_thread_id_in_block(void) { return hardware_id(); }
int32_t __kmpc_get_hardware_num_threads_in_block(void) { return WORKERS; }
int8_t __kmpc_is_spmd_exec_mode(void) { return !generic; }

// Fibers are never interrupted, so each can add its own share to the result.
int32_t __kmpc_nvptx_parallel_reduce_nowait_v2(void *ident, int64_t size, void *list, void *shuffle, void *copy) {
  return 1;
}

// Memory. Nothing is reused, so a stale pointer finds poison.

void *__kmpc_alloc_shared(uint64_t size) {
  if (self->allocation_count == MAX_ALLOCATIONS) fail("too many allocations");
  void *address = memset(malloc(size + 1), POISON, size);
  self->allocations[self->allocation_count].address = address;
  self->allocations[self->allocation_count++].size = size;
  return address;
}

void __kmpc_free_shared(void *address, uint64_t size) {
  int last = --self->allocation_count;
  if (last < 0 || self->allocations[last].address != address || self->allocations[last].size != size)
    fail("a free does not match the last allocation");
  memset(address, POISON, size);
}

// Loops.

static void share_loop(int id, int count, int32_t schedule, int32_t *last, int32_t *lower, int32_t *upper,
                       int32_t *stride, int32_t chunk) {
  int32_t end = *upper, trips = end - *lower + 1;
  bool chunked = schedule == 33 || schedule == 91;
  if (!chunked && schedule != 34 && schedule != 92) fail("unknown schedule");
  if (!chunked) chunk = (trips + count - 1) / count;
  *last = chunk > 0 && (trips - 1) / chunk % count == id;
  *lower += id * chunk;
  *upper = !chunked && *lower + chunk > end ? end : *lower + chunk - 1;
  *stride = count * chunk;
}

void __kmpc_for_static_init_4(void *ident, int32_t id, int32_t schedule, int32_t *last, int32_t *lower,
                              int32_t *upper, int32_t *stride, int32_t step, int32_t chunk) {
  share_loop(omp_get_thread_num(), omp_get_num_threads(), schedule, last, lower, upper, stride, chunk);
}

void __kmpc_distribute_static_init_4(void *ident, int32_t id, int32_t schedule, int32_t *last, int32_t *lower,
                                     int32_t *upper, int32_t *stride, int32_t step, int32_t chunk) {
  share_loop(team, team_count, schedule, last, lower, upper, stride, chunk);
}

// Switching here as well as at barriers shows a buffer that threads wrongly share.
void __kmpc_for_static_fini(void *ident, int32_t id) { yield(); }
void __kmpc_distribute_static_fini(void *ident, int32_t id) {}

// The host half names these for the case that a launch fails.
#define HOST_ONLY(name) void __kmpc_##name(void) { fail("the host fallback ran"); }
HOST_ONLY(fork_teams) HOST_ONLY(fork_call) HOST_ONLY(push_num_teams) HOST_ONLY(reduce_nowait)
HOST_ONLY(end_reduce_nowait) HOST_ONLY(serialized_parallel) HOST_ONLY(end_serialized_parallel)

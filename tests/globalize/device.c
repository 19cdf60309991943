// A model of the OpenMP device runtime for the CPU, in which mistakes about memory are loud.
//
// It is linked with a program's host half, and loads the device half from $DEVICE_LIBRARY. Teams run
// one after another, each as fibers that take turns in forward or, with $REVERSE_THREADS, in reverse
// order, and are interrupted every few stores. Only the running fiber's stack is accessible. Each team
// finds poison in its shared variables. A fault or a broken contract ends the process with status 3.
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

enum { WORKERS = 8, TEAMS = 3, STACK_BYTES = 1 << 20, MAX_ARGUMENTS = 48, MAX_ALLOCATIONS = 1024 };
enum { GENERIC = 1, POISON = 0xa5, MARGIN = 64, IS_KERNEL_PARAMETER = 0x20, TIME_LIMIT_SECONDS = 60 };

typedef struct {
  ucontext_t context;
  char *stack;
  bool done;
  // How many regions it is in, and how many of those it runs alone.
  int level, serialized;
  // What it last offered in a shuffle.
  int64_t offered;
  int allocation_count;
  struct { char *address; uint64_t size; } allocations[MAX_ALLOCATIONS];
} Fiber;

typedef struct { int waiting, generation; } Barrier;
typedef struct { uint8_t state_machine, may_nest, mode; int32_t min_threads, max_threads; } Environment;
// model.rs lists these in the device half, and puts a margin after each.
typedef struct { char *address; uint64_t size; } SharedVariable;

// In a generic kernel the fiber after the workers is the main thread.
static Fiber fibers[WORKERS + 1], *self;
static ucontext_t scheduler;
static int team, team_count, workers, region_size, warp_size, main_id;
static bool generic;
static Barrier in_region, in_block;
static void *kernel, *kernel_arguments[MAX_ARGUMENTS];
static void (*work)(int16_t, int32_t);
static void *shared_slots[MAX_ARGUMENTS];
// The stores of this kernel, and the turns since a fiber last got anywhere.
static uint64_t stores, idle_turns;
// The stores in a fiber's first turn, which $FIRST_TURN can set.
static uint64_t first_turn;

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

static int32_t hardware_id(void) { return self == fibers + workers ? main_id : self - fibers; }
static bool alone(void) { return self->serialized || self->level == 0; }

static void yield(void) { swapcontext(&self->context, &scheduler); }

// Called before every store. Switching is slow, so turns grow longer as a kernel goes on.
void model_before_store(void) {
  static uint64_t turn;
  idle_turns = 0;
  if (++turn < first_turn + ++stores / 128) return;
  turn = 0;
  yield();
}

static void check_margin(const char *margin) {
  for (int index = 0; index < MARGIN; index++)
    if (margin[index] != (char)POISON) fail("a store went past the end of a variable");
}

static void wait_at(Barrier *barrier, int count) {
  int generation = barrier->generation;
  if (++barrier->waiting == count) *barrier = (Barrier){0, generation + 1};
  idle_turns = 0;
  do {
    if (++idle_turns > 10 * WORKERS) fail("threads wait at a barrier that the others never reach");
    yield();
  } while (barrier->generation == generation);
}

// Every parameter is an integer or a pointer, and the calling convention ignores spare ones.
static void call(void *function, void **a) {
#define EIGHT(X, i) X(i), X(i + 1), X(i + 2), X(i + 3), X(i + 4), X(i + 5), X(i + 6), X(i + 7)
#define ALL(X) EIGHT(X, 0), EIGHT(X, 8), EIGHT(X, 16), EIGHT(X, 24), EIGHT(X, 32), EIGHT(X, 40)
#define TYPE(i) void *
#define VALUE(i) a[i]
  ((void (*)(ALL(TYPE)))function)(ALL(VALUE));
}

static void wait_for_block(void) { wait_at(&in_block, workers + generic); }

// Launching.

static void run_fiber(void) {
  call(kernel, kernel_arguments);
  if (self->allocation_count) fail("an allocation was never freed");
  self->done = true;
}

static void run_team(const SharedVariable *variables) {
  int count = workers + generic;
  for (const SharedVariable *each = variables; each->address; each++)
    memset(each->address, POISON, each->size + MARGIN);
  bool reverse = getenv("REVERSE_THREADS");
  first_turn = getenv("FIRST_TURN") ? atoi(getenv("FIRST_TURN")) : 2;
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
  for (const SharedVariable *each = variables; each->address; each++) check_margin(each->address + each->size);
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
  const Environment *environment = device_symbol(entry->name, "_kernel_environment");
  generic = environment->mode == GENERIC;
  int most_threads = environment->max_threads > 0 ? environment->max_threads : 1024;
  workers = most_threads < WORKERS ? most_threads : WORKERS;
  if (threads > 0 && threads < workers) workers = threads;
  // The main thread leads an extra warp. Its id is that of the largest launch, which tries slots hardest.
  warp_size = *(int32_t *)device_symbol("model_warp_size", "");
  main_id = (most_threads + warp_size - 1) / warp_size * warp_size;
  stores = 0;
  if (launch->count >= MAX_ARGUMENTS) fail("too many kernel arguments");
  for (uint32_t index = 0, next = 1; index < launch->count; index++)
    if (launch->map_types[index] & IS_KERNEL_PARAMETER) kernel_arguments[next++] = launch->bases[index];
  team_count = teams > 0 ? teams : teams < 0 ? 1 : TEAMS;
  for (team = 0; team < team_count; team++) run_team(device_symbol("model_shared_variables", ""));
  return 0;
}

// Kernels and regions.

static int threads_for(int32_t wanted) { return wanted > 0 && wanted < workers ? wanted : workers; }

int32_t __kmpc_target_init(void *environment, void *dynamic) {
  if (!generic || self == fibers + workers) return -1;
  for (self->level = 1;;) {
    wait_for_block();
    if (!work) return hardware_id();
    if (hardware_id() < region_size) work(0, hardware_id());
    wait_for_block();
  }
}

void __kmpc_target_deinit(void) {
  work = NULL;
  if (generic) wait_for_block();
}

void __kmpc_parallel_60(void *ident, int32_t id, int32_t condition, int32_t threads, int32_t bind, void *body,
                        void *wrapper, void **slots, int64_t count, int32_t strict) {
  if (count + 2 > MAX_ARGUMENTS) fail("too many captures");
  bool serial = !condition || self->level > 0;
  if (!serial) region_size = threads_for(threads);
  if (generic && !serial) {
    if (!wrapper) fail("the main thread starts a region that has no wrapper");
    memcpy(shared_slots, slots, count * sizeof *slots);
    work = wrapper;
    wait_for_block();
    wait_for_block();
    memset(shared_slots, POISON, sizeof shared_slots);
    return;
  }
  int32_t thread = serial ? 0 : hardware_id(), zero = 0;
  void *arguments[MAX_ARGUMENTS] = {&thread, &zero};
  memcpy(arguments + 2, slots, count * sizeof *slots);
  if (!serial) wait_for_block();
  self->level++, self->serialized += serial;
  if (serial || thread < region_size) call(body, arguments);
  self->level--, self->serialized -= serial;
  if (!serial) wait_for_block();
}

void __kmpc_get_shared_variables(void ***slots) { *slots = shared_slots; }
void __kmpc_barrier_simple_spmd(void *ident, int32_t id) { wait_for_block(); }
void __kmpc_barrier(void *ident, int32_t id) { alone() ? yield() : wait_at(&in_region, region_size); }
void __kmpc_flush(void *ident) {}

int omp_get_level(void) { return self->level; }
int omp_get_team_num(void) { return team; }
int omp_get_num_teams(void) { return team_count; }
int omp_get_thread_num(void) { return alone() ? 0 : hardware_id(); }
int omp_get_num_threads(void) { return alone() ? 1 : region_size; }
int32_t __kmpc_global_thread_num(void *ident) { return omp_get_thread_num(); }
int32_t __kmpc_single(void *ident, int32_t id) { return omp_get_thread_num() == 0; }
void __kmpc_end_single(void *ident, int32_t id) {}
int32_t __kmpc_get_hardware_thread_id_in_block(void) { return hardware_id(); }
int32_t __kmpc_get_hardware_num_threads_in_block(void) { return generic ? main_id + warp_size : workers; }
int32_t __kmpc_get_warp_size(void) { return warp_size; }
int8_t __kmpc_is_spmd_exec_mode(void) { return !generic; }

// Reductions. A region fits in one warp, so shuffles are all it takes.

int64_t __kmpc_shuffle_int64(int64_t value, int16_t distance, int16_t width) {
  self->offered = value;
  wait_at(&in_region, region_size);
  if (hardware_id() + distance < region_size) value = self[distance].offered;
  wait_at(&in_region, region_size);
  return value;
}

int32_t __kmpc_shuffle_int32(int32_t value, int16_t distance, int16_t width) {
  return __kmpc_shuffle_int64(value, distance, width);
}

typedef void Shuffle(void *list, int16_t lane, int16_t distance, int16_t algorithm);

int32_t __kmpc_nvptx_parallel_reduce_nowait_v2(void *ident, int64_t size, void *list, Shuffle *shuffle, void *copy) {
  enum { CONTIGUOUS_LANES = 1 };
  for (int left = omp_get_num_threads(); left > 1; left -= left / 2)
    shuffle(list, hardware_id(), left / 2, CONTIGUOUS_LANES);
  return omp_get_thread_num() == 0;
}

// Teams never overlap, so each can add its own share to the result.
int32_t __kmpc_nvptx_teams_reduce_nowait_v2(void) { return generic || hardware_id() == 0; }
void *__kmpc_reduction_get_fixed_buffer(void) { return NULL; }

// Memory. Nothing is reused, so a stale pointer finds poison. Nothing is aligned to more than 16 bytes.

void *__kmpc_alloc_shared(uint64_t size) {
  if (self->allocation_count == MAX_ALLOCATIONS) fail("too many allocations");
  char *address = memset((char *)aligned_alloc(32, (size + MARGIN + 47) & -32) + 16, POISON, size + MARGIN);
  self->allocations[self->allocation_count].address = address;
  self->allocations[self->allocation_count++].size = size;
  return address;
}

void __kmpc_free_shared(char *address, uint64_t size) {
  int last = --self->allocation_count;
  if (last < 0 || self->allocations[last].address != address || self->allocations[last].size != size)
    fail("a free does not match the last allocation");
  check_margin(address + size);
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
HOST_ONLY(push_num_threads) HOST_ONLY(reduce) HOST_ONLY(end_reduce)
HOST_ONLY(end_reduce_nowait) HOST_ONLY(serialized_parallel) HOST_ONLY(end_serialized_parallel)

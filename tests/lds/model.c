// Runs one work-group of each kernel on the CPU, and prints a hash of its output for each value of
// `n` and each order of work-items. A work-item is a fiber that runs until the next barrier.
// KERNELS is a list of K(name, kernel id, static frame bytes).
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { ITEMS = 256, WORDS = 16384, STACK = 1 << 15, UNTOUCHED = 0xa5 };

typedef void Kernel(const uint32_t *in, uint32_t *out, uint32_t n);
#define K(name, id, frame) Kernel name;
KERNELS
#undef K
static const struct Launch {
  const char *name;
  Kernel *kernel;
  int id;
  size_t frame;
} launches[] = {
#define K(name, id, frame) {#name, name, id, frame},
    KERNELS};

_Alignas(4096) unsigned char model_lds[1 << 18];
static const struct Launch *launch;
static uint32_t in[WORDS], out[WORDS], n;
static ucontext_t scheduler, fibers[ITEMS];
static char stacks[ITEMS][STACK], done[ITEMS];
static int item;

int model_workitem_id_x(void) { return item; }
int model_workgroup_id_x(void) { return 0; }
int model_lds_kernel_id(void) { return launch->id < 0 ? (abort(), 0) : launch->id; }
void model_s_barrier(void) { swapcontext(&fibers[item], &scheduler); }
void model_wave_barrier(void) { model_s_barrier(); }

static void work(void) {
  launch->kernel(in, out, n);
  done[item] = 1;
}

static void run_group(int backwards) {
  size_t end = launch->frame + DYNAMIC * (1024 + 16 * n);
  memset(model_lds + end, UNTOUCHED, sizeof model_lds - end);
  for (int i = 0; i < ITEMS; i++) {
    getcontext(&fibers[i]);
    fibers[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = STACK};
    fibers[i].uc_link = &scheduler;
    makecontext(&fibers[i], work, 0);
  }
  while (memchr(done, 0, ITEMS))
    for (int i = 0; i < ITEMS; i++)
      if (item = backwards ? ITEMS - 1 - i : i, !done[item]) swapcontext(&scheduler, &fibers[item]);

  uint64_t hash = 0;
  for (int i = 0; i < WORDS; i++) hash = hash * 1000003 + out[i];
  while (end < sizeof model_lds && model_lds[end] == UNTOUCHED) end++;
  const char *fault = end < sizeof model_lds ? " wrote outside its frame" : "";
  printf("%s n=%u backwards=%d: %lx%s\n", launch->name, n, backwards, hash, fault);
}

int main(void) {
  for (uint32_t i = 0, state = 1; i < WORDS; i++) {
    state = state * 1664525 + 1013904223;
    in[i] = state ^ state >> 15;
  }
  for (launch = launches; launch < launches + sizeof launches / sizeof *launches; launch++)
    for (int run = 0, status; run < 4; run++) {
      n = (uint32_t[]){0, 3, 5, 8}[run];
      // A process for each run, so that LDS always starts as zeros.
      if (fork() == 0) run_group(run % 2), exit(0);
      if (wait(&status) < 0 || status != 0) return 1;
    }
}

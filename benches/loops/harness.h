/* Runs one kernel, then prints a checksum on stdout and the kernel's seconds on stderr.
   With the argument `tiny` it runs the kernel a million times at sizes 2 to 5 instead. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KERNEL __attribute__((noinline)) void kernel

enum { MOST_ARRAYS = 8, ARENA_BYTES = 1 << 27, TINY_PROBLEMS = 64, TINY_ROUNDS = 4001 };

/* Either creates the arrays of a problem of size n, or calls the kernel on them. */
typedef void step(int n, void *arrays[]);

/* Every array lies in the arena, so that all can be restored and summed at once. */
static unsigned char *arena;
static size_t used;
static uint64_t checksum = 1;

static inline void *zeros(size_t bytes) {
  void *start = arena + used;
  used += (bytes + 15) / 16 * 16;
  if (used > ARENA_BYTES) abort();
  return memset(start, 0, bytes);
}

/* A value in [0, 1). */
static inline double noise(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1;
  return (state >> 11) * 0x1p-53;
}

static inline double *doubles(int count) {
  double *values = zeros(sizeof(double) * count);
  for (int i = 0; i < count; i++) values[i] = noise() - 0.5;
  return values;
}

static inline float *floats(int count) {
  float *values = zeros(sizeof(float) * count);
  for (int i = 0; i < count; i++) values[i] = noise() - 0.5;
  return values;
}

/* An n by n matrix that is symmetric and diagonally dominant, so it needs no pivoting. */
static inline double *definite(int n) {
  double *a = zeros(sizeof(double) * n * n);
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) a[i * n + j] = a[j * n + i] = (noise() - 0.5) / n;
    a[i * n + i] = 1 + noise();
  }
  return a;
}

/* Other extents, for problems that are not square. At tiny sizes they equal n. */
static inline int more(int n) { return n + n / 7; }
static inline int fewer(int n) { return n - n / 9; }
static inline int at_most(int limit, int n) { return n < limit ? n : limit; }

static int opaque(int value) {
  volatile int hidden = value;
  return hidden;
}

static void sum_and_release(void) {
  for (size_t i = 0; i < used; i++) checksum = (checksum ^ arena[i]) * 0x100000001b3u;
  used = 0;
}

static double time_once(int n, step *create, step *call) {
  void *arrays[MOST_ARRAYS];
  create(n, arrays);
  clock_t start = clock();
  call(n, arrays);
  return (double)(clock() - start) / CLOCKS_PER_SEC;
}

static int ascending(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

/* Inputs are restored between rounds, off the clock, or kernels that work in place would diverge.
   A round is too short for the CPU clock; taking the median leaves out those that were preempted. */
static double time_repeatedly(int n, step *create, step *call) {
  static void *problems[TINY_PROBLEMS][MOST_ARRAYS];
  static double seconds[TINY_ROUNDS];
  for (int p = 0; p < TINY_PROBLEMS; p++) create(n, problems[p]);
  void *inputs = memcpy(malloc(used), arena, used);
  for (int round = 0; round < TINY_ROUNDS; round++) {
    struct timespec start, end;
    memcpy(arena, inputs, used);
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int p = 0; p < TINY_PROBLEMS; p++) call(n, problems[p]);
    clock_gettime(CLOCK_MONOTONIC, &end);
    seconds[round] = (end.tv_sec - start.tv_sec) + (end.tv_nsec - start.tv_nsec) * 1e-9;
  }
  free(inputs);
  qsort(seconds, TINY_ROUNDS, sizeof *seconds, ascending);
  return seconds[TINY_ROUNDS / 2] * TINY_ROUNDS;
}

static int measure(int argc, char **argv, int size, step *create, step *call) {
  int tiny = argc > 1 && strcmp(argv[1], "tiny") == 0;
  double seconds = 0;
  arena = malloc(ARENA_BYTES);
  for (int n = tiny ? 2 : size; n <= (tiny ? 5 : size); n++) {
    seconds += (tiny ? time_repeatedly : time_once)(opaque(n), create, call);
    sum_and_release();
  }
  printf("%016llx\n", (unsigned long long)checksum);
  fprintf(stderr, "%.6f\n", seconds);
  return 0;
}

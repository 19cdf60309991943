/* Usage: driver OLD.so NEW.so < kernels.txt

   Calls both versions of each kernel on many sizes and layouts, and fails at the first difference. Prints the name of
   each kernel whose new loops passed their run-time test. */
#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "layout.h"

enum { SECONDS_BEFORE_A_HANG = 300 };

static const int SIZES[][3] = {
    {0, 0, 0},  {1, 1, 1},   {2, 2, 2},   {3, 3, 3},  {4, 4, 4},   {5, 5, 5}, {9, 9, 9}, {37, 37, 37}, {0, 5, 4},
    {5, 0, 3},  {4, 9, 0},   {1, 9, 5},   {9, 1, 4},  {5, 4, 1},   {3, 4, 5}, {9, 5, 3}, {4, 3, 9},    {37, 9, 5},
    {5, 37, 4}, {9, 3, 37},  {16, 17, 8}, {33, 18, 7}, {-2, 5, 3}, {4, -1, -3}, {1, 2, 5}, {2, 1, 3},
};

/* The test adds a store to this at the start of the new loops, once eqopt has made them. */
volatile char new_code_ran;

static struct call call;
static const char *crash = "the driver crashed or hung\n";
static jmp_buf ended;
/* Of the scalars that the running call has kept. */
static uint64_t hash;

void fail(const char *format, ...) {
  va_list values;
  va_start(values, format);
  fprintf(stderr, "%s\n", call.description);
  vfprintf(stderr, format, values);
  fputc('\n', stderr);
  _exit(1);
}

static void report_crash(int signal) {
  const char *parts[] = {call.description, "\n", crash};
  for (int part = 0; part < 3; part++) write(STDERR_FILENO, parts[part], strlen(parts[part]));
  _exit(128 + signal);
}

void keep_integer(unsigned long long value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15u;
  hash ^= hash >> 32;
}

/* All NaNs count as one, since a compiler may choose their sign and payload. */
void keep_real(double value) {
  uint64_t bits = 1;
  if (value == value) memcpy(&bits, &value, sizeof bits);
  keep_integer(bits);
}

void out_of_range(unsigned long index) {
  keep_integer(~index);
  longjmp(ended, 1);
}

/* Returns a hash of the scalars that the call left. */
static uint64_t run(entry *kernel, enum version version) {
  static struct shape shape;
  static int unrelated;
  shape = call.shape, unrelated = 9, hash = 0;
  crash = version == OLD ? "the old code crashed or hung\n" : "the new code crashed or hung\n";
  start_run(version);
  if (setjmp(ended) == 0)
    kernel(shape.n, shape.m, shape.q, shape.p, call.height, shape.bases[0], shape.bases[1], shape.bases[2],
           shape.bases[3], &shape, call.limit_is_m ? &shape.m : &unrelated);
  keep_integer(shape.m);
  keep_integer(unrelated);
  return hash;
}

static int takes(const struct kernel *kernel, const int sizes[3], enum layout layout) {
  for (int i = 0; i < 3; i++)
    if (sizes[i] > kernel->largest_size || (sizes[i] < 0 && !kernel->takes_negatives)) return 0;
  /* The largest size takes longer than all the others together. */
  return sizes[0] * sizes[1] * sizes[2] < 10000 || layout == EXACT || layout == ROOMY || layout == OVERLAPPING;
}

/* Returns whether the new loops ran on sizes at which their order matters. */
static int compare(const struct kernel *kernel, entry *old, entry *new) {
  int ran = 0;
  start_kernel(kernel);
  for (size_t size = 0; size < sizeof SIZES / sizeof *SIZES; size++)
    for (int layout = 0; layout < LAYOUTS; layout++) {
      const int *sizes = SIZES[size];
      if (!takes(kernel, sizes, layout)) continue;
      lay_out(&call, kernel, sizes, layout);
      if (layout == BARE) {
        run(old, OLD);
        strip(&call, kernel);
      }
      uint64_t expected = run(old, OLD);
      new_code_ran = 0;
      if (run(new, NEW) != expected) fail("the scalars differ");
      compare_runs();
      ran |= new_code_ran && sizes[0] > 1 && sizes[1] > 1 && sizes[2] > 1;
    }
  check_rest_of_arena();
  return ran;
}

static int read_kernel(struct kernel *kernel) {
  static const char *const NAMES[STORAGES] = {"flat", "records", "field", "table", "cube", "spans", "slices"};
  int fields = scanf("%31s real=%d ties=%d largest=%d negatives=%d null=%d empty=%d", kernel->name, &kernel->is_real,
                     &kernel->has_ties, &kernel->largest_size, &kernel->takes_negatives, &kernel->takes_null,
                     &kernel->takes_empty_batches);
  if (fields == EOF) return 0;
  for (struct array *array = kernel->arrays; array < kernel->arrays + ARRAYS; array++) {
    char name[16] = "";
    fields += scanf(" (%15s bytes=%d overlaps=%d)", name, &array->element_bytes, &array->may_overlap);
    for (array->storage = 0; array->storage < STORAGES && strcmp(name, NAMES[array->storage]);) array->storage++;
    if (array->storage == STORAGES) fail("%s has an array of the unknown kind '%s'", kernel->name, name);
  }
  if (fields != 7 + 3 * ARRAYS) fail("cannot read the line of %s", kernel->name);
  return 1;
}

static entry *find(const char *library, const char *name) {
  void *handle = dlopen(library, RTLD_NOW), *function = handle ? dlsym(handle, name) : NULL;
  if (!function) fail("%s", dlerror());
  return (entry *)function;
}

int main(int count, char **arguments) {
  if (count != 3) fail("usage: driver OLD.so NEW.so < kernels.txt");
  const int fatal[] = {SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
  for (size_t each = 0; each < sizeof fatal / sizeof *fatal; each++) signal(fatal[each], report_crash);
  alarm(SECONDS_BEFORE_A_HANG);
  for (struct kernel kernel; read_kernel(&kernel);)
    if (compare(&kernel, find(arguments[1], kernel.name), find(arguments[2], kernel.name))) puts(kernel.name);
}

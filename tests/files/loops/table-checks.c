// A nest that a bounds check may end need not reach the last row of its table. A check of another array does not say
// that the table has that row, so the run-time test may not read it.
// RUN: %S/Inputs/each-way %P %s | FileCheck %s
// RUN: jq -r '.rounds[].notes[] | .function + ": " + .message' report.json | FileCheck %s --check-prefix=NOTE
// CHECK-COUNT-2: out of range
// NOTE-DAG: null_tested: loop left alone: a table of rows
// NOTE-DAG: shifted: loop rescheduled
// NOTE-DAG: unchecked: loop left alone: a table of rows
// NOTE-DAG: checked_twice: loop left alone: a table of rows
// NOTE-DAG: {{^}}checked: loop rescheduled
#include <setjmp.h>
#include <stdio.h>
#include <sys/mman.h>

struct row { const float *cells; unsigned long length; };

static jmp_buf caught;

__attribute__((noreturn, noinline)) static void out_of_range(void) {
  puts("out of range");
  longjmp(caught, 1);
}

#define AT(row, index) ((index) < (row).length ? (void)0 : out_of_range(), (row).cells)[index]
#define PRODUCT(check)                                    \
  for (unsigned long j = 0; j < n; j++)                   \
    for (unsigned long k = 0; k < n; k++) {               \
      float weight = AT(weights, k);                      \
      check;                                              \
      to[j] += weight * AT(rows[k], j);                   \
    }

__attribute__((noinline)) void unchecked(unsigned long n, float *restrict to, struct row weights, struct row *rows) {
  PRODUCT()
}

void checked(unsigned long n, float *restrict to, struct row weights, struct row *rows, struct row *end) {
  PRODUCT(if (k >= (unsigned long)(end - rows)) out_of_range())
}

void checked_twice(unsigned long n, float *restrict to, struct row weights, struct row *rows, unsigned long used) {
  PRODUCT(if (k >= used) out_of_range())
}

void null_tested(unsigned long n, float *restrict to, struct row weights, struct row *rows, unsigned long used) {
  PRODUCT(if (k >= (rows ? used : 0)) out_of_range())
}

// The loop ends with the table, and its index does not.
__attribute__((noinline)) void shifted(unsigned long n, float *restrict to, long first, struct row *rows, struct row *end) {
  long count = end - rows;
  for (unsigned long j = 0; j < n; j++)
    for (long k = 0; k < count; k++) to[j] += AT(rows[k + first], j);
}

int main(int argc, char **argv) {
  static float cells[100], sums[100];
  enum { PAGE = 1 << 16 };
  char *pages = mmap(0, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + PAGE, PAGE, PROT_NONE);
  struct row *only = (struct row *)(pages + PAGE) - 1;
  *only = (struct row){cells, 0};
  if (!setjmp(caught)) unchecked(99 + argc, sums, (struct row){cells, 100}, only);
  if (!setjmp(caught)) shifted(99 + argc, sums, 98 + argc, only - 99, only + 1);
}

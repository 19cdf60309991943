// Without memory for its buffer a nest runs its original code, and leaves errno alone. It tries again the next time.
// RUN: %S/Inputs/each-way %P %s | FileCheck %s
// RUN: grep -q 'call .*@eqopt.borrow' out.ll && llvm-nm plugin | grep eqopt.borrow

// CHECK: mapped 0 errno 0 same 1

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "Inputs/product.h"

static double starved[N * N], fed[N * N];

int main(void) {
  fill();
  struct rlimit usual;
  getrlimit(RLIMIT_AS, &usual);
  setrlimit(RLIMIT_AS, &(struct rlimit){0, usual.rlim_max});
  int mapped = mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
  errno = 0;
  product(size, left, right, starved);
  int error = errno;
  setrlimit(RLIMIT_AS, &usual);
  product(size, left, right, fed);
  printf("mapped %d errno %d same %d sum %ld\n", mapped, error, checksum(starved) == checksum(fed), checksum(fed));
}

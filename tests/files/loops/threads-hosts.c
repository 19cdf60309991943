// A nest with threads is right wherever it is called: in a user's own region, where it starts no team, on several
// small stacks at once, and without memory. It also passes on the errno that one of its threads sets.
// RUN: export EQOPT_FLAGS=--parallel; clang -O2 %s -o program -fopenmp -Wl,-rpath,"$(llvm-config --libdir)" -lm \
// RUN:   -fpass-plugin=%P -Rpass=eqopt 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: OMP_WAIT_POLICY=passive OMP_NUM_THREADS=3 OMP_MAX_ACTIVE_LEVELS=2 ./program | FileCheck %s

// REMARK-DAG: product.h:{{.*}} among threads
// CHECK: threads after the region 2
// CHECK-NEXT: threads after a call 3
// CHECK-NEXT: same 6
// CHECK-NEXT: domain error 1

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>

#include "Inputs/product.h"

static double results[7][N * N];

// REMARK-DAG: threads-hosts.c:[[#@LINE + 2]]:{{.*}} among threads
__attribute__((noinline)) void roots(int n, double *restrict to, const double *from) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) to[i * n + j] = sqrt(from[i * n + j]);
}

static int threads(void) {
  int count = 0;
  DIR *tasks = opendir("/proc/self/task");
  for (struct dirent *task; (task = readdir(tasks));) count += task->d_name[0] != '.';
  closedir(tasks);
  return count;
}

static void *work(void *result) {
  product(size, left, right, result);
  return 0;
}

int main(void) {
  fill();
#pragma omp parallel num_threads(2)
  work(results[omp_get_thread_num()]);
  printf("threads after the region %d\n", threads());

  roots(size, results[2], left);
  printf("threads after a call %d\n", threads());
  struct rlimit usual;
  getrlimit(RLIMIT_AS, &usual);
  setrlimit(RLIMIT_AS, &(struct rlimit){0, usual.rlim_max});
  work(results[2]);
  setrlimit(RLIMIT_AS, &usual);

  pthread_t callers[3];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 * 1024);
  for (int i = 0; i < 3; i++) pthread_create(&callers[i], &attributes, work, results[3 + i]);
  for (int i = 0; i < 3; i++) pthread_join(callers[i], 0);
  work(results[6]);

  int same = 0;
  for (int i = 0; i < 6; i++) same += checksum(results[i]) == checksum(results[6]);
  printf("same %d\n", same);

  int is_always_set = 1;
  for (int row = 0; row < N; row += 7) {
    fill(), left[row * N] = -1, errno = 0;
    roots(size, results[0], left);
    is_always_set &= errno == EDOM;
  }
  printf("domain error %d\n", is_always_set);
}

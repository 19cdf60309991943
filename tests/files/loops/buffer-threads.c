// A buffer takes no stack to speak of, and is shared with no other thread and no signal handler.
// RUN: %S/Inputs/each-way %P %s -pthread | FileCheck %s
// RUN: grep -q 'call .*@eqopt.borrow' out.ll && llvm-nm plugin | grep eqopt.borrow

// CHECK: same 6 interrupted 1

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#include "Inputs/product.h"

enum { THREADS = 4 };
static double results[THREADS + 3][N * N];
static volatile sig_atomic_t interrupted;

static void *work(void *result) {
  for (int round = 0; round < 3; round++)
    product(size, left, right, result);
  return 0;
}

static void interrupt(int number) {
  product(size, right, left, results[THREADS + 1]);
  interrupted = 1;
}

int main(void) {
  fill();
  pthread_t threads[THREADS];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  // Some systems allow no less than 128 KiB.
  if (pthread_attr_setstacksize(&attributes, 16 * 1024))
    pthread_attr_setstacksize(&attributes, 128 * 1024);
  for (int i = 0; i < THREADS; i++)
    if (pthread_create(&threads[i], &attributes, work, results[i]))
      return 1;
  for (int i = 0; i < THREADS; i++)
    pthread_join(threads[i], 0);

  signal(SIGVTALRM, interrupt);
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 1000}, 0);
  while (!interrupted)
    product(size, left, right, results[THREADS]);
  product(size, right, left, results[THREADS + 2]);

  int same = checksum(results[THREADS + 1]) == checksum(results[THREADS + 2]);
  for (int i = 0; i <= THREADS; i++)
    same += checksum(results[i]) == checksum(results[0]);
  printf("same %d interrupted %d sum %ld\n", same, interrupted, checksum(results[0]));
}

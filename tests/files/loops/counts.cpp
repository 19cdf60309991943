// `--count-nests`: the counts are exact under threads, and the modules of a program share those of an inline function.
// RUN: for debug in -g0 -gline-tables-only; do for module in 1 2; do cp %s m$module.cpp && \
// RUN:   clang++ -O1 $debug -c -DMODULE=$module -fpass-plugin=%P -mllvm -eqopt-rules=loops -mllvm -eqopt-count-nests \
// RUN:   m$module.cpp || exit; done; clang++ m1.o m2.o -o program && ./program 2> counts$debug.txt || exit; done
// RUN: sort counts-g0.txt | FileCheck %s --implicit-check-not=eqopt
// RUN: grep -x 'eqopt: common.h:3: _Z3addlPfS_:1: new code ran 4000 of 12000 times; .*' counts-gline-tables-only.txt
// CHECK: eqopt: _Z3addlPfS_:1: new code ran 4000 of 12000 times; 6000 too small, 2000 failed a test
// CHECK: eqopt: m1.cpp: _ZL5clearlPf:1: new code ran 1 of 1 times; 0 too small, 0 failed a test
// CHECK: eqopt: m2.cpp: _ZL5clearlPf:1: new code ran 0 of 1 times; 1 too small, 0 failed a test

// The label is data, whatever the file is called.
// RUN: cp %s 'KEY %%s"\0A.cpp' && clang++ -O1 -DMODULE=2 -fpass-plugin=%P -mllvm -eqopt-count-nests 'KEY %%s"\0A.cpp' m1.o -o odd
// RUN: ./odd 2>&1 | grep -F 'eqopt: KEY %%s"\0A.cpp: _ZL5clearlPf:1: new code ran 0 of 1'
#include <pthread.h>

static void clear(long n, float *a) {
  for (long j = 0; j < n; j++)
    for (long i = 0; i < n; i++) a[i * n + j] = 0;
}

// As if from a header.
#line 2 "common.h"
inline void add(long n, float *to, float *from) {
  for (long j = 0; j < n; j++)
    for (long i = 0; i < n; i++) to[i * n + j] += from[i * n + j];
}

void *work(void *);
void start(float *);

#if MODULE == 1
void start(float *a) { clear(64, a); }

void *work(void *) {
  float to[64 * 64] = {}, from[64 * 64] = {};
  for (int round = 0; round < 1000; round++) add(64, to, from), add(2, to, from);
  return nullptr;
}
#else
int main() {
  static float a[64 * 64];
  start(a), clear(2, a);
  pthread_t threads[4];
  for (pthread_t &thread : threads) pthread_create(&thread, nullptr, work, nullptr);
  for (int round = 0; round < 2000; round++) add(64, a, a), add(2, a, a);
  for (pthread_t thread : threads) pthread_join(thread, nullptr);
}
#endif

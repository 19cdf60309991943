// Each call that the source makes is reported to the profiler, and no other.
// RUN: %S/Inputs/each-way %P %s -finstrument-functions | grep -x 4098
//
// An accessor that is not instrumented is still inlined, and the new function reports no call.
// RUN: sed 's/^static int triple/__attribute__((no_instrument_function)) &/' %s > quiet.c
// RUN: %S/Inputs/each-way %P quiet.c -finstrument-functions | grep -x 2
// RUN: grep -q 'define.*@add.nest' out.ll && grep -q rescheduled remarks.txt
//
// The counters of a profile stay with their functions.
// RUN: %S/Inputs/each-way %P %s -fprofile-instr-generate
// RUN: for way in plain command plugin; do LLVM_PROFILE_FILE=$way.profraw ./$way && \
// RUN:   llvm-profdata show --all-functions --counts $way.profraw > $way.counts; done
// RUN: grep -q 'Function count: 4096' plain.counts && cmp plain.counts command.counts && cmp plain.counts plugin.counts

#include <stdio.h>
enum { N = 64 };
static long entries;
static int total[N * N], term[N * N];
static int triple(int x) { return 3 * x; }
__attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *function, void *site) { entries++; }
__attribute__((no_instrument_function)) void __cyg_profile_func_exit(void *function, void *site) {}
__attribute__((noinline)) void add(long n, int *total, const int *term) {
  for (long column = 0; column < n; column++)
    for (long row = 0; row < n; row++)
      total[row * n + column] += triple(term[row * n + column]);
}
int main(void) { add(N, total, term); printf("%ld\n", entries); }

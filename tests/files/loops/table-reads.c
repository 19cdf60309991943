// What a nest reads from a table, where the table changes or the entry's place is itself loaded.
// RUN: %S/Inputs/each-way %P %s -I%S/Inputs
// Without LLVM to tidy the test, a load from a wrong address shows.
// RUN: clang -O0 out.ll -o untidied && ./untidied | diff plain.txt -
// RUN: jq -r '.rounds[].notes[] | .function + ": " + .message' report.json | FileCheck %s
#include "cells.h"

struct row { long length; float *cells; };
struct window { int first; };

// Two loads of one entry differ.
KERNEL void moved(int n, char **cursors, float *restrict to, const float *restrict from) {
  for (int i = 0; i < n; i++) {
    char *before = cursors[i];
    for (int j = 0; j < n; j++) cursors[j] += 1;
    long step = cursors[i] - before;
    for (int j = 0; j < n; j++) to[j * n + i] += from[j * 2 * n + i + step];
  }
}

KERNEL void compared(int n, char **cursors, float *restrict to) {
  for (int i = 0; i < n; i++) {
    char *before = cursors[i];
    for (int j = 0; j < n; j++) cursors[j] -= 1;
    if (cursors[i] < before) continue;
    for (int j = 0; j < n; j++) to[j * n + i] += 1;
  }
}

// The loop over rows is counted by `i` at first, and by `k` once that is known.
// CHECK-DAG: recounted: loop rescheduled
KERNEL void recounted(int n, int skipped, struct row *rows, float *restrict to, float *restrict from) {
  for (int round = 0; round < 3; round++) {
    long k = 0;
    for (int a = 0; a < skipped; a++)
      for (int b = 0; b < 4; b++) from[k++] += 1;
    for (long i = 0; i < n; i++, k++)
      for (long j = 0; j < rows[i].length; j++) to[j * SIDE + i] += from[k];
  }
}

// CHECK-DAG: windowed: loop rescheduled
KERNEL void windowed(int n, struct row *rows, struct window *window, float *restrict to) {
  for (int i = 0; i < n; i++)
    for (long j = 0; j < rows[window->first + i].length; j++) to[j * SIDE + i] += 1;
}

int main(int argc, char **argv) {
  static char text[4 * SIDE], *cursors[SIDE];
  static struct row rows[4 * SIDE];
  int n = SIDE - 1 + argc;
  for (int i = 0; i < SIDE; i++) cursors[i] = text;
  for (int i = 0; i < 4 * SIDE; i++) rows[i].length = i < SIDE ? 20 : 30;
  report(), moved(n, cursors, out, in);
  report(), compared(n, cursors, out);
  report(), recounted(n, n / 2, rows, out, in);
  report(), windowed(n, rows, &(struct window){n}, out);
  report();
}

// Each idiom is recognised, and its new code runs unless an assumption fails.
// RUN: %S/Inputs/counted %P clang %s -I%S/Inputs | FileCheck %s
#include "cells.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define BY_COLUMNS for (int x = 0; x < n; x++) for (int y = 0; y < n; y++)

// CHECK-DAG: extents:1: new code ran 1 of 1 times
KERNEL void extents(int n, int h, int w, int d, float *restrict to, const float *restrict from) {
  for (int k = 0; k < d; k++)
    for (int x = 0; x < w; x++)
      for (int y = 0; y < h; y++)
        for (int z = 0; z < n; z++) to[((z * h + y) * w + x) * d + k] += from[((z * h + y) * w + x) * d + k];
}

// CHECK-DAG: walking:1: new code ran 1 of 1 times
KERNEL void walking(int n, float *to, const float *from) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      const float *cell = from + j;
      float sum = 0;
      for (int left = n; left > 0; left--, cell += n) sum += *cell * i;
      *to++ = sum;
    }
}

// CHECK-DAG: banded:1: new code ran 1 of 1 times
KERNEL void banded(int n, int band, float *to, const float *from) {
  for (int x = 0; x < n; x++)
    for (int y = MAX(0, x - band); y < n && y <= x + band; y++) to[y * n + x] += from[y * n + x];
}

// CHECK-DAG: padded:1: new code ran 1 of 1 times
KERNEL void padded(int n, float *to, const float *from) {
  BY_COLUMNS {
    if (x == 0) continue;
    to[y * n + x] += from[y * n + x - 1];
  }
}

// A border that is wider than the image leaves no interior.
// CHECK-DAG: clamped:1: new code ran 1 of 2 times
KERNEL void clamped(int n, int reach, float *to, const float *from) {
  BY_COLUMNS to[y * n + x] = from[y * n + MAX(x - reach, 0)] - from[MIN(y + 1, n - 1) * n + x];
}

// CHECK-DAG: wrapped:1: new code ran 1 of 1 times
KERNEL void wrapped(int n, float *to, const float *from) {
  BY_COLUMNS to[y * n + x] = from[y * n + (x + 1) % n] - from[(y + n - 1) % n * n + x];
}

// CHECK-DAG: versioned:1: new code ran 2 of 2 times
KERNEL void versioned(int n, int adds, float *to, const float *from) {
  for (int x = 0; x < n; x++)
    if (adds)
      for (int y = 0; y < n; y++) to[y * n + x] += from[y * n + x];
    else
      for (int y = 0; y < n; y++) to[y * n + x] *= 3;
}

// CHECK-DAG: guarded:1: new code ran 1 of 1 times
KERNEL void guarded(int n, float *to, const float *from) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      if (from[i * n + k] > 0)
        for (int j = 0; j < n; j++) to[j * n + i] += from[i * n + k] * from[j * n + k];
}

// CHECK-DAG: counting:1: new code ran 1 of 1 times
KERNEL int counting(int n, const int *cells) {
  int count = 0, best = 0;
  BY_COLUMNS {
    if (cells[y * n + x] > 3) count++;
    if (cells[y * n + x] > best) best = cells[y * n + x];
  }
  return count * 1000 + best;
}

// The place of the first maximum depends on the order.
// CHECK-DAG: [[#@LINE + 3]]:3: remark: loop left alone: no order that keeps its dependences
KERNEL int first_best(int n, const int *cells) {
  int place = 0, best = 0;
  BY_COLUMNS if (cells[y * n + x] > best) best = cells[y * n + x], place = y;
  return place;
}

// CHECK-DAG: local:1: new code ran 1 of 1 times
KERNEL void local(int n, float *to, const float *from) {
  BY_COLUMNS {
    float pair[2];
    for (int at = 0; at < 2; at++) pair[at] = from[(at * n + y) * n + x];
    to[y * n + x] = pair[0] - pair[1];
  }
}

// CHECK-DAG: looked_up:1: new code ran 1 of 1 times
KERNEL void looked_up(int n, float *to, const int *cells, const float *restrict table) {
  BY_COLUMNS to[y * n + x] += table[cells[y * n + x]];
}

// CHECK-DAG: [[#@LINE + 2]]:3: remark: loop left alone: an address is not an affine function of the counters, and may lie
KERNEL void looked_up_anywhere(int n, float *to, const int *cells, const float *table) {
  BY_COLUMNS to[y * n + x] += table[cells[y * n + x]];
}

// CHECK-DAG: [[#@LINE + 2]]:3: remark: loop left alone: the branches around an inner loop do not nest
KERNEL void tangled(int n, float *to, const float *from) {
  for (int x = 0; x < n; x++) {
    if (from[x] > 1) goto halve;
    if (from[x] > 0) {
      for (int y = 0; y < n; y++) to[y * n + x] += 1;
    halve:
      for (int y = 0; y < n; y++) to[y * n + x] /= 2;
    }
  }
}

int main(int argc, char **argv) {
  static int cells[CELLS];
  int n = SIDE - 1 + argc;
  for (int at = 0; at < CELLS; at++) cells[at] = at * 37 % 101;
  report(), extents(n / 5, n / 5, n / 5, n / 4, out, in);
  report(), walking(n, out, in);
  report(), banded(n, n / 2, out, in);
  report(), padded(n, out, in);
  report(), clamped(n, argc, out, in);
  report(), clamped(n, 2 * n, out, in);
  report(), wrapped(n, out, in);
  report(), versioned(n, argc, out, in);
  report(), versioned(n, argc - 1, out, 0);
  report(), guarded(n, out, in);
  report(), printf("%d %d\n", counting(n, cells), first_best(n, cells));
  report(), local(n, out, in);
  report(), looked_up(n, out, cells, in);
  report(), looked_up_anywhere(n, out, cells, out);
  report(), tangled(n, out, in);
  report();
}

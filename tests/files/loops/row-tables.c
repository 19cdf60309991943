// Rows behind pointers are reordered only while no written row overlaps another row or a table.
// RUN: %S/Inputs/counted %P clang %s -I%S/Inputs | FileCheck %s
// RUN: %S/Inputs/counted %P clang %s -I%S/Inputs -fno-strict-aliasing | FileCheck %s
#include "cells.h"

#define ADD(name) \
  KERNEL void name(int n, float **to, float **from) { \
    for (int j = 0; j < n; j++) \
      for (int i = 0; i < n; i++) to[i][j] = to[i][j] / 2 + from[i][j]; \
  }

// CHECK-DAG: apart:1: new code ran 5 of 5 times
ADD(apart)
// CHECK-DAG: overlapping:1: new code ran 0 of 5 times; 0 too small, 5 failed
ADD(overlapping)

// Entries that the nest does not read may be anything.
// CHECK-DAG: [[#@LINE + 2]]:3: remark: loop left alone: a table of rows may change, or is read only under a condition
KERNEL void sparse(int n, float **to, const char *has_row) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      if (has_row[i]) to[i][j] += 1;
}

static float *to[SIDE], *from[SIDE];

// Row `i` of each table starts `gap` cells after row `i - turn`, in a ring.
static void lay_out(int turn, int gap, float *source) {
  report();
  for (int i = 0; i < SIDE; i++) to[i] = out + i * turn % SIDE * gap, from[i] = source + i * turn % SIDE * gap;
}

int main(int argc, char **argv) {
  int n = SIDE - 1 + argc;
  lay_out(1, SIDE, in), apart(n, to, from);
  lay_out(SIDE - 1, SIDE, in), apart(n, to, from);
  lay_out(7, SIDE, in), apart(n, to, from);
  // The rows of the two tables alternate, and touch.
  lay_out(7, 2 * SIDE, out + SIDE), apart(n, to, from);
  // Rows that are only read may repeat.
  lay_out(1, SIDE, in), from[5] = from[9], apart(n, to, from);

  lay_out(1, SIDE - 1, in), overlapping(n, to, from);
  lay_out(7, SIDE, in), to[3] = to[30], overlapping(n, to, from);
  lay_out(7, 2 * SIDE, out + SIDE - 1), overlapping(n, to, from);
  lay_out(7, 2 * SIDE, out + SIDE + 1), overlapping(n, to, from);
  lay_out(1, SIDE, in), from[SIDE - 1] = to[0] + SIDE - 1, overlapping(n, to, from);

  char has_row[SIDE] = {1, 0, 1};
  sparse(n, (float *[]){out, 0, out + SIDE}, has_row);
  report();
}

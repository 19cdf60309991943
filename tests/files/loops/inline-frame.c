// A helper with a large buffer stays out of a recursive function, each level of which would hold the buffer.
// RUN: ulimit -s 8192 && %S/Inputs/each-way %P %s | grep -x 201
// RUN: grep -q 'call void @report' out.ll

#include <stdio.h>

int grid[64][64];
volatile int unwound;

void report(int i, int j) {
  char line[65536];
  snprintf(line, sizeof line, "negative cell at %d, %d", i, j);
  puts(line);
}

void walk(int depth, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (grid[i][j] < 0)
        report(i, j);
  for (int j = 0; j < n; j++) // gets rescheduled, so the plugin keeps its copy too
    for (int i = 0; i < n; i++)
      grid[i][j] += 1;
  if (depth)
    walk(depth - 1, n);
  unwound++;
}

int main(int argc, char **argv) {
  walk(200, 7 + argc);
  printf("%d\n", unwound);
}

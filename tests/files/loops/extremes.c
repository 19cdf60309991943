// A minimum or maximum is no bound if it hides a counter that the exit test must be solved for, or that has ended.
// RUN: %S/Inputs/each-way %P %s -S
// RUN: jq -r '.rounds[].notes[] | .function + ": " + .message' report.json | FileCheck %s
#define MIN(a, b) ((a) < (b) ? (a) : (b))
int cells[200][200], sums[1000];

// CHECK-DAG: tested_last: loop left alone: its exit test is not an affine
void tested_last(int n, int m, int q) {
  for (int i = 0; i < n; i++) {
    int j = 0;
    do cells[j++][i]++;
    while (j < MIN(m, q - j));
  }
}

// CHECK-DAG: unequal: loop left alone: its exit test is not an affine
void unequal(int n, int m, int q) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j != MIN(m, q - j); j++) cells[j][i]++;
}

// CHECK-DAG: ended: loop left alone: its exit test is not an affine
void ended(unsigned n, unsigned m) {
  for (unsigned i = 0; i < n; i++) {
    unsigned j;
    for (j = 0; j < m; j++) cells[j][i]++;
    unsigned first = j > i ? j : i;
    for (unsigned k = first; k < first + 80; k += 2) sums[k] += cells[i][i];
  }
}

// CHECK-DAG: tested_first: loop rescheduled
void tested_first(int n, int m, int q) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < MIN(m, q - j); j++) cells[j][i]++;
}

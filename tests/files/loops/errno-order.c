// The last math call to fail, in the source's order, decides errno.
// RUN: %S/Inputs/each-way %P %s | grep -x ERANGE
// RUN: grep -q 'decides .errno' report.json && grep -q 'decides .errno' remarks.txt
// RUN: sed 's/= log(\(.*\));/= sqrt(\1) * exp(1000 - 1000 * \1 * \1);/' %s > both.c
// RUN: %S/Inputs/each-way %P both.c | grep -x ERANGE
//
// The order is free if all failures give one value, or none.
// RUN: sed 's/= log(/= sqrt(/' %s > roots.c
// RUN: %S/Inputs/each-way %P roots.c | grep -x EDOM
// RUN: grep -q 'define.*@logs.nest' out.ll && llvm-nm plugin | grep -F logs.nest
// RUN: %S/Inputs/each-way %P %s -fno-math-errno -S
// RUN: grep -q logs.nest command && grep -q logs.nest plugin

#include <errno.h>
#include <math.h>
#include <stdio.h>
enum { N = 1024 };
static double in[N][N], out[N][N];
__attribute__((noinline)) void logs(int n, const double *x, double *y) {
  for (int column = 0; column < n; column++)
    for (int row = 0; row < n; row++)
      y[row * n + column] = log(x[row * n + column]);
}
int main(void) {
  for (int i = 0; i < N; i++) for (int j = 0; j < N; j++) in[i][j] = 1;
  in[5][0] = -1; /* EDOM, first in the source's order */
  in[0][5] = 0;  /* ERANGE, last */
  errno = 0;
  logs(N, *in, *out);
  puts(errno == ERANGE ? "ERANGE" : errno == EDOM ? "EDOM" : "none");
}

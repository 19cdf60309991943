// A function that `llvm.compiler.used` names is rescheduled like any other.
// RUN: %S/Inputs/each-way %P %s -Werror -c
// RUN: grep -q rescheduled report.json && grep -q rescheduled remarks.txt

__attribute__((used)) void bump(long n, int *a) {
  for (long j = 0; j < n; j++)
    for (long i = 0; i < n; i++)
      a[i * n + j] += 1;
}

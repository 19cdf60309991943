// To test for an overlap with a `static` variable costs LLVM what it knows of it everywhere, so that takes more gain.
// RUN: printf '[loops]\nleast-gain = 0.7\n' > demanding.toml
// RUN: remarks() { clang -O3 -fpass-plugin=%P -Rpass=eqopt -Rpass-missed=eqopt -c %s -o %t.o "$@" 2>&1; } && \
// RUN:   remarks -DSCOPE=static | grep 'loop rescheduled' && \
// RUN:   remarks -DSCOPE= -mllvm=-eqopt-cost=demanding.toml | grep 'loop rescheduled' && \
// RUN:   remarks -DSCOPE=static -mllvm=-eqopt-cost=demanding.toml | not grep 'loop rescheduled'
SCOPE double factor;

void set(double value) {
  factor = value;
}

void accumulate(long n, double *to, double *from) {
  for (long j = 0; j < n; j++)
    for (long i = 0; i < n; i++) to[i * n + j] += factor * from[i * n + j];
}

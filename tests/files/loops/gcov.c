// gcov counts each line as often as it does without eqopt.
// RUN: clang -O3 --coverage -g -Xclang -disable-llvm-passes -S -emit-llvm %s -o raw.ll
// RUN: eqopt raw.ll --prepare -o out.ll 2>&1 | grep 'left alone, so that `--coverage`'
// RUN: count() { rm -f *.gcda && clang -O3 --coverage -g "$@" -o raw && ./raw && llvm-cov gcov -t *.gcda; } && \
// RUN:   count raw.ll > plain && count out.ll > command && count %s > source && count %s -fpass-plugin=%P > plugin
// RUN: grep -E '^ *65:.*column < n' plain && cmp plain command && cmp source plugin

static int total[64 * 64], term[64 * 64];
__attribute__((noinline)) void add(long n, int *total, const int *term) {
  for (long column = 0; column < n; column++)
    for (long row = 0; row < n; row++)
      total[row * n + column] += term[row * n + column];
}
int main(void) { add(64, total, term); }

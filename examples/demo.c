// The program that `make demo` optimizes.
#include <stdio.h>
#include <stdlib.h>

// Half of this arithmetic cancels, and the rest has cheaper forms.
unsigned mix(unsigned hash, unsigned value) {
  unsigned restored = (hash + value) - value;
  unsigned common = (restored & value) | (restored & ~value);
  return (common * 32 + common / 8) ^ (value % 1024);
}

// The inner loop walks down a column, so every access lands on a new cache line.
// Swapping the loops is right only if the matrices do not overlap.
void accumulate(long n, unsigned *total, const unsigned *term) {
  for (long column = 0; column < n; column++)
    for (long row = 0; row < n; row++)
      total[row * n + column] += 3 * term[row * n + column];
}

int main(void) {
  const long n = 2000;
  unsigned *total = calloc(n * n, sizeof *total);
  unsigned *term = calloc(n * n, sizeof *term);
  if (!total || !term)
    return 1;

  for (long i = 0; i < n * n; i++)
    term[i] = mix(i, i / 7);
  for (int round = 0; round < 20; round++)
    accumulate(n, total, term);

  unsigned checksum = 0;
  for (long i = 0; i < n * n; i++)
    checksum = 31 * checksum + mix(checksum, total[i]);
  printf("checksum %08x\n", checksum);
  free(total);
  free(term);
}

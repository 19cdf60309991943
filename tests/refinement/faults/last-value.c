/* `square` is read after the nest, so new code must compute it from the counters. */
int add_columns(int n, double *restrict to, const double *restrict from) {
  int square = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      square = j * j;
      to[j * n + i] += from[j * n + i];
    }
  return square;
}

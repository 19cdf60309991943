// A product whose best schedule needs a panel, and a buffer for its sums.
enum { N = 270 };

__attribute__((noinline)) void product(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

static double left[N * N], right[N * N];
static volatile int size = N;

static void fill(void) {
  for (int i = 0; i < N * N; i++)
    left[i] = i % 7, right[i] = i % 5;
}

static long checksum(const double *c) {
  unsigned long sum = 0;
  for (int i = 0; i < N * N; i++)
    sum = sum * 3 + (long)c[i];
  return sum % 1000003;
}

__attribute__((noinline)) void kernel(int n, double a[n][n], double *sums) {
  for (int j = 0; j < n; j++) {
    double sum = 0.5;
    for (int i = 0; i < n; i++) sum += a[i][j];
    sums[j] = sum;
  }
}

int main(void) {
  double a[2][2] = {{1, 2}, {10, 20}}, sums[2];
  kernel(2, a, sums);
  return sums[1] != 22.5;
}

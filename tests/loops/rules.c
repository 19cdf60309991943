// Small nests that between them give each shipped rule something to match.

void short_sum(double *restrict a) {
  for (int i = 0; i < 3; i++) a[i] += i;
}

// A scalar that is summed over a triangle.
void substitute(int n, double (*restrict a)[1000], double *restrict x) {
  for (int i = 0; i < n; i++) {
    double t = x[i];
    for (int j = 0; j < i; j++) t -= a[i][j] * x[j];
    x[i] = t;
  }
}

// The second loop needs the first to be one ahead.
void smooth(int n, double (*restrict a)[1000], double (*restrict b)[1000]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) a[j][i] *= 2;
    for (int j = 0; j < n; j++) b[j][i] = a[j + 1][i];
  }
}

// Its dependence runs backwards in the inner loop.
void slant(int n, double (*a)[1000]) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n; j++) a[j][i] = a[j + 1][i - 1];
}

// Each row meets a fixed element of itself.
void relax(int n, double (*a)[1000]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[i][j] += a[i][i];
}

// Three statements, of which the first is on the edge of a triangle.
void upper(int n, double (*restrict a)[1000], double *restrict x, double *restrict y) {
  for (int i = 0; i < n; i++) {
    x[i] = 0;
    for (int j = i; j < n; j++) a[j][i] += 1;
    y[i] = 0;
  }
}

// The first column has no neighbour.
void clamp(int n, double (*restrict a)[1000], double (*restrict b)[1000]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) b[i][j] = a[i][j > 0 ? j - 1 : 0];
}

// The statement overwrites what the later rows of the inner loop read.
void multiply(int n, double (*restrict a)[1000], double *restrict x) {
  for (int k = 0; k < n; k++) {
    x[k] *= 2;
    for (int i = 0; i < k; i++) a[i][k] += x[k + 1];
  }
}

// A sum in a scalar, over an operand that is read down its columns.
void product(int n, double (*restrict c)[1000], double (*restrict a)[1000], double (*restrict b)[1000]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += a[i][k] * b[k][j];
      c[i][j] = sum;
    }
}

// Each cell waits for the one before it, in every step of time.
void sweep(int steps, int n, double (*a)[1000]) {
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) a[i][j] = (a[i - 1][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j]) / 4;
}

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

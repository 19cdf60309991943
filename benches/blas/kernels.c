/* Dense linear algebra in textbook order, on n by n matrices stored by rows. NAME gives each build its own names. */
#include <math.h>

#include "kernels.h"

#define PRODUCTS(T, letter)                                                         \
  KERNEL(NAME(letter##ab), T) {                                                     \
    for (int i = 0; i < n; i++)                                                     \
      for (int j = 0; j < n; j++) {                                                 \
        c[i * n + j] = 0;                                                           \
        for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];    \
      }                                                                             \
  }                                                                                 \
  KERNEL(NAME(letter##abt), T) {                                                    \
    for (int i = 0; i < n; i++)                                                     \
      for (int j = 0; j < n; j++) {                                                 \
        T sum = 0;                                                                  \
        for (int k = 0; k < n; k++) sum += a[i * n + k] * b[j * n + k];             \
        c[i * n + j] = sum;                                                         \
      }                                                                             \
  }                                                                                 \
  KERNEL(NAME(letter##atb), T) {                                                    \
    for (int i = 0; i < n; i++)                                                     \
      for (int j = 0; j < n; j++) {                                                 \
        T sum = 0;                                                                  \
        for (int k = 0; k < n; k++) sum += a[k * n + i] * b[k * n + j];             \
        c[i * n + j] = sum;                                                         \
      }                                                                             \
  }                                                                                 \
  KERNEL(NAME(letter##aat), T) {                                                    \
    for (int i = 0; i < n; i++)                                                     \
      for (int j = 0; j <= i; j++) {                                                \
        c[i * n + j] = 0;                                                           \
        for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * a[j * n + k];    \
      }                                                                             \
  }

PRODUCTS(float, s)
PRODUCTS(double, d)

/* C becomes the solution of L X = C, where L is the lower triangle of A. */
KERNEL(NAME(solve_lower), double) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      for (int k = 0; k < i; k++) c[i * n + j] -= a[i * n + k] * c[k * n + j];
      c[i * n + j] /= a[i * n + i];
    }
}

/* The same for the upper triangle, through a scalar. */
KERNEL(NAME(solve_upper), double) {
  for (int j = 0; j < n; j++)
    for (int i = n - 1; i >= 0; i--) {
      double rest = c[i * n + j];
      for (int k = n - 1; k > i; k--) rest -= a[i * n + k] * c[k * n + j];
      c[i * n + j] = rest / a[i * n + i];
    }
}

/* Gaussian elimination in place. */
KERNEL(NAME(lu_by_pivots), double) {
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++) {
      c[i * n + k] /= c[k * n + k];
      for (int j = k + 1; j < n; j++) c[i * n + j] -= c[i * n + k] * c[k * n + j];
    }
}

/* The same factors, a row at a time. */
KERNEL(NAME(lu_by_rows), double) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      for (int k = 0; k < j; k++) c[i * n + j] -= c[i * n + k] * c[k * n + j];
      c[i * n + j] /= c[j * n + j];
    }
    for (int j = i; j < n; j++)
      for (int k = 0; k < i; k++) c[i * n + j] -= c[i * n + k] * c[k * n + j];
  }
}

/* Cholesky's factor in place, a row at a time. */
KERNEL(NAME(cholesky_by_rows), double) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      for (int k = 0; k < j; k++) c[i * n + j] -= c[i * n + k] * c[j * n + k];
      c[i * n + j] /= c[j * n + j];
    }
    for (int k = 0; k < i; k++) c[i * n + i] -= c[i * n + k] * c[i * n + k];
    c[i * n + i] = sqrt(c[i * n + i]);
  }
}

/* That of A, a column at a time. */
KERNEL(NAME(cholesky_by_columns), double) {
  for (int j = 0; j < n; j++) {
    double diagonal = a[j * n + j];
    for (int k = 0; k < j; k++) diagonal -= c[j * n + k] * c[j * n + k];
    c[j * n + j] = sqrt(diagonal);
    for (int i = j + 1; i < n; i++) {
      double rest = a[i * n + j];
      for (int k = 0; k < j; k++) rest -= c[i * n + k] * c[j * n + k];
      c[i * n + j] = rest / c[j * n + j];
    }
  }
}

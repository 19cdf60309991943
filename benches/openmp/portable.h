// The thin portability layer that such programs tend to have: small vectors, views, and loops that take lambdas.
// All values are small whole numbers, so no result depends on the order of a sum.
#pragma once
#include <stdio.h>

#pragma omp begin declare target
template <class T, int N> struct Vector {
  T at[N];
  T &operator[](int i) { return at[i]; }
  const T &operator[](int i) const { return at[i]; }
  Vector &operator+=(const Vector &other) {
    for (int i = 0; i < N; i++) at[i] += other[i];
    return *this;
  }
};

template <class T, int N> Vector<T, N> operator*(const T &factor, const Vector<T, N> &v) {
  Vector<T, N> result;
  for (int i = 0; i < N; i++) result[i] = factor * v[i];
  return result;
}

template <class T, int N> Vector<T, N> operator-(const Vector<T, N> &a, const Vector<T, N> &b) {
  Vector<T, N> result = a;
  return result += T(-1) * b;
}

template <class T, int N> T dot(const Vector<T, N> &a, const Vector<T, N> &b) {
  T sum = 0;
  for (int i = 0; i < N; i++) sum += a[i] * b[i];
  return sum;
}

template <class T> const T &smaller(const T &a, const T &b) { return b < a ? b : a; }
template <class T> const T &larger(const T &a, const T &b) { return a < b ? b : a; }

template <class T> struct Matrix {
  T *cells;
  int columns;
  Matrix(T *cells, int columns) : cells(cells), columns(columns) {}
  T &operator()(int row, int column) const { return cells[row * columns + column]; }
};

struct Random {
  unsigned long state;
  explicit Random(unsigned long seed) : state(seed * 2654435761u + 1) {}
  int below(int limit) {
    state = state * 6364136223846793005ul + 1442695040888963407ul;
    return (state >> 33) % limit;
  }
};

template <class Body> void team_for(int count, const Body &body) {
#pragma omp parallel for
  for (int i = 0; i < count; i++) body(i);
}

template <class T, class Term> T team_sum(int count, const Term &term) {
  T sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < count; i++) sum += term(i);
  return sum;
}
#pragma omp end declare target

template <class T, int N> void fill(T (&cells)[N], int limit, int seed) {
  Random random(seed);
  for (T &cell : cells) cell = random.below(limit);
}

template <class T, int N> void print_checksum(const char *name, const T (&cells)[N]) {
  unsigned long sum = 0;
  for (const T &cell : cells) sum = sum * 31 + (long)cell;
  printf("%s %lu\n", name, sum);
}

// Nests over the standard library's containers.
#include <span>
#include <stdexcept>
#include <vector>

#include "pool.h"

struct Matrix {
  size_t rows, columns;
  std::vector<double> cells;
  double &operator()(size_t i, size_t j) { return cells[i * columns + j]; }
};

extern "C" {
KERNEL void members(Matrix &a, Matrix &b) {
  for (size_t j = 0; j < a.columns; j++)
    for (size_t i = 0; i < a.rows; i++) a(i, j) += b(i, j);
}
KERNEL void sized(std::vector<double> &sums, const std::vector<double> &a, size_t rows) {
  for (size_t j = 0; j < sums.size(); j++)
    for (size_t i = 0; i < rows; i++) sums[j] += a[i * sums.size() + j];
}
KERNEL void ranged(std::span<double> sums, std::span<const double> weights, const double *a) {
  for (size_t j = 0; j < sums.size(); j++) {
    size_t i = 0;
    for (double weight : weights) sums[j] += weight * a[i++ * sums.size() + j];
  }
}
KERNEL void iterated(std::vector<double> &sums, const std::vector<double> &weights, const double *a) {
  for (size_t j = 0; j < sums.size(); j++) {
    size_t i = 0;
    for (double weight : weights) sums[j] += weight * a[i++ * sums.size() + j];
  }
}
KERNEL void checked(std::vector<double> &a, size_t rows, size_t columns) {
  for (size_t j = 0; j < columns; j++)
    for (size_t i = 0; i < rows; i++) a.at(i * columns + j) += 1;
}
}

int main() {
  for (int s = 0; s < 25; s++) {
    size_t n = sizes[s % 5], m = sizes[s / 5];
    Matrix a{n, m, {pool, pool + n * m}}, b{n, m, {pool + 9, pool + 9 + n * m}};
    std::vector<double> sums(m), weights(n, 0.5), square(n * n, 0.25);
    members(a, b), members(b, b), sized(sums, a.cells, n), ranged(sums, weights, b.cells.data());
    iterated(sums, weights, a.cells.data()), iterated(weights, weights, square.data());
    for (size_t extra : {0, 1}) try {
        checked(a.cells, n + extra, m);
      } catch (const std::out_of_range &) {
        puts("out of range");
      }
    double hash = 0;
    for (auto *cells : {&a.cells, &b.cells, &sums})
      for (double cell : *cells) hash = hash * 0.999 + cell;
    printf("%a\n", hash), show(s);
  }
}

// Orbitals as tricubic B-splines. A team works out the weights of one position, and its threads
// each apply them to some of the orbitals.
#include "portable.h"

enum { GRID = 4, SIDE = GRID + 3, ORBITALS = 12, WALKERS = 6, TICKS = 4, COEFFICIENTS = SIDE * SIDE * SIDE * ORBITALS };

#pragma omp begin declare target
// Positions are counted in ticks, and the weights are scaled to whole numbers.
static void locate(int position, int &cell, int &tick) {
  cell = smaller(position / TICKS, GRID - 1);
  tick = position - cell * TICKS;
}

template <class T> static void weigh(T t, T (&weights)[4]) {
  T s = TICKS - t, n = TICKS;
  weights[0] = s * s * s;
  weights[1] = 3 * t * t * t - 6 * n * t * t + 4 * n * n * n;
  weights[2] = 3 * s * s * s - 6 * n * s * s + 4 * n * n * n;
  weights[3] = t * t * t;
}

template <class T> static void weigh(T t, T (&weights)[4], T (&slopes)[4]) {
  T s = TICKS - t, n = TICKS;
  weigh(t, weights);
  slopes[0] = -3 * s * s;
  slopes[1] = 9 * t * t - 12 * n * t;
  slopes[2] = 12 * n * s - 9 * s * s;
  slopes[3] = 3 * t * t;
}

template <class T>
static T contract(const T *coefficients, const int (&cell)[3], int orbital, const T *a, const T *b, const T *c) {
  Matrix<const T> table(coefficients, ORBITALS);
  auto row = [&](int i, int j, int k) { return ((cell[0] + i) * SIDE + cell[1] + j) * SIDE + cell[2] + k; };
  T sum = 0;
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++)
      for (int k = 0; k < 4; k++) sum += a[i] * b[j] * c[k] * table(row(i, j, k), orbital);
  return sum;
}

template <class T> static void values(const T *coefficients, const int *position, T *out) {
  int cell[3], tick[3];
  T a[4], b[4], c[4];
  for (int axis = 0; axis < 3; axis++) locate(position[axis], cell[axis], tick[axis]);
  weigh<T>(tick[0], a), weigh<T>(tick[1], b), weigh<T>(tick[2], c);
#pragma omp parallel for
  for (int orbital = 0; orbital < ORBITALS; orbital++) out[orbital] = contract(coefficients, cell, orbital, a, b, c);
}

template <class T> static T drift(const T *coefficients, const int *position, const Vector<T, 3> &direction) {
  int cell[3], tick[3];
  T a[4], b[4], c[4], da[4], db[4], dc[4];
  Vector<T, 3> gradients[ORBITALS];
  for (int axis = 0; axis < 3; axis++) locate(position[axis], cell[axis], tick[axis]);
  weigh<T>(tick[0], a, da), weigh<T>(tick[1], b, db), weigh<T>(tick[2], c, dc);
  team_for(ORBITALS, [&](int orbital) {
    auto along = [&](const T *x, const T *y, const T *z) { return contract(coefficients, cell, orbital, x, y, z); };
    gradients[orbital] = {{along(da, b, c), along(a, db, c), along(a, b, dc)}};
  });
  return team_sum<T>(ORBITALS, [&](int orbital) { return dot(gradients[orbital], direction); });
}
#pragma omp end declare target

template <class T> static void run(const char *name) {
  static T coefficients[COEFFICIENTS];
  T orbitals[WALKERS * ORBITALS], drifts[WALKERS];
  int positions[WALKERS * 3];
  fill(coefficients, 7, 1), fill(positions, GRID * TICKS, 2);
#pragma omp target teams distribute map(to : coefficients, positions) map(from : orbitals)
  for (int walker = 0; walker < WALKERS; walker++)
    values(coefficients, positions + 3 * walker, orbitals + walker * ORBITALS);
#pragma omp target teams distribute map(to : coefficients, positions) map(from : drifts)
  for (int walker = 0; walker < WALKERS; walker++) {
    Vector<T, 3> direction = {{1, T(walker), -2}};
    drifts[walker] = drift(coefficients, positions + 3 * walker, direction);
  }
  print_checksum(name, orbitals), print_checksum(name, drifts);
}

int main() { run<double>("double"), run<long>("long"); }

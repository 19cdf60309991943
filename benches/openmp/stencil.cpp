// Diffusion on a periodic grid. A team copies a tile and its halo into scratch memory, works out the
// fluxes along each axis in turn, and writes the tile back.
#include "portable.h"

enum { TILE = 8, TILES = 2, SIDE = TILE * TILES, STEPS = 2 };

#pragma omp begin declare target
template <class T, int Halo> struct Scratch {
  enum { WIDTH = TILE + 2 * Halo };
  T cells[WIDTH * WIDTH];
  T &operator()(int row, int column) { return cells[(row + Halo) * WIDTH + column + Halo]; }

  void load(const Matrix<const T> &grid, int top, int left) {
    team_for(WIDTH * WIDTH, [&](int i) {
      cells[i] = grid((top + i / WIDTH - Halo + SIDE) % SIDE, (left + i % WIDTH - Halo + SIDE) % SIDE);
    });
  }
};

template <class T> static T limited(const T &behind, const T &ahead) {
  return behind * ahead <= 0 ? 0 : behind > 0 ? smaller(behind, ahead) : larger(behind, ahead);
}

template <int Down, int Right, class T> static void sweep(Scratch<T, 2> &tile, T *change) {
  T flux[TILE * (TILE + 1)];
#pragma omp parallel for
  for (int i = 0; i < TILE * (TILE + 1); i++) {
    int lane = i / (TILE + 1), face = i % (TILE + 1);
    auto at = [&](int step) { return tile(Down ? face + step : lane, Right ? face + step : lane); };
    flux[i] = at(0) - at(-1) + limited(at(-1) - at(-2), at(1) - at(0));
  }
#pragma omp parallel for
  for (int i = 0; i < TILE * TILE; i++) {
    int row = i / TILE, column = i % TILE, face = Down ? column * (TILE + 1) + row : row * (TILE + 1) + column;
    change[i] += flux[face + 1] - flux[face];
  }
}
#pragma omp end declare target

template <class T> static void step(const T *from, T *to, T *activity) {
#pragma omp target teams distribute map(to : from[0 : SIDE * SIDE]) \
    map(from : to[0 : SIDE * SIDE], activity[0 : TILES * TILES])
  for (int index = 0; index < TILES * TILES; index++) {
    int top = index / TILES * TILE, left = index % TILES * TILE;
    Scratch<T, 2> tile;
    T change[TILE * TILE];
    tile.load(Matrix<const T>(from, SIDE), top, left);
    team_for(TILE * TILE, [&](int i) { change[i] = 0; });
    sweep<1, 0>(tile, change);
    sweep<0, 1>(tile, change);
    Matrix<T> out(to, SIDE);
    team_for(TILE * TILE, [&](int i) { out(top + i / TILE, left + i % TILE) = 8 * tile(i / TILE, i % TILE) + change[i]; });
    activity[index] = team_sum<T>(TILE * TILE, [&](int i) { return change[i] * change[i]; });
  }
}

template <class T> static T total(const T *grid) {
  T sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(to : grid[0 : SIDE * SIDE])
  for (int i = 0; i < SIDE * SIDE; i++) sum += larger(grid[i], T(0));
  return sum;
}

int main() {
  double grids[2][SIDE * SIDE], activity[TILES * TILES];
  fill(grids[0], 50, 1);
  for (int time = 0; time < STEPS; time++) step(grids[time % 2], grids[1 - time % 2], activity);
  print_checksum("grid", grids[STEPS % 2]), print_checksum("activity", activity);
  printf("total %.0f\n", total(grids[STEPS % 2]));
}

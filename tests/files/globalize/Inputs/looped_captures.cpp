// Regions that only read what they capture. A loop rewrites one capture, so in SPMD mode they keep their buffers.
#include <stdio.h>
enum { ROWS = 3, COLS = 20 };

struct Pair { short low; float high; };
struct Colour { char red, green, blue; };

static const int &larger(const int &a, const int &b) { return a < b ? b : a; }
static void choose(int *out, int row) { *out = 3 * row + 1; }

template <class Body> void for_columns(const Body &body) {
#pragma omp parallel for
  for (int c = 0; c < COLS; c++) body(c);
}

inline void add_line(long *row, double shift, int floor) {
  for_columns([=](int c) { row[c] += long(shift * 4) + floor * c; });
}

int main() {
  long grid[ROWS * COLS] = {}, check = 0;
#pragma omp target teams distribute map(tofrom: grid)
  for (int r = 0; r < ROWS; r++) {
    long *row = grid + r * COLS;
    bool odd = r % 2;
    float scale = 1.5f + r;
    double shift = -2.25 * r;
    Pair pair = {short(-r), 4.0f * r};
    Colour colour = {char(r), 2, char(7 - r)};
    int floor, unset, step = r;
    choose(&floor, r);
#pragma omp parallel for
    for (int c = 0; c < COLS; c++) {
      Colour copy = colour;
      row[c] = long(scale * c + shift + pair.high) + pair.low + odd + copy.blue * copy.red + larger(floor, 4);
      if (c > COLS) row[c] = unset;
    }
    short weights[5] = {1, 2, 3, 4, short(r)};
#pragma omp parallel for
    for (int c = 0; c < COLS; c++) row[c] += weights[c % 5];
    add_line(row, shift, floor);
    for (int pass = 0; pass < 2; pass++) {
      step += 5;
#ifndef _OPENMP
      ++step;
#endif
      // The clause changes the variable after clang has filled the slots.
#pragma omp parallel for if (++step > 0)
      for (int c = 0; c < COLS; c++) row[c] += step * (pass + 1);
    }
#pragma omp parallel for
    for (int c = 0; c < COLS; c += 2) {
#pragma omp parallel for
      for (int k = 0; k < 2; k++) row[c + k] += step * k;
    }
  }
#pragma omp target teams map(tofrom: grid)
  {
    int bias = int(sizeof grid);
#pragma omp distribute parallel for
    for (int i = 0; i < ROWS * COLS; i++) grid[i] += bias;
  }
  for (int i = 0; i < ROWS * COLS; i++) check += grid[i] * (i + 1);
  printf("%ld\n", check);
}

// One view class, which other modules could use too, over a shared and a private buffer. Only
// `tile` and `team` reach the workers.
#include <stdio.h>
enum { ROWS = 5, COLS = 24 };

#pragma omp begin declare target
template <class T> struct View {
  T *data;
  explicit View(T *data) : data(data) {}
  T &operator[](int i) const { return data[i]; }
};

static long row_sum(int row) {
  long tile[COLS], weights[COLS], sum = 0;
  View<long> team(tile);
  View<long> mine(weights);
  for (int c = 0; c < COLS; c++) mine[c] = (c + row) % 7;
#pragma omp parallel for firstprivate(row)
  for (int c = 0; c < COLS; c++) team[c] = c * row + 1;
  for (int c = 0; c < COLS; c++) sum += team[c] * mine[c];
  return sum;
}
#pragma omp end declare target

int main() {
  long out[ROWS], check = 0;
#pragma omp target teams distribute map(from: out)
  for (int r = 0; r < ROWS; r++) out[r] = row_sum(r);
  for (int r = 0; r < ROWS; r++) check += out[r] * (r + 1);
  printf("%ld\n", check);
}

// In SPMD mode every thread runs the struct copy, with no barrier before it. So `amount` must be read once for
// the team, not by each thread for itself.
#include <stdio.h>
enum { ROWS = 2, COLUMNS = 8 };
struct Entry { int amount, tag; };
#pragma omp begin declare target
static void assign(struct Entry *to, const struct Entry *from) { *to = *from; }
#pragma omp end declare target

int main(void) {
  struct Entry pending[ROWS] = {{100}, {200}}, blank = {0}, copies[ROWS][COLUMNS];
  int paid[ROWS][COLUMNS];
#pragma omp target teams distribute map(tofrom: pending) map(to: blank) map(from: paid, copies)
  for (int row = 0; row < ROWS; row++) {
    int amount = pending[row].amount;
    assign(&pending[row], &blank);
#pragma omp parallel for
    for (int column = 0; column < COLUMNS; column++) {
      assign(&copies[row][column], &blank);
      paid[row][column] = amount + column;
    }
  }
  int total = 0;
  for (int row = 0; row < ROWS; row++)
    for (int column = 0; column < COLUMNS; column++) total += paid[row][column];
  printf("%d\n", total);
}

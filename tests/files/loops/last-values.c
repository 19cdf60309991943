// A variable that is last set to a square of the counter has that value after the loop.
// RUN: %S/Inputs/each-way %P %s | grep -x '9 9801'
// RUN: grep -q rescheduled report.json && grep -q rescheduled remarks.txt

#include <stdio.h>

int squares(int *table) {
  int square = 0;
  for (int j = 0; j < 4; j++) {
    square = j * j;
    table[j] = square;
  }
  return square;
}

int nest(int n, int *a) {
  int square = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      square = j * j;
      a[j * n + i] += square;
    }
  return square;
}

int cells[100 * 100];

int main(int argc, char **argv) { printf("%d %d\n", squares(cells), nest(99 + argc, cells)); }

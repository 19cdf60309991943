// Locals that stay in their thread in less usual ways: through recursion, function pointers, integers
// and a region that is never parallel, and as an array of clamped length inside a loop.
#include <stdint.h>
#include <stdio.h>
enum { ITEMS = 30, MAX_WIDTH = 6 };

#pragma omp begin declare target
struct link { const struct link *up; long value; };

static long descend(const struct link *up, int depth) {
  struct link here = {up, depth * 3 + 1};
  long sum = 0;
  if (depth > 0) return descend(&here, depth - 1) + here.value;
  for (const struct link *link = &here; link; link = link->up) sum = sum * 2 + link->value;
  return sum;
}

static void twice(long *cell) { *cell *= 2; }
static void negate(long *cell) { *cell = -*cell; }
static void bump(uintptr_t tagged) { *(long *)(tagged & ~(uintptr_t)1) += 1; }

static long indirect(int item) {
  static void (*const steps[])(long *) = {twice, negate};
  long cell = item;
  steps[item % 2](&cell);
  bump((uintptr_t)&cell | 1);
  if (cell > 20) return cell - 20;
  return cell;
}

static void fill(long *row, int width) {
  for (int i = 0; i < width; i++) row[i] = i * width;
}

static long windows(int item) {
  long total = 0;
  for (int round = 0; round < 4; round++) {
    int wanted = item - round * 5;
    int width = wanted < 1 ? 1 : wanted > MAX_WIDTH ? MAX_WIDTH : wanted;
    long row[width];
    fill(row, width);
    total += row[width - 1];
  }
  return total;
}

static long never_parallel(int item) {
  long parts[4];
#pragma omp parallel for if (0)
  for (int i = 0; i < 4; i++) parts[i] = item + i;
  return parts[0] * parts[3];
}
#pragma omp end declare target

int main(void) {
  long out[ITEMS], check = 0;
#pragma omp target teams distribute map(from: out)
  for (int i = 0; i < ITEMS; i++) out[i] = descend(0, i % 9) + indirect(i) + windows(i) + never_parallel(i);
  for (int i = 0; i < ITEMS; i++) check += out[i] * (i + 1);
  printf("%ld\n", check);
}

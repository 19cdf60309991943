// `parent` precedes the recursive call and is returned, so it gets a fence. The stack must not grow with the path.
#include <stdio.h>
#pragma omp begin declare target
static unsigned root_of(const unsigned *parents, unsigned node) {
  unsigned parent = parents[node];
  if (parent == node) return parent;
  return root_of(parents, parent);
}
#pragma omp end declare target

int main(void) {
  unsigned parents[4] = {1, 2, 2, 0}, roots[4];
#pragma omp target teams distribute parallel for map(to: parents) map(from: roots)
  for (int i = 0; i < 4; i++) roots[i] = root_of(parents, i);
  printf("%u %u %u %u\n", roots[0], roots[1], roots[2], roots[3]);
}

// A nest whose calls are plain mathematics, but whose order shows in errno.
#include <errno.h>
#include <math.h>
#include <stdio.h>

double roots[256][256];
int errors[256][256];

__attribute__((noinline)) void kernel(int *error) {
  for (int j = 0; j < 256; j++)
    for (int i = 0; i < 256; i++) {
      roots[i][j] = sqrt(roots[i][j]);
      errors[i][j] = *error;
    }
}

int main(void) {
  roots[1][0] = -1;
  errno = 0;
  kernel(&errno);
  printf("%d\n", errors[0][1]);
}

// What depends on the frame stays in it.
// RUN: %S/Inputs/each-way %P %s | grep -x same
// RUN: grep -q 'cannot be copied' report.json && grep -q 'cannot be copied' remarks.txt
// RUN: sed s/__builtin_return_address/__builtin_frame_address/ %s > frame.c
// RUN: %S/Inputs/each-way %P frame.c | grep -x same

#include <stdio.h>
static void *owners[256 * 256];
__attribute__((noinline)) void claim(long n, void **cells) {
  for (long column = 0; column < n; column++)
    for (long row = 0; row < n; row++)
      cells[row * n + column] = __builtin_return_address(0);
}
volatile long sizes[] = {2, 256}, count = 2;
int main(void) {
  void *seen[2];
#pragma nounroll
  for (int i = 0; i < count; i++) { claim(sizes[i], owners); seen[i] = owners[0]; }
  puts(seen[0] == seen[1] ? "same" : "different");
}

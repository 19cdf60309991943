// Under a sanitizer the run-time test loads a global only once the source is known to: here it would race.
// RUN: setarch -R %S/Inputs/each-way %P %s -fsanitize=thread | grep -x done
// RUN: grep -q rescheduled report.json && grep -q rescheduled remarks.txt

#include <pthread.h>
#include <stdio.h>
long size = 4;
int total[64], term[64];
volatile long none = 0;
__attribute__((noinline)) void add_planes(long planes, int *total, const int *term) {
  for (long plane = 0; plane < planes; plane++)
    for (long column = 0; column < size; column++)
      for (long row = 0; row < size; row++)
        total[row * size + column] += term[(plane * size + row) * size + column];
}
static void *resize(void *unused) { size = 8; return 0; }
int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, resize, 0);
  add_planes(none, total, term);
  pthread_join(thread, 0);
  puts("done");
}

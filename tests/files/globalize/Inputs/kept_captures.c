// Small captures that must not go by value: a copy of any one changes the output.
#include <stdio.h>
#include <string.h>
enum { N = 16, RESULTS = 11 };

#pragma omp begin declare target
static void bump(int *p) { *p += 1; }
static int *same(int *p) { return p; }
#pragma omp end declare target

int main(void) {
  long out[RESULTS], check = 0;
#pragma omp target teams num_teams(1) map(from: out)
  {
    int written = 1, by_callee = 2, by_result = 3, aliased = 4, counted = 5, copied_to = 6, nested = 7;
    int compared = 8, kept = 9, second_region = 10, *alias = &aliased, *keeper = 0;
    long reduced = 11;
    struct { int a, b, c, rest[40]; } wide = {1, 2, 3};
    unsigned long address = 0;
#pragma omp parallel for reduction(+: reduced)
    for (int i = 0; i < N; i++) {
      reduced += i * second_region + wide.c;
#pragma omp atomic
      counted += i;
      if (i == 3) {
        written = 20;
        bump(&by_callee);
        *same(&by_result) = 30;
        *alias = 40;
        out[0] = aliased;
        memcpy(&copied_to, &i, sizeof i);
        keeper = &kept;
        address = (unsigned long)&compared;
#pragma omp parallel if (0)
        nested = 70;
      }
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++)
      if (i == 5) second_region = 100;
    kept = 90;
    long results[] = {written, by_callee, by_result, counted, copied_to, nested, *keeper, second_region, reduced,
                      address == (unsigned long)&compared};
    for (int i = 1; i < RESULTS; i++) out[i] = results[i - 1];
  }
  for (int i = 0; i < RESULTS; i++) check = check * 7 + out[i];
  printf("%ld\n", check);
}

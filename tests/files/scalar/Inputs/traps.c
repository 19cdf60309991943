// Calls the functions of traps.ll on the values where their tempting rewrites go wrong.
#include <limits.h>
#include <math.h>
#include <stdio.h>

int flagged_twin(int, int, int *), signed_division_is_not_shift(int), zero_guard_on_cttz(int);
_Bool wrapping_window(int, int), negated_float_compare(double, double);
char division_stays_guarded(char, char, _Bool);
short shift_amounts_do_not_add(short, short, short);
float adding_positive_zero(float);

int main(void) {
  int stored;
  printf("%d %d\n", flagged_twin(INT_MAX, 1, &stored), wrapping_window(INT_MAX, 1) & 1);
  printf("%d %d\n", signed_division_is_not_shift(-1), zero_guard_on_cttz(0));
  printf("%d %d\n", division_stays_guarded(7, 0, 0), shift_amounts_do_not_add(1, 15, 15));
  printf("%f %d\n", adding_positive_zero(-0.0f), negated_float_compare(NAN, 1) & 1);
}

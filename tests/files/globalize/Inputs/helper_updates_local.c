// A helper updates a local in a loop. If `openmp-opt` finds the local on the stack, it forwards the first store past
// the call. It moves `balance` there itself, too late for that, and leaves `held` allocated. `wide` is eqopt's to move,
// as LLVM would lose its alignment.
#include <stdio.h>
#pragma omp begin declare target
static void deposit(unsigned *balance, unsigned amount) { *balance += amount; }

static unsigned compound(unsigned opening, int years) {
  unsigned balance = opening;
  for (int year = 0; year < years; year++) deposit(&balance, balance / 10);
  return balance;
}

static unsigned compound_held(unsigned opening, int years) {
  unsigned held = opening;
#pragma omp parallel if (0)
  held += years;
  held = opening;
  for (int year = 0; year < years; year++) deposit(&held, held / 10);
  return held;
}

static unsigned compound_wide(unsigned opening, int years) {
  struct { _Alignas(64) unsigned balance; } wide;
  wide.balance = opening;
  for (int year = 0; year < years; year++) deposit(&wide.balance, wide.balance / 10);
  return wide.balance;
}
#pragma omp end declare target

int main(int argc, char **argv) {
  unsigned closing[2], again[2];
#pragma omp target teams distribute parallel for map(from: closing, again)
  for (int i = 0; i < 2; i++) {
    closing[i] = compound(1000 * (i + 1), argc + 2);
    again[i] = compound_held(1000 * (i + 1), argc + 2) + compound_wide(500 * (i + 1), argc + 2);
  }
  printf("%u %u %u %u\n", closing[0], closing[1], again[0], again[1]);
}

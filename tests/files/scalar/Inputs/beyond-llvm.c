// Expressions that LLVM's -O2 leaves longer than they need be. Each is defined at several widths, and run on
// values at the edges of the type, or on small ones where C forbids overflow.
#include <stdint.h>
#include <stdio.h>

#define MIN(a, b) __builtin_elementwise_min((T)(a), (T)(b))
#define MAX(a, b) __builtin_elementwise_max((T)(a), (T)(b))
#define BITS (int)(sizeof(T) * 8)
#define BIT ((T)1 << (c & (BITS - 1)))

#define WRAPPING(F, T)                                                                                                 \
  F(T, optional_floor, b ? MAX(a, b) : a)                                                                              \
  F(T, floor_in_two_steps, MAX(MAX(a, 90) - 30, a))                                                                    \
  F(T, floor_that_wraps, MAX(MAX(a, 20) - 30, a))                                                                      \
  F(T, middle, (c + a + b) - MIN(MIN(a, b), c) - MAX(MAX(b, c), a))                                                    \
  F(T, all_ones_already, (T)(a & b & c) == (T)-1 && c > 9 * b ? (T)-1 : a)                                             \
  F(T, zero_but_another, (a | c) == 0 && c < 9 * b ? 0 : b)                                                            \
  F(T, drop_if_present, a & b ? a & ~b : a)                                                                            \
  F(T, common_flag, (a & BIT) && (b & BIT) ? BIT : 0)                                                                  \
  F(T, last_full_block, a - (a % 32 ? a % 32 : 32))                                                                    \
  F(T, last_uneven_block, a - (a & 30 ? a & 30 : 31))                                                                  \
  F(T, next_block, a + (a % 16 ? 16 - a % 16 : 0))                                                                     \
  F(T, difference_by_borrows, (a ^ b) - 2 * (~a & b))                                                                  \
  F(T, set_and_toggle, (a | 0x50) ^ b ^ c ^ 0x50)                                                                      \
  F(T, mix, a * 77 << 9 | a * 77 >> (BITS - 9))                                                                        \
  F(T, near_mix, a * 79 << 9 | a * 77 >> (BITS - 9))                                                                   \
  F(T, hex_digits, a ? (BITS + 3 - __builtin_clzg(a)) / 4 : 0)                                                         \
  F(T, hex_digits_plus_one, a ? (BITS + 4 - __builtin_clzg(a)) / 4 : 0)                                                \
  F(T, previous_row, (stored = a * b, (a - 1) * b))                                                                    \
  F(T, vote, (stored = a ^ c, also_stored = c ^ b, (a & b) | (a & c) | (b & c)))
#define SMALL(F, T)                                                                                                    \
  F(T, relative_min, MIN(a - c, b - c) + c)                                                                            \
  F(T, at_least_base, MAX(a - c, 0) + c)                                                                               \
  F(T, nearer_end, a - b < a + 7)

volatile uint64_t stored, also_stored;

#define DEFINE(Type, name, value)                                                                                      \
  __attribute__((noinline)) Type name##_##Type(Type a, Type b, Type c) {                                               \
    typedef Type T;                                                                                                    \
    return value;                                                                                                      \
  }
WRAPPING(DEFINE, uint32_t)
WRAPPING(DEFINE, uint64_t)
SMALL(DEFINE, int32_t)
SMALL(DEFINE, int64_t)

// Small integers keep every sum and product exact, in whatever order they are taken.
__attribute__((noinline)) double quintic(double x, double a, double b) {
#pragma float_control(precise, off)
  return b * x * x - 3 * x * x * x * x + 11 + a * x * x * x * x * x + 7 * x + 5 * x * x * x;
}

static const int64_t EDGES[16] = {0, 1, -1, 2, 19, 29, 30, 32, 60, 61, 96, 255, 1234, INT32_MIN, INT32_MAX, INT64_MIN};
static const int64_t SMALL_VALUES[16] = {0, 1, -1, 2, -2, 3, -3, 5, -6, -7, -8, 7, 8, 40, -40, 100};

#define REPORT(name, function, values)                                                                                 \
  {                                                                                                                    \
    uint64_t hash = 0;                                                                                                 \
    for (int i = 0; i < 16 * 16 * 16; i++)                                                                             \
      hash = hash * 1000003 + (int64_t)function(values[i % 16], values[i / 16 % 16], values[i / 256]);                 \
    printf("%s %llx\n", name, (unsigned long long)hash);                                                               \
  }
#define RUN_ON_EDGES(T, name, value) REPORT(#name " " #T, name##_##T, EDGES)
#define RUN_ON_SMALL(T, name, value) REPORT(#name " " #T, name##_##T, SMALL_VALUES)

__attribute__((optnone)) int main(void) {
  WRAPPING(RUN_ON_EDGES, uint32_t)
  WRAPPING(RUN_ON_EDGES, uint64_t)
  SMALL(RUN_ON_SMALL, int32_t)
  SMALL(RUN_ON_SMALL, int64_t)
  REPORT("quintic", quintic, SMALL_VALUES)
}

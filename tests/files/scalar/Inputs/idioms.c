// Prints a hash of each idiom over edge values, at four widths and on vectors.
#include <stdint.h>
#include <stdio.h>

static const int64_t EDGES[] = {0, 1, 2, 7, 8, 47, 48, 57, 58, 127, 128, 255, 256, 32767, 32768, 65535, -1, -2, -8, -128,
                                INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, 0x123456789abcdef};
enum { COUNT = sizeof EDGES / sizeof *EDGES };
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define ARITHMETIC(F, T)                                                                                               \
  F(T, cancel, (a + b) - b + (a ^ b ^ b))                                                                              \
  F(T, constants, ((a + 3) + (b + 5)) * 8 + 11 - (7 - a))                                                              \
  F(T, factor, a * 3 + a * 5 + (a & 12) + (a & 3))                                                                     \
  F(T, divide, a / 8 + a % 16 + a / 3 / 5 + (a - a / 7 * 7))                                                           \
  F(T, logic, ((a & b) | (a & ~b)) + (~a & ~b) + ((a | b) - (a & b)))                                                  \
  F(T, shifts, (a << 2 << 3) + (a >> 1 >> 2) + (a >> 3 << 3) + ((a & 240) >> 4))
#define CHOICES(F, T)                                                                                                  \
  F(T, range, (a >= 48 && a <= 57) + 2 * (a < 8 || a > 127) + 4 * (a == 48 || a == 56))                                \
  F(T, masks, !!(a & 1) + ((a & 2) && (a & 8)) + !(a >> 4) + !(a - b))                                                 \
  F(T, clamp, MIN(MIN(a, 100), 50) + MAX(a, b) + MIN(a, b))                                                            \
  F(T, arms, (a < b ? 3 : 5) + 7 + (a == b ? a : b) + (a & 1 ? b + 1 : b))                                             \
  F(T, rotate, (T)(a << 3 | a >> (sizeof a * 8 - 3)) + (uint8_t)(a + (uint8_t)b))
#define SCALARS(F, T) ARITHMETIC(F, T) CHOICES(F, T)
#define ALL(F) SCALARS(F, uint8_t) SCALARS(F, int16_t) SCALARS(F, int32_t) SCALARS(F, uint32_t) SCALARS(F, uint64_t)

typedef uint32_t lanes __attribute__((vector_size(16)));

#define DEFINE(T, name, value) __attribute__((noinline)) T name##_##T(T a, T b) { return value; }
ALL(DEFINE)
ARITHMETIC(DEFINE, lanes)

#define REPORT(name, call)                                                                                             \
  {                                                                                                                    \
    uint64_t hash = 0;                                                                                                 \
    for (int i = 0; i < COUNT * COUNT; i++) {                                                                          \
      int64_t a = EDGES[i / COUNT], b = EDGES[i % COUNT];                                                              \
      hash = hash * 1000003 + call;                                                                                    \
    }                                                                                                                  \
    printf("%s %llx\n", name, (unsigned long long)hash);                                                               \
  }
#define RUN(T, name, value) REPORT(#name " " #T, name##_##T(a, b))
#define RUN_LANES(T, name, value) REPORT(#name " " #T, name##_##T((T){a, b, a, b}, (T){b, b, a, a})[i % 4])

int main(void) {
  ALL(RUN)
  ARITHMETIC(RUN_LANES, lanes)
}

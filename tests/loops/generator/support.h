
#define sqrt __builtin_sqrt
#define fmax __builtin_fmax
#define abs __builtin_abs
#define min(x, y) ((x) < (y) ? (x) : (y))
#define max(x, y) ((x) > (y) ? (x) : (y))
#define chunk(size, left) __builtin_elementwise_min((__typeof__(left))(size), left)

#define span_length(row) (unsigned long)((row).end - (row).begin)
#define checked(row, length, at) ((unsigned long)(at) < (length) ? (void)0 : out_of_range(at), (row).begin)[at]
#define span_at(row, at) checked(row, span_length(row), at)
#define slice_at(row, at) checked(row, (row).length, at)

/* The structs for elements of the type T, whose size is N. */
#define STRUCTS(T, N)                                  \
  struct record##N { T x, y, z; };                     \
  struct span##N { T *begin, *end; };                  \
  struct slice##N { T *begin; unsigned long length; };
STRUCTS(unsigned char, 1) STRUCTS(unsigned short, 2) STRUCTS(unsigned, 4) STRUCTS(unsigned long long, 8)
STRUCTS(float, 4f) STRUCTS(double, 8f)

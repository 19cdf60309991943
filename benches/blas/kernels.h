#define KERNEL(name, T) void name(int n, T *c, const T *a, const T *b)

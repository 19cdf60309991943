// Clang drops `_Alignas` from an allocation, so every home must have the 16 bytes that the runtime promises.
int printf(const char *, ...);
#pragma omp declare target
__attribute__((noinline)) static void fill(float *v, int i, int *low) { v[i % 5] = i; *low = (unsigned long)v % 16; }
#pragma omp end declare target
int main(void) {
  int low[2];
#pragma omp target teams num_teams(1) map(from : low)
  {
    _Alignas(16) float a[5], b[5];
#pragma omp parallel for
    for (int i = 0; i < 2; i++) fill(i ? a : b, i, &low[i]);
  }
  printf("%d %d\n", low[0], low[1]);
}

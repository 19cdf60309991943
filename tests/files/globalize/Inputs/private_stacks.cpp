// Allocas that go to the runtime, to external functions and into closures, and that no other thread reads.
#include <stdio.h>
enum { N = 40 };

extern "C" double frexp(double, int *);

struct Span { const long *first, *last; };
static long length(const Span &span) { return span.last - span.first; }

template <class Body> static void repeat(int times, const Body &body) {
  for (int i = 0; i < times; i++) body(i);
}

int main() {
  long y[N], total = 0, largest = 0;
#pragma omp target teams distribute parallel for map(from: y) reduction(+: total) reduction(max: largest)
  for (int i = 0; i < N; i++) {
    long terms[4], sum = 0;
    int exponent;
    frexp(i + 1.0, &exponent);
    repeat(4, [&](int t) { terms[t] = t * i + exponent; });
    repeat(4, [&](int t) { sum += terms[t]; });
    y[i] = sum + length({terms, terms + i % 4});
    if (sum < 0) printf("%ld at %p\n", sum, (void *)terms);
    total += y[i];
    largest = y[i] > largest ? y[i] : largest;
  }
  printf("%ld %ld\n", total, largest);
}

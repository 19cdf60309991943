// Values stay in their registers across a nest whose function must first grow a split stack.
// RUN: %S/Inputs/each-way %P %s -fsplit-stack | FileCheck %s
// RUN: grep rescheduled remarks.txt

// CHECK: wrong 0

int printf(const char *, ...);

float total[64][64], term[64][64];
volatile long zeros[11], sink;

__attribute__((noinline)) long around_a_nest(void) {
  long a = zeros[0], b = zeros[1], c = zeros[2], d = zeros[3], e = zeros[4], f = zeros[5];
  long g = zeros[6], h = zeros[7], x = zeros[8], y = zeros[9], z = zeros[10];
  for (int j = 0; j < 64; j++)
    for (int i = 0; i < 64; i++)
      total[i][j] += term[i][j];
  sink = a, sink = b, sink = c, sink = d, sink = e, sink = f, sink = g, sink = h, sink = x, sink = y, sink = z;
  return a | b | c | d | e | f | g | h | x | y | z;
}

__attribute__((noinline)) long at_depth(int depth) { return sink = depth ? at_depth(depth - 1) : around_a_nest(); }

__attribute__((noinline)) int count_wrong(void) {
  int wrong = 0;
  for (int depth = 0; depth < 3000; depth++)
    wrong += at_depth(depth) != 0;
  return wrong;
}

int main(void) { printf("wrong %d\n", count_wrong()); }

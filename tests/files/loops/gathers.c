// A schedule that walks an array with a stride is compiled without gathers, with or without a test on size.
// RUN: for flags in -march=skylake -march=skylake-avx512 '-march=znver4 -Drows=400 -Dcolumns=300 -DFIXED'; do \
// RUN:   %S/Inputs/each-way %P %s -S --target=x86_64-linux-gnu $flags && grep rescheduled remarks.txt && \
// RUN:   ! grep vgather command plugin || exit; done

// LLVM would use them.
// RUN: %S/Inputs/each-way %P %s -S --target=x86_64-linux-gnu -march=skylake
// RUN: sed 's/,+prefer-no-gather//' out.ll | clang -O3 --target=x86_64-linux-gnu -S -x ir - -o - | grep vgather

#ifdef FIXED
void apply(float *restrict out, const float *matrix, const float *in) {
#else
void apply(int rows, int columns, float *out, const float *matrix, const float *in) {
#endif
  for (int row = 0; row < rows; row++) {
    float sum = 0;
    for (int column = 0; column < columns; column++)
      sum += matrix[row * columns + column] * in[column];
    out[row] = sum;
  }
}

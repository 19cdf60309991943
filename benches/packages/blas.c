/* Thirteen calls of a CBLAS. The build includes the library's header, and defines ORDER as the
   layout that its loops are written for. */
#include "workloads.h"

/* Far from zero and one, which the libraries treat apart. */
static const double alpha = 1.25, beta = 0.5;

/* The first matrix is diagonally dominant, so that solving with it is stable, but not symmetric. */
static void create(int n, void *arrays[]) {
  double *a = doubles(n * n);
  for (int i = 0; i < n * n; i++) a[i] /= n;
  for (int i = 0; i < n; i++) a[i * n + i] = 1 + noise();
  arrays[0] = a;
  arrays[1] = doubles(n * n);
  arrays[2] = doubles(n * n);
}

#define REPEATED(name, rounds, call)                         \
  static void name(int n, void *arrays[]) {                  \
    double *a = arrays[0], *b = arrays[1], *c = arrays[2];   \
    for (int round = 0; round < rounds; round++) call;       \
  }

#define GEMM(left, right) cblas_dgemm(ORDER, left, right, n, n, n, alpha, a, n, b, n, beta, c, n)
#define SYRK(form) cblas_dsyrk(ORDER, CblasUpper, form, n, n, alpha, a, n, beta, c, n)
#define SYMM cblas_dsymm(ORDER, CblasLeft, CblasUpper, n, n, alpha, a, n, b, n, beta, c, n)
#define TRIANGULAR(routine, form) \
  routine(ORDER, CblasLeft, CblasUpper, form, CblasNonUnit, n, n, alpha, a, n, b, n)
#define GEMV(form) cblas_dgemv(ORDER, form, n, n, alpha, a, n, b, 1, beta, c, 1)

REPEATED(gemm_nn, 2, GEMM(CblasNoTrans, CblasNoTrans))
REPEATED(gemm_nt, 2, GEMM(CblasNoTrans, CblasTrans))
REPEATED(gemm_tn, 2, GEMM(CblasTrans, CblasNoTrans))
REPEATED(gemm_tt, 2, GEMM(CblasTrans, CblasTrans))
REPEATED(syrk_n, 3, SYRK(CblasNoTrans))
REPEATED(syrk_t, 3, SYRK(CblasTrans))
REPEATED(symm, 2, SYMM)
REPEATED(trsm_n, 3, TRIANGULAR(cblas_dtrsm, CblasNoTrans))
REPEATED(trsm_t, 3, TRIANGULAR(cblas_dtrsm, CblasTrans))
REPEATED(trmm_n, 3, TRIANGULAR(cblas_dtrmm, CblasNoTrans))
REPEATED(trmm_t, 3, TRIANGULAR(cblas_dtrmm, CblasTrans))
REPEATED(gemv_n, n, GEMV(CblasNoTrans))
REPEATED(gemv_t, n, GEMV(CblasTrans))

int main(int argc, char **argv) {
  const workload workloads[] = {
      {"dgemm-nn", gemm_nn}, {"dgemm-nt", gemm_nt}, {"dgemm-tn", gemm_tn}, {"dgemm-tt", gemm_tt},
      {"dsyrk-n", syrk_n},   {"dsyrk-t", syrk_t},   {"dsymm", symm},       {"dtrsm-n", trsm_n},
      {"dtrsm-t", trsm_t},   {"dtrmm-n", trmm_n},   {"dtrmm-t", trmm_t},   {"dgemv-n", gemv_n},
      {"dgemv-t", gemv_t},   {0},
  };
  return run_workload(argc, argv, workloads, 500, create);
}

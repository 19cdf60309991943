/* What the generated kernels and their driver share. generator/support.f90 says the same in Fortran. */

enum { ARRAYS = 4, BATCHES = 8, MORE_ARRAYS = 40, REGION = 512 << 10 };

struct shape {
  int n, m, q, p;
  /* 0 or not; how far a border reaches, from 0 to 7; the width of a window, from 1 to 4. */
  int flag, reach, span;
  int threads;
  /* Extents from 0 to 3, and each of them plus `span - 1`. */
  int tiny[BATCHES], padded[BATCHES];
  /* For Fortran: the rows of an array, a section's triplets, and the arrays that the call will not touch. */
  int rows, section[2][3], is_untouched[ARRAYS];
  float beta;
  /* `bias` may be null. `grid` has the four arrays as fields. */
  void *keys, *bias, *grid, *bases[ARRAYS], *more[MORE_ARRAYS];
};

/* The sizes, the pitch of a row, the rows in a plane, four arrays, the rest, and an int that may be `shape->m`. */
typedef void entry(int, int, int, int, int, void *, void *, void *, void *, struct shape *, int *);

/* These make a scalar live after its nest. */
void keep_integer(unsigned long long);
void keep_real(double);

/* Ends the call. */
_Noreturn void out_of_range(unsigned long index);

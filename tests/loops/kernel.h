/* What the generated kernels and their driver share. */

struct shape {
  int n, m, q, p;
};

/* The sizes, the pitch of a row, the rows in a plane, four arrays, the sizes again,
   and an int that may be one of them. */
typedef void entry(int, int, int, int, int, void *, void *, void *, void *, struct shape *, int *);

struct kernel {
  const char *name;
  entry *run;
  int element_bytes[4];
  int is_real, is_restrict;
  /* Whether it is defined for sizes below 0 and pitches below 1. */
  int takes_negatives;
};

/* Ends with a null name. */
extern const struct kernel kernels[];

/* These make a scalar live after its nest. */
void keep_integer(unsigned long);
void keep_real(double);

/* The arguments of a call: its sizes, its data, and where its arrays and rows lie. */
#pragma once
#include "arena.h"

/* As `Storage::layout` in the generator names them. From TABLE on, an array is a table of rows. */
enum storage { FLAT, RECORDS, FIELD, TABLE, CUBE, SPANS, SLICES, STORAGES };

struct array {
  int element_bytes, may_overlap;
  enum storage storage;
};

/* A line of kernels.txt. The generator's `Contract` explains the fields. */
struct kernel {
  char name[32];
  int is_real, has_ties, largest_size, takes_negatives, takes_null, takes_empty_batches;
  struct array arrays[ARRAYS];
};

/* The first two are what an optimized nest hopes for. BARE lacks whatever the old code does not touch. The rest should
   often fail the run-time test. */
enum layout { ROOMY, EXACT, BARE, SHORT_ROWS, OVERLAPPING, OVERLAPPING_AGAIN, LAYOUTS };

struct call {
  struct shape shape;
  int height, limit_is_m;
  /* For the message if the call fails. */
  char description[512];
};

/* Fills the arena. What follows depends only on the kernel, so that it fails in the same way when it is alone. */
void start_kernel(const struct kernel *kernel);

void lay_out(struct call *call, const struct kernel *kernel, const int sizes[3], enum layout layout);

/* Replaces the arrays and rows that the last run did not touch by null or by garbage. */
void strip(struct call *call, const struct kernel *kernel);

/* The memory that kernels work on, and a record of which bytes the old and the new code load and store. */
#pragma once
#include <stddef.h>

#include "kernel.h"

/* The first regions hold the four arrays. An array starts START bytes into its region. */
enum { MORE = ARRAYS, KEYS, TABLES, REGIONS, START = 64 << 10 };

enum version { OLD, NEW };

extern unsigned char arena[REGIONS][REGION];

/* The size of a region's objects. Code may read between two bytes of one object that the old code touches. */
extern size_t object_bytes[REGIONS];

/* Fills a region with copies of a pattern. `real_bytes` is the size of its floats, or 0. */
void fill_region(int region, const void *pattern, size_t bytes, int real_bytes);

/* Makes what was just written at `start` part of the input. */
void set_input(const void *start, size_t bytes);

/* Puts the input back, keeping what the old code made of it, and counts accesses as those of `version`. */
void start_run(enum version version);

int old_code_touched(const void *start, size_t bytes);

/* Fails unless the new code did what the old code did. */
void compare_runs(void);

/* Fails if anything was written that no comparison has seen. */
void check_rest_of_arena(void);

_Noreturn void fail(const char *format, ...);

#include "layout.h"

#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Where rows are objects of their own, each has ROW_SLOT elements. The pattern's length is a prime. */
enum { PLANES = 4, ROWS = 256, ROW_SLOT = 128, MORE_SLOT = 1024, TABLE_BYTES = 4096, RECORD = 3, PATTERN = 4099 };

struct row {
  uintptr_t begin, bytes;
};

static struct row rows[ARRAYS][ROWS];
static uint64_t state;

static unsigned below(unsigned limit) {
  state = state * 6364136223846793005u + 1;
  return (state >> 33) % limit;
}

#define PICK(choices) choices[below(sizeof choices / sizeof *choices)]

static void describe(struct call *call, const char *format, ...) {
  size_t used = strlen(call->description);
  va_list values;
  va_start(values, format);
  vsnprintf(call->description + used, sizeof call->description - used, format, values);
  va_end(values);
}

/* Some elements are 0, for the kernels that skip those. */
static void fill(int region, int size, int is_real, int has_ties) {
  static const double TIES[] = {0.0, -0.0, 0.0, -0.0, 0.25, -0.25, 0.25, -0.25, NAN};
  static unsigned char pattern[PATTERN * 8];
  for (int at = 0; at < PATTERN * size; at += size) {
    uint64_t bits = below(12) ? (uint64_t)below(1u << 31) << 33 ^ below(1u << 31) : 0;
    double wide = has_ties ? PICK(TIES) : (int64_t)bits * 0x1p-64;
    float narrow = wide;
    if (has_ties) bits %= 4;
    memcpy(&pattern[at], !is_real ? (void *)&bits : size == 4 ? (void *)&narrow : &wide, size);
  }
  fill_region(region, pattern, PATTERN * size, is_real ? size : 0);
}

void start_kernel(const struct kernel *kernel) {
  state = 1;
  for (const char *letter = kernel->name; *letter; letter++) state = state * 131 + *letter;
  for (int array = 0; array < ARRAYS; array++)
    fill(array, kernel->arrays[array].element_bytes, kernel->is_real, kernel->has_ties);
  fill(MORE, kernel->arrays[0].element_bytes, kernel->is_real, kernel->has_ties);
  fill(KEYS, 1, 0, 0);
}

static unsigned char *start_of(int region) { return &arena[region][START]; }

static int is_in_struct(const struct array *array) { return array->storage == RECORDS || array->storage == FIELD; }

/* C lets arrays overlap if they have one type, or if one is of bytes. Members of different structs never do. */
static int may_overlap(const struct kernel *kernel, int first, int second) {
  const struct array *a = &kernel->arrays[first], *b = &kernel->arrays[second];
  if (!a->may_overlap || !b->may_overlap) return 0;
  if (is_in_struct(a) && is_in_struct(b)) return a->storage == b->storage && a->element_bytes == b->element_bytes;
  return a->element_bytes == b->element_bytes || a->element_bytes == 1 || b->element_bytes == 1;
}

/* With several overlaps at once, any two arrays may meet by way of a third. */
static int all_may_overlap(const struct kernel *kernel) {
  for (int first = 0; first < ARRAYS; first++)
    for (int second = 0; second < first; second++)
      if (!may_overlap(kernel, first, second)) return 0;
  return 1;
}

/* A distance in elements at which two arrays coincide, just touch or just miss each other. */
static int any_gap(const int sizes[3], int pitch) {
  int last = (sizes[below(3)] - 1) * pitch;
  last += sizes[below(3)] - 1;
  int gaps[] = {0, 1, 2, 5, pitch - 1, pitch, pitch + 1, last, last, last + 1};
  int gap = PICK(gaps);
  return below(2) ? gap : -gap;
}

static void overlap(struct call *call, const struct kernel *kernel, const int sizes[3]) {
  struct shape *shape = &call->shape;
  /* Most stores go to the first two arrays. */
  int moved = below(2), host = (moved + 1 + below(ARRAYS - 1)) % ARRAYS, gap = any_gap(sizes, shape->p);
  const struct array *array = &kernel->arrays[moved];
  /* A table has other ways to overlap, so it often stays. */
  if (may_overlap(kernel, moved, host) && (array->storage < TABLE || below(3) == 0)) {
    shape->bases[moved] = start_of(host) + gap * array->element_bytes * (array->storage == RECORDS ? RECORD : 1);
    describe(call, " %c=%c%+d", 'a' + moved, 'a' + host, gap);
  }
  if (!kernel->is_real && array->may_overlap && below(3) == 0) {
    shape->keys = start_of(moved) + gap;
    describe(call, " keys=%c%+d", 'a' + moved, gap);
  }
  /* The first stays, since it may be the start of a struct. */
  int further = 1 + below(MORE_ARRAYS / 2), other = below(MORE_ARRAYS / 2);
  int is_on_a = kernel->arrays[0].may_overlap && below(2);
  unsigned char *target = is_on_a ? start_of(0) : shape->more[other];
  shape->more[further] = target + gap * kernel->arrays[0].element_bytes;
  describe(call, is_on_a ? " x%d=a%+d" : " x%d=%+d+x%d", further, gap, other);
}

static unsigned char *table_of(int array) { return start_of(TABLES) + 2 * array * TABLE_BYTES; }

static void write_table(int array, const struct array *type) {
  uintptr_t *word = (uintptr_t *)table_of(array);
  for (const struct row *row = rows[array]; row < rows[array] + ROWS; row++) {
    *word++ = row->begin;
    if (type->storage == SPANS) *word++ = row->begin + row->bytes;
    if (type->storage == SLICES) *word++ = row->bytes / type->element_bytes;
  }
  set_input(table_of(array), 2 * TABLE_BYTES);
}

static void reorder_rows(struct call *call, int array, int count) {
  int order = below(3);
  for (int row = 0; order > 0 && row < count; row++) {
    int other = order == 1 ? count - 1 - row : row + (int)below(count - row);
    if (other < row) break;
    struct row old = rows[array][row];
    rows[array][row] = rows[array][other];
    rows[array][other] = old;
  }
  if (order > 0) describe(call, " %c:%s", 'a' + array, order == 1 ? "descending" : "permuted");
}

/* Repeats a row, lays it over another, takes it from another array or changes its length. */
static void spoil_row(struct call *call, const struct kernel *kernel, int array, int largest) {
  int size = kernel->arrays[array].element_bytes, host = below(2) ? array : (int)below(ARRAYS);
  int spoiled = below(largest), other = below(largest), gaps[] = {0, 0, 0, 1, -1, largest - 1, 1 - largest, largest};
  int gap = PICK(gaps);
  struct row *row = &rows[array][spoiled];
  if (kernel->arrays[array].storage >= SPANS && below(2)) {
    row->bytes = below(largest + 5) * size;
    describe(call, " length(%c[%d])=%d", 'a' + array, spoiled, (int)row->bytes / size);
  } else if (host == array || all_may_overlap(kernel)) {
    uintptr_t begin = rows[host][other].begin;
    row->begin = begin - begin % size + gap * size;
    describe(call, " %c[%d]=%c[%d]%+d", 'a' + array, spoiled, 'a' + host, other, gap);
  }
}

static void lay_out_tables(struct call *call, const struct kernel *kernel, enum layout layout, int largest) {
  struct shape *shape = &call->shape;
  for (int array = 0; array < ARRAYS; array++) {
    int size = kernel->arrays[array].element_bytes, is_table = kernel->arrays[array].storage >= TABLE;
    int are_apart = is_table && layout != EXACT && layout != SHORT_ROWS;
    int step = (are_apart ? ROW_SLOT : shape->p) * size, length = layout == EXACT ? largest : largest + 4;
    for (int row = 0; row < ROWS; row++)
      rows[array][row] = (struct row){(uintptr_t)shape->bases[array] + row * step, length * size};
    if (are_apart && layout < OVERLAPPING) object_bytes[array] = step;
    if (is_table) reorder_rows(call, array, below(2) ? largest : largest + 8);
  }
  for (int array = 0; array < ARRAYS; array++) {
    const struct array *type = &kernel->arrays[array];
    if (type->storage < TABLE) continue;
    if (layout >= OVERLAPPING && below(array < 2 ? 3 : 2)) spoil_row(call, kernel, array, largest);
    void **table = (void **)table_of(array), **planes = (void **)(table_of(array) + TABLE_BYTES);
    for (int plane = 0; plane < PLANES; plane++) planes[plane] = table + plane * call->height;
    if (type->storage == CUBE && layout >= OVERLAPPING && below(3) == 0) {
      planes[1] = planes[0];
      describe(call, " %c[1]=%c[0]", 'a' + array, 'a' + array);
    }
    write_table(array, type);
    shape->bases[array] = type->storage == CUBE ? planes : table;
  }
}

/* The first four extents may be an array's, so their product stays small enough for a region. */
static void choose_batches(struct call *call, const struct kernel *kernel, enum layout layout) {
  static const int EXTENTS[] = {1, 2, 2, 2, 3};
  struct shape *shape = &call->shape;
  int empty = kernel->takes_empty_batches && layout >= BARE ? (int)below(4 * BATCHES) : BATCHES, product = 1;
  describe(call, " e=");
  for (int batch = 0; batch < BATCHES; batch++) {
    int extent = PICK(EXTENTS);
    if (product * extent > (batch < 4 ? 24 : 72)) extent = 1;
    product *= extent;
    shape->tiny[batch] = batch == empty ? 0 : extent;
    shape->padded[batch] = shape->tiny[batch] + shape->span - 1;
    describe(call, "%d", shape->tiny[batch]);
  }
}

/* A Fortran array has twice as many columns as rows, and is a section of one that is twice as wide again. */
static void choose_section(struct call *call, enum layout layout, int largest) {
  static const int STEPS[][2] = {{1, 1}, {1, 1}, {2, 1}, {-1, 1}, {1, -1}, {-2, -1}};
  const int *steps = layout == ROOMY ? STEPS[0] : PICK(STEPS);
  call->shape.rows = largest + 16;
  for (int axis = 0; axis < 2; axis++) {
    int *triplet = call->shape.section[axis], extent = (2 - axis) * call->shape.rows;
    int distance = (extent - 1) * steps[axis];
    triplet[0] = distance < 0 ? 1 - distance : 1;
    triplet[1] = triplet[0] + distance;
    triplet[2] = steps[axis];
  }
  describe(call, " steps=%d,%d", steps[0], steps[1]);
}

void lay_out(struct call *call, const struct kernel *kernel, const int sizes[3], enum layout layout) {
  static const int REACHES[] = {0, 1, 1, 1, 2, 2, 3, 7}, FLAGS[] = {0, 1, 1, 3};
  static const float BETAS[] = {0, -0.0f, 1, 0.5f, 0.5f, NAN};
  int largest = 1;
  for (int i = 0; i < 3; i++) largest = sizes[i] > largest ? sizes[i] : largest;

  int pitch = largest < 20 ? 2 * largest + 12 + below(4) : 61 + below(4), height = largest + 10;
  if (layout == EXACT) pitch = largest + below(3), height = largest + below(3);
  if (layout == SHORT_ROWS) pitch = below(2) ? largest - 1 : (int)below(7) - 3, height = 1 + below(height);
  if (pitch < 1 && !kernel->takes_negatives) pitch = 1;

  *call = (struct call){{sizes[0], sizes[1], sizes[2], pitch}, height, layout >= OVERLAPPING && below(2)};
  struct shape *shape = &call->shape;
  shape->flag = PICK(FLAGS), shape->reach = PICK(REACHES), shape->span = 1 + below(4), shape->beta = PICK(BETAS);
  /* Only then is each thread sure to have cells of its own. */
  shape->threads = layout == ROOMY && largest < 20 ? 2 + below(3) : 1;
  shape->keys = start_of(KEYS), shape->grid = start_of(0);
  shape->bias = below(3) ? start_of(MORE) + REGION * 3 / 4 : NULL;
  describe(call, "%s: n=%d m=%d q=%d p=%d h=%d", kernel->name, shape->n, shape->m, shape->q, pitch, height);
  describe(call, " flag=%d reach=%d span=%d beta=%g", shape->flag, shape->reach, shape->span, shape->beta);
  describe(call, " threads=%d%s%s", shape->threads, shape->bias ? "" : " bias=0", call->limit_is_m ? " limit=&m" : "");
  choose_batches(call, kernel, layout);
  choose_section(call, layout, largest);

  for (int region = 0; region < REGIONS; region++) object_bytes[region] = region == TABLES ? TABLE_BYTES : REGION;
  for (int array = 0; array < ARRAYS; array++) shape->bases[array] = start_of(array);
  int slot = MORE_SLOT * kernel->arrays[0].element_bytes;
  for (int array = 0; array < MORE_ARRAYS; array++) shape->more[array] = start_of(MORE) + array * slot;
  if (layout == ROOMY) object_bytes[MORE] = slot;
  if (layout >= OVERLAPPING) overlap(call, kernel, sizes);
  lay_out_tables(call, kernel, layout, largest);
}

void strip(struct call *call, const struct kernel *kernel) {
  uintptr_t nowhere = below(2) ? 0 : 64;
  describe(call, " untouched=%d", (int)nowhere);
  for (int array = 0; array < ARRAYS; array++) {
    const struct array *type = &kernel->arrays[array];
    int is_table = type->storage >= TABLE;
    int is_touched =
        is_table ? old_code_touched(table_of(array), 2 * TABLE_BYTES) : old_code_touched(arena[array], REGION);
    call->shape.is_untouched[array] = !is_touched;
    if (!is_touched && kernel->takes_null) call->shape.bases[array] = NULL;
    if (!is_table) continue;
    for (struct row *row = rows[array]; row < rows[array] + ROWS; row++)
      if (!old_code_touched((void *)row->begin, ROW_SLOT * type->element_bytes)) row->begin = nowhere;
    write_table(array, type);
  }
}

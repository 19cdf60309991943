// Compresses and restores mixed data under many settings, and prints a digest of each stream.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "zlib.h"

#define REQUIRE(condition)                                                                         \
  if (!(condition)) {                                                                              \
    fprintf(stderr, "line %d: %s\n", __LINE__, #condition);                                        \
    exit(1);                                                                                       \
  }

enum { SIZE = 1 << 19 };
static unsigned char data[SIZE], packed[2 * SIZE], restored[SIZE];

static unsigned below(unsigned limit) {
  static unsigned long long state = 42;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (state >> 33) % limit;
}

// Stretches of skewed letters, noise, runs, and repeats from near and far.
static void generate(void) {
  for (unsigned at = 0; at < SIZE;) {
    unsigned kind = below(8), distance = 1 + below(1 + below(40000));
    for (unsigned end = at + 1 + below(1 + below(300)); at < end && at < SIZE; at++) {
      if (kind < 3 || distance > at)
        data[at] = 'a' + below(1 + below(26));
      else if (kind == 3)
        data[at] = below(256);
      else
        data[at] = data[at - (kind == 4 ? 1 : distance)];
    }
  }
}

// Feeds uneven pieces, so that streams stop and resume in every state.
static unsigned long pack(int level, int window_bits, int strategy) {
  z_stream stream = {.next_in = data, .next_out = packed, .avail_out = sizeof packed};
  REQUIRE(deflateInit2(&stream, level, Z_DEFLATED, window_bits, 1 + below(9), strategy) == Z_OK);
  while (stream.total_in < SIZE) {
    stream.avail_in = 1 + below(SIZE - stream.total_in) / 4;
    REQUIRE(deflate(&stream, below(4) ? Z_NO_FLUSH : Z_SYNC_FLUSH) == Z_OK);
  }
  REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK);
  return stream.total_out;
}

static int unpack(unsigned long size, int window_bits) {
  z_stream stream = {.next_in = packed, .next_out = restored};
  REQUIRE(inflateInit2(&stream, window_bits) == Z_OK);
  memset(restored, 0, SIZE);
  int status;
  do {
    unsigned long input = size - stream.total_in, output = SIZE - stream.total_out;
    stream.avail_in = input < 700 ? input : 1 + below(700);
    stream.avail_out = output < 3000 ? output : 1 + below(3000);
    status = inflate(&stream, Z_NO_FLUSH);
  } while (status == Z_OK);
  printf(" | %d %lu %s", status, stream.total_out, stream.msg ? stream.msg : "-");
  inflateEnd(&stream);
  return status;
}

int main(void) {
  generate();
  const int window_bits[] = {15, 9, -12, 16 + 15}; // zlib twice, raw, gzip
  for (int level = 0; level <= 9; level++) {
    for (int strategy = Z_DEFAULT_STRATEGY; strategy <= Z_FIXED; strategy++) {
      int bits = window_bits[(level + strategy) % 4];
      unsigned long size = pack(level, bits, strategy);
      unsigned long crc = crc32(0, packed, size), adler = adler32(1, packed, size);
      printf("%d %d: %lu %08lx %08lx", level, strategy, size,
             crc32_combine(crc, crc, size), adler32_combine(adler, adler, size));
      REQUIRE(unpack(size, bits) == Z_STREAM_END && memcmp(data, restored, SIZE) == 0);
      packed[below(size)] ^= 1 << below(8);
      unpack(size, bits);
      putchar('\n');
    }
  }
}

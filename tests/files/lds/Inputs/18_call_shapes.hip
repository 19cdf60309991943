// Three variables in a triangle, so that no fixed address is free, behind calls of every shape:
// nested, recursive and indirect.
#define KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size(256, 256))) void
#define DEVICE __attribute__((device, noinline))
#define SHARED __attribute__((shared))
#define TID __builtin_amdgcn_workitem_id_x()
#define SYNC() (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
                __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
typedef unsigned uint;

static SHARED uint red[256], green[256], blue[256];
extern SHARED uint extra[];

static DEVICE uint climb_red(uint i) { return i ? climb_red(i / 2) * 3 ^ red[i] : red[7]; }
static DEVICE uint climb_green(uint i) { return i ? climb_green(i / 2) * 5 ^ green[i] : green[9]; }
static DEVICE uint climb_blue(uint i) { return i ? climb_blue(i / 2) * 7 ^ blue[i] : blue[1]; }
static DEVICE uint outer_red(uint i) { return climb_red(i) + red[255 - i]; }
static DEVICE uint outer_green(uint i) { return climb_green(i) + green[255 - i]; }
static DEVICE uint outer_blue(uint i) { return climb_blue(i) + blue[255 - i]; }

static DEVICE uint ahead(uint i) { return extra[(i + 1) % 256]; }
static DEVICE uint behind(uint i) { return extra[(i - 1) % 256] + 1; }
static __attribute__((device)) uint (*const neighbours[2])(uint) = {ahead, behind};

#define PAIR(first, second)                                \
  first[TID] = in[TID], second[TID] = in[256 + TID];       \
  SYNC();                                                  \
  out[TID] = outer_##first(TID) * 11 + outer_##second(TID)
#define NEIGHBOUR extra[TID] = in[512 + TID], SYNC(), out[TID] ^= neighbours[n % 2](TID)

KERNEL yellow(const uint *in, uint *out, uint n) { PAIR(red, green); }
KERNEL cyan(const uint *in, uint *out, uint n) { PAIR(green, blue); }
KERNEL magenta(const uint *in, uint *out, uint n) { PAIR(blue, red), NEIGHBOUR; }
KERNEL grey(const uint *in, uint *out, uint n) { NEIGHBOUR; }

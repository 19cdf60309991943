; Vectors, register tiles, panels and tiles in time keep every bit, and touch nothing past an array's end.
; On AArch64, LLVM fuses some steps of a sum and not others, so there none is fused.
; RUN: same() { ${runner:-} ./$1.plain $sizes > plain.txt && ${runner:-} ./$1 $sizes | cmp - plain.txt; }; \
; RUN:   sizes='0 1 2 7 8 9 31 33 63 65 97 193 270 389'; \
; RUN:   %S/Inputs/dense %P sse | FileCheck %s && same sse && \
; RUN:   %S/Inputs/dense %P narrow -march=native -mno-avx512f | FileCheck %s && same narrow && \
; RUN:   %S/Inputs/dense %P native -march=native | FileCheck %s && same native && \
; RUN:   %S/Inputs/dense %P neon --target=aarch64-linux-gnu -fuse-ld=lld -static -ffp-contract=off | FileCheck %s && \
; RUN:   sizes='1 9 33 97' runner=qemu-aarch64 same neon

; CHECK: dense.c:11:{{.*}} unrolled `i` by {{.}}, vectorized `j` by {{.*}}, packed `b[k][j]`
; CHECK: dense.c:15:{{.*}} vectorized `j` by {{.*}}, packed `b[j][k]`, buffered `sum`
; CHECK: dense.c:23:{{.*}} vectorized `j`
; CHECK: dense.c:27:{{.*}} sank statements {{.*}} vectorized `j`
; CHECK: dense.c:34:{{.*}} sank statements {{.*}} vectorized `j`
; CHECK: dense.c:44:{{.*}} skewed `i` by `t`, skewed `j` by `t`, {{.*}} tiled `t` x `i` x `j`
; CHECK: dense.c:51:{{.*}} skewed `i` by `t`, skewed `j` by `t`, {{.*}} tiled

; The widest registers are used, unless the user has set a width.
; RUN: assembly() { %S/Inputs/dense %P out.s -S --target=x86_64-linux-gnu "$@" > /dev/null; }; \
; RUN:   assembly -march=skylake-avx512 && grep -q 'vfmadd.*pd.*zmm.*zmm' out.s && \
; RUN:   assembly -march=skylake-avx512 -mprefer-vector-width=256 && not grep -q zmm out.s

; The strips follow the processor's second cache.
; RUN: %S/Inputs/dense %P out.s -S -march=haswell | grep 'dense.c:11:.* tiled `j` x `k` by 96 x 96'
; RUN: %S/Inputs/dense %P out.s -S -march=alderlake | grep 'dense.c:11:.* tiled `j` x `k` by 288 x 288'

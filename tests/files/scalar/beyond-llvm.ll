; What LLVM's -O2 leaves gets shorter, look-alikes stay, and all give the same results.
; RUN: clang-22 -O2 -fno-slp-vectorize -S -emit-llvm %S/Inputs/beyond-llvm.c -o before.ll
; RUN: eqopt before.ll --rules scalar --cost size -o after.ll
; RUN: lli-22 before.ll > expected && lli-22 after.ll | cmp - expected
; RUN: eqopt before.ll --rules scalar | lli-22 | cmp - expected
; RUN: FileCheck %s < after.ll

; CHECK-LABEL: define {{.*}} @optional_floor_uint32_t(
; CHECK-NEXT:    @llvm.umax.i32(i32 %0, i32 %1)
; CHECK-NEXT:    ret
; CHECK-LABEL: define {{.*}} @floor_in_two_steps_uint32_t(
; CHECK-NEXT:    @llvm.umax.i32(i32 %0, i32 60)
; CHECK-NEXT:    ret
; CHECK-LABEL: define {{.*}} @floor_that_wraps_uint32_t(
; CHECK:         add i32 %{{.*}}, -30
; CHECK-LABEL: define {{.*}} @middle_uint32_t(
; CHECK-NOT:     = {{add|sub}}
; CHECK-LABEL: define {{.*}} @all_ones_already_uint32_t(
; CHECK-NEXT:    ret i32 %0
; CHECK-LABEL: define {{.*}} @zero_but_another_uint32_t(
; CHECK:         select
; CHECK-LABEL: define {{.*}} @drop_if_present_uint32_t(
; CHECK-NOT:     icmp
; CHECK-LABEL: define {{.*}} @common_flag_uint32_t(
; CHECK-NOT:     icmp
; CHECK-LABEL: define {{.*}} @last_full_block_uint32_t(
; CHECK-NEXT:    add i32 %0, -1
; CHECK-NEXT:    and i32 %{{.*}}, -32
; CHECK-NEXT:    ret
; CHECK-LABEL: define {{.*}} @last_uneven_block_uint32_t(
; CHECK:         select
; CHECK-LABEL: define {{.*}} @next_block_uint32_t(
; CHECK-NEXT:    add i32 %0, 15
; CHECK-NEXT:    and i32 %{{.*}}, -16
; CHECK-NEXT:    ret
; CHECK-LABEL: define {{.*}} @difference_by_borrows_uint32_t(
; CHECK-NEXT:    sub i32 %0, %1
; CHECK-NEXT:    ret
; CHECK-LABEL: define {{.*}} @set_and_toggle_uint32_t(
; CHECK-NOT:     {{ 80$}}
; CHECK:         ret

; CHECK-LABEL: define {{.*}} @mix_uint64_t(
; CHECK-NEXT:    [[PRODUCT:%.*]] = mul i64 %0, 77
; CHECK-NEXT:    @llvm.fshl.i64(i64 [[PRODUCT]], i64 [[PRODUCT]], i64 9)
; CHECK-LABEL: define {{.*}} @near_mix_uint64_t(
; CHECK-NOT:     fshl
; CHECK-LABEL: define {{.*}} @hex_digits_uint64_t(
; CHECK-NEXT:    @llvm.ctlz.i64(i64 %0, i1 false)
; CHECK-NOT:     select
; CHECK-LABEL: define {{.*}} @hex_digits_plus_one_uint64_t(
; CHECK:         select
; CHECK-LABEL: define {{.*}} @previous_row_uint64_t(
; CHECK:         mul
; CHECK-NOT:     mul
; CHECK-LABEL: define {{.*}} @vote_uint64_t(
; CHECK:         store {{.*}} @also_stored
; CHECK-NEXT:    and
; CHECK-NEXT:    xor
; CHECK-NEXT:    ret

; CHECK-LABEL: define {{.*}} @relative_min_int32_t(
; CHECK-NEXT:    @llvm.smin.i32(i32 %0, i32 %1)
; CHECK-NEXT:    ret
; CHECK-LABEL: define {{.*}} @at_least_base_int32_t(
; CHECK-NEXT:    @llvm.smax.i32(i32 %0, i32 %2)
; CHECK-NEXT:    ret
; CHECK-LABEL: define {{.*}} @nearer_end_int32_t(
; CHECK-NEXT:    icmp sgt i32 %1, -7

; CHECK-LABEL: define {{.*}} @quintic(
; CHECK-COUNT-5: fmul
; CHECK-NOT:     fmul
; CHECK:         ret

define i1 @low_bit_as_bool(i16 %x) {
  %r = trunc i16 %x to i1
  ret i1 %r
}

define i32 @scaled_sum_shares_term(i32 %a, i32 %b) {
  %left = mul i32 %a, 56
  %right = mul i32 %b, 35
  %r = sub i32 %left, %right
  ret i32 %r
}

define i1 @range_check_split_by_flag(i1 %on, i16 %n) {
  %off = add i16 %n, -300
  %inside = icmp ult i16 %off, 700
  %r = select i1 %on, i1 %inside, i1 false
  ret i1 %r
}

define i32 @funnel_of_sign_fill(i32 %x) {
  %r = ashr i32 %x, 31
  ret i32 %r
}

define i16 @halve_odd_plus_value(i64 %a, i64 %b) {
  %next = add i64 %b, 1
  %half = lshr i64 %next, 1
  %sum = add i64 %half, %a
  %r = trunc i64 %sum to i16
  ret i16 %r
}

define i16 @tag_bits_join_addend(i16 %w, i16 %n) {
  %scaled = shl i16 %n, 2
  %field = add i16 %scaled, 11
  %r = or i16 %field, %w
  ret i16 %r
}

define i32 @shift_by_biased_trailing_zeros(i32 %x) {
  %aligned = and i32 %x, -260
  %v = or disjoint i32 %aligned, 256
  %zeros = call i32 @llvm.cttz.i32(i32 %v, i1 true)
  %r = lshr i32 800, %zeros
  ret i32 %r
}

define i32 @index_clamp_through_offset(i32 %i, i32 %n) {
  %empty = icmp slt i32 %n, 1
  %last = add nsw i32 %n, -1
  %capped = call i32 @llvm.smin.i32(i32 %i, i32 %last)
  %r = select i1 %empty, i32 0, i32 %capped
  ret i32 %r
}

define i32 @quotient_fixed_by_ranges(i32 noundef %a, i32 noundef %b, i32 noundef %c) {
  %a.off = add i32 %a, -100
  %a.ok = icmp ult i32 %a.off, 10
  call void @llvm.assume(i1 %a.ok)
  %b.off = add i32 %b, -28
  %b.ok = icmp ult i32 %b.off, 5
  call void @llvm.assume(i1 %b.ok)
  %r = sub i32 3, %c
  ret i32 %r
}

define i64 @exact_division_of_last_offset(i64 %n) {
  %narrow = trunc nuw nsw i64 %n to i8
  %index = add i8 %narrow, -1
  %r = sext i8 %index to i64
  ret i64 %r
}

define i1 @divisibility_common_factor(i8 noundef %a, i8 noundef %b, i8 noundef %k) {
  %rem = urem i8 %a, %b
  %r = icmp eq i8 %rem, 0
  ret i1 %r
}

define i16 @saturating_float_to_unsigned(float %x) {
  %r = call i16 @llvm.fptoui.sat.i16.f32(float %x)
  ret i16 %r
}

define i1 @parity_of_summed_popcounts(i16 %a, i16 %b) {
  %diff = xor i16 %a, %b
  %total = call i16 @llvm.ctpop.i16(i16 %diff)
  %r = trunc i16 %total to i1
  ret i1 %r
}

define i1 @masked_word_against_byte(i8 %b, i64 %w) {
  %low = trunc i64 %w to i8
  %r = icmp ugt i8 %low, %b
  ret i1 %r
}

define i8 @minimum_in_narrow_type(i32 %w, i8 %b) {
  %low = trunc i32 %w to i8
  %r = call i8 @llvm.umin.i8(i8 %low, i8 %b)
  ret i8 %r
}

define double @converted_value_needs_no_cap(i16 %n) {
  %r = uitofp nneg i16 %n to double
  ret double %r
}

define <2 x float> @lane_meets_poison(float noundef %a, float noundef %b) {
  %one = insertelement <2 x float> poison, float %a, i64 0
  %r = fadd <2 x float> %one, <float 0.5, float poison>
  ret <2 x float> %r
}

define <4 x i32> @two_shuffles_across_bitcast(<16 x i8> %v) {
  %quads = shufflevector <16 x i8> %v, <16 x i8> poison, <16 x i32> <i32 0, i32 0, i32 0, i32 0, i32 1, i32 1, i32 1, i32 1, i32 2, i32 2, i32 2, i32 2, i32 3, i32 3, i32 3, i32 3>
  %r = bitcast <16 x i8> %quads to <4 x i32>
  ret <4 x i32> %r
}

define i1 @known_bit_of_small_product(i16 %x) {
  ret i1 true
}

define i1 @two_length_checks_merge(ptr noundef %p, i64 noundef %len) {
entry:
  %short = icmp slt i64 %len, 2
  br i1 %short, label %done, label %read
read:
  %char = load i8, ptr %p
  %match = icmp eq i8 %char, 47
  br label %done
done:
  %r = phi i1 [ false, %entry ], [ %match, %read ]
  ret i1 %r
}

define i16 @small_value_shifted_out(i16 noundef %v, i16 noundef %k) {
  %v.ok = icmp ult i16 %v, 2
  call void @llvm.assume(i1 %v.ok)
  %k.off = add i16 %k, -1
  %k.ok = icmp ult i16 %k.off, 2
  call void @llvm.assume(i1 %k.ok)
  ret i16 %k
}

define i64 @difference_reuses_successor(i64 %lo, i64 %hi, ptr %out) {
  %end = add i64 %hi, 1
  store i64 %end, ptr %out, align 8
  %r = sub i64 %end, %lo
  ret i64 %r
}

define i1 @two_moving_bits_tested(i16 %f, i32 %k) {
  %count = trunc i32 %k to i16
  %mask = shl i16 9, %count
  %bits = and i16 %f, %mask
  %r = icmp ne i16 %bits, 0
  ret i1 %r
}

define i1 @biased_sum_below_next(i32 %a, i32 %b) {
  %sum = add nuw i32 %a, %b
  %r = icmp eq i32 %sum, 0
  ret i1 %r
}

define i1 @equality_inside_other_test(i32 %w) {
  %high = lshr i32 %w, 16
  %code = trunc nuw i32 %high to i16
  %flipped = xor i16 %code, 96
  %off = add i16 %flipped, -5000
  %r = icmp ult i16 %off, -4968
  ret i1 %r
}

define i1 @order_keys_equal(i64 %a, i64 %b) {
  %r = icmp eq i64 %a, %b
  ret i1 %r
}

define i1 @above_own_negation(i16 %x) {
  %r = icmp sgt i16 %x, 0
  ret i1 %r
}

define i32 @smear_between_bit_reversals(i32 noundef %x) {
  %moved = shl i32 %x, 3
  %r = or i32 %moved, %x
  ret i32 %r
}

define i1 @exact_quotient_compared(i8 %a, i8 %b, i8 %d) {
  %r = icmp ugt i8 %a, %b
  ret i1 %r
}

define i16 @next_power_of_two(i16 noundef %x) {
  %prev = add i16 %x, -1
  %zeros = call i16 @llvm.ctlz.i16(i16 %prev, i1 false)
  %neg = sub nsw i16 0, %zeros
  %count = and i16 %neg, 15
  %r = shl nuw i16 1, %count
  ret i16 %r
}

define i64 @round_up_by_ceiling_quotient(i64 noundef %n) {
  %bumped = add i64 %n, 15
  %r = and i64 %bumped, -16
  ret i64 %r
}

define i32 @widen_after_float_to_int(float %x) {
  %r = fptosi float %x to i32
  ret i32 %r
}

define i1 @nan_test_after_narrowing(double %x) {
  %r = fcmp ord double %x, 0.0
  ret i1 %r
}

define i1 @checked_product_below_limit(i16 %n) {
  %r = icmp ult i16 %n, 84
  ret i1 %r
}

define i16 @four_minterms_of_three(i16 noundef %a, i16 noundef %b, i16 noundef %c) {
  %either = or i16 %b, %c
  %diff = xor i16 %either, %a
  %r = xor i16 %diff, -1
  ret i16 %r
}

define i1 @conjunct_decides_inner_or(i32 noundef %a, i32 noundef %b, i32 noundef %c) {
  %has.c = icmp ne i32 %c, 0
  %differs = icmp ne i32 %a, 1
  %r = and i1 %differs, %has.c
  ret i1 %r
}

define i1 @packed_flags_both_set(i1 %p, i1 %q) {
  %r = and i1 %p, %q
  ret i1 %r
}

define i32 @times_one_or_two(i32 noundef %k, i32 noundef %v) {
  %small = icmp ult i32 %k, 2
  %count = select i1 %small, i32 %k, i32 0
  %r = shl i32 %v, %count
  ret i32 %r
}

define i1 @flag_shifted_by_flag(i1 %p, i1 %q) {
  %not.q = xor i1 %q, true
  %r = and i1 %p, %not.q
  ret i1 %r
}

define i1 @saturating_decrement_unchanged(i32 %x) {
  %r = icmp eq i32 %x, 0
  ret i1 %r
}

define double @finite_minus_itself(double nofpclass(nan inf) %x) {
  ret double 0.0
}

define i1 @sign_test_of_scaled_float(float %x) {
  %r = fcmp ogt float %x, 0.0
  ret i1 %r
}

define i1 @magnitude_of_root_compared(float %x) {
  %root = call float @llvm.sqrt.f32(float %x)
  %r = fcmp ogt float %root, 0.25
  ret i1 %r
}

define i8 @mask_of_clear_top_bit(i32 %x) {
  %r = trunc i32 %x to i8
  ret i8 %r
}

define i1 @field_range_checked_in_place(i64 %w) {
  %field = and i64 %w, 258048
  %off = add nsw i64 %field, -12288
  %r = icmp ult i64 %off, 20480
  ret i1 %r
}

define i32 @digit_count_at_least_one(i32 noundef %x) {
  %odd = or i32 %x, 1
  %zeros = call i32 @llvm.ctlz.i32(i32 %odd, i1 true)
  %bumped = sub nuw nsw i32 39, %zeros
  %r = lshr i32 %bumped, 3
  ret i32 %r
}

define i16 @quotient_capped_by_select(i16 %x) {
  %quot = sdiv i16 %x, 4
  %r = call i16 @llvm.smin.i16(i16 %quot, i16 1)
  ret i16 %r
}

define i32 @switch_spells_out_widening(i8 %x) {
  %r = zext i8 %x to i32
  ret i32 %r
}

define i1 @offset_difference_equals_offset(i32 %a, i32 %b) {
  %r = icmp eq i32 %a, %b
  ret i1 %r
}

define i1 @halving_two_by_a_flag(i16 noundef %k) {
  %ok = icmp ult i16 %k, 2
  call void @llvm.assume(i1 %ok)
  ret i1 true
}

define i16 @larger_of_saturating_sums(i16 %a, i16 %b, i16 %c) {
  %most = call i16 @llvm.umax.i16(i16 %b, i16 %c)
  %r = call i16 @llvm.uadd.sat.i16(i16 %a, i16 %most)
  ret i16 %r
}

define i16 @count_fits_own_mask(i16 %k) {
  ret i16 %k
}

define i16 @switch_spells_out_narrowing(i64 %x) {
  %r = trunc i64 %x to i16
  ret i16 %r
}

define i1 @equality_through_third_value(i16 %a, i16 %b, i16 %c) {
  %r = icmp eq i16 %a, %b
  ret i1 %r
}

define i64 @partner_index_by_parity(i64 %i) {
  %r = xor i64 %i, 1
  ret i64 %r
}

define i1 @null_test_of_higher_pointer(ptr %p, ptr %q) {
  %r = icmp eq ptr %p, null
  ret i1 %r
}

define i1 @saturating_sum_never_drops(i16 %x, i16 %d) {
  ret i1 true
}

define i1 @range_check_needs_no_widening(i32 noundef %x) {
  %off = add i32 %x, 512
  %r = icmp ult i32 %off, 1024
  ret i1 %r
}

define i64 @offsets_cancel_across_widening(i16 %n) {
  %r = zext i16 %n to i64
  ret i64 %r
}

define i1 @both_lanes_by_select_chain(<2 x i16> %a, <2 x i16> %b) {
  %less = icmp ult <2 x i16> %a, %b
  %fixed = freeze <2 x i1> %less
  %r = call i1 @llvm.vector.reduce.and.v2i1(<2 x i1> %fixed)
  ret i1 %r
}

declare float @llvm.sqrt.f32(float)
declare i1 @llvm.vector.reduce.and.v2i1(<2 x i1>)
declare i16 @llvm.ctlz.i16(i16, i1)
declare i16 @llvm.ctpop.i16(i16)
declare i16 @llvm.fptoui.sat.i16.f32(float)
declare i16 @llvm.smin.i16(i16, i16)
declare i16 @llvm.uadd.sat.i16(i16, i16)
declare i16 @llvm.umax.i16(i16, i16)
declare i32 @llvm.ctlz.i32(i32, i1)
declare i32 @llvm.cttz.i32(i32, i1)
declare i32 @llvm.smin.i32(i32, i32)
declare i8 @llvm.umin.i8(i8, i8)
declare void @llvm.assume(i1)

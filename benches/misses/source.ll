; (x & 1) != 0 = trunc x to i1
define i1 @low_bit_as_bool(i16 %x) {
  %low = and i16 %x, 1
  %r = icmp ne i16 %low, 0
  ret i1 %r
}

; 91a - 35(a + b) = 56a - 35b
define i32 @scaled_sum_shares_term(i32 %a, i32 %b) {
  %sum = add nsw i32 %b, %a
  %left = mul nsw i32 %a, 91
  %right.neg = mul i32 %sum, -35
  %r = add i32 %right.neg, %left
  ret i32 %r
}

; (on & n >u 299) && n <u 1000 = on && n - 300 <u 700, given samesign
define i1 @range_check_split_by_flag(i1 %on, i16 %n) {
  %above = icmp samesign ugt i16 %n, 299
  %both = and i1 %on, %above
  %below = icmp samesign ult i16 %n, 1000
  %r = select i1 %both, i1 %below, i1 false
  ret i1 %r
}

; with s = x >>s 31: fshl(s, x, 1) = s
define i32 @funnel_of_sign_fill(i32 %x) {
  %sign = ashr i32 %x, 31
  %r = call i32 @llvm.fshl.i32(i32 %sign, i32 %x, i32 1)
  ret i32 %r
}

; trunc(((2a | 1) + b) >> 1) = trunc(a + ((b + 1) >> 1))
define i16 @halve_odd_plus_value(i64 %a, i64 %b) {
  %twice = shl i64 %a, 1
  %odd = or disjoint i64 %twice, 1
  %sum = add i64 %odd, %b
  %half = lshr i64 %sum, 1
  %r = trunc i64 %half to i16
  ret i16 %r
}

; (w | ((n << 2) + 8)) | 3 = w | ((n << 2) + 11)
define i16 @tag_bits_join_addend(i16 %w, i16 %n) {
  %scaled = shl i16 %n, 2
  %field = add i16 %scaled, 8
  %word = or i16 %w, %field
  %r = or i16 %word, 3
  ret i16 %r
}

; with v = (x & ~3) | 0x100: 200 >> (cttz v - 2) = 800 >> cttz v
define i32 @shift_by_biased_trailing_zeros(i32 %x) {
  %aligned = and i32 %x, -260
  %v = or disjoint i32 %aligned, 256
  %zeros = call range(i32 2, 9) i32 @llvm.cttz.i32(i32 %v, i1 true)
  %count = add nsw i32 %zeros, -2
  %r = lshr i32 200, %count
  ret i32 %r
}

; (n < 1 ? -n : smin(i - n, -1)) + n = (n < 1 ? 0 : smin(i, n - 1)), given nsw
define i32 @index_clamp_through_offset(i32 %i, i32 %n) {
  %neg = sub nsw i32 0, %n
  %gap = sub nsw i32 %i, %n
  %empty = icmp slt i32 %n, 1
  %capped = call i32 @llvm.smin.i32(i32 %gap, i32 -1)
  %step = select i1 %empty, i32 %neg, i32 %capped
  %r = add nsw i32 %step, %n
  ret i32 %r
}

; a / b - c = 3 - c, assuming 100 <= a < 110 and 28 <= b < 33
define i32 @quotient_fixed_by_ranges(i32 noundef %a, i32 noundef %b, i32 noundef %c) {
  %a.off = add i32 %a, -100
  %a.ok = icmp ult i32 %a.off, 10
  call void @llvm.assume(i1 %a.ok)
  %b.off = add i32 %b, -28
  %b.ok = icmp ult i32 %b.off, 5
  call void @llvm.assume(i1 %b.ok)
  %a.byte = trunc nuw nsw i32 %a to i8
  %b.byte = trunc nuw nsw i32 %b to i8
  %quot = udiv i8 %a.byte, %b.byte
  %wide = zext nneg i8 %quot to i32
  %r = sub i32 %wide, %c
  ret i32 %r
}

; sext((40 * trunc n - 40) /exact 40) = sext(trunc n - 1), given nuw
define i64 @exact_division_of_last_offset(i64 %n) {
  %narrow = trunc nuw nsw i64 %n to i8
  %bytes = mul nuw i8 %narrow, 40
  %last = add i8 %bytes, -40
  %index = sdiv exact i8 %last, 40
  %r = sext i8 %index to i64
  ret i64 %r
}

; (a * k) % (b * k) == 0 is a % b == 0, given nuw
define i1 @divisibility_common_factor(i8 noundef %a, i8 noundef %b, i8 noundef %k) {
  %num = mul nuw i8 %k, %a
  %den = mul nuw i8 %k, %b
  %rem = urem i8 %num, %den
  %r = icmp eq i8 %rem, 0
  ret i1 %r
}

; (x >= 65536 ? 0xffff : x >= 0 ? (u16)x : 0) = fptoui.sat(x)
define i16 @saturating_float_to_unsigned(float %x) {
  %big = fcmp oge float %x, 6.553600e+04
  %positive = fcmp ogt float %x, 0.000000e+00
  %floor = select i1 %positive, float %x, float 0.000000e+00
  %low = fptoui float %floor to i16
  %r = select i1 %big, i16 -1, i16 %low
  ret i16 %r
}

; the low bit of ctpop a + ctpop b is the low bit of ctpop(a ^ b)
define i1 @parity_of_summed_popcounts(i16 %a, i16 %b) {
  %na = call range(i16 0, 17) i16 @llvm.ctpop.i16(i16 %a)
  %nb = call range(i16 0, 17) i16 @llvm.ctpop.i16(i16 %b)
  %total = add nuw nsw i16 %nb, %na
  %r = trunc i16 %total to i1
  ret i1 %r
}

; (trunc w & 0xff) >u zext b = (u8)w >u b
define i1 @masked_word_against_byte(i8 %b, i64 %w) {
  %word = trunc i64 %w to i32
  %low = and i32 %word, 255
  %wide = zext i8 %b to i32
  %r = icmp samesign ugt i32 %low, %wide
  ret i1 %r
}

; trunc umin(w & 0xff, zext b) = umin(trunc w, b)
define i8 @minimum_in_narrow_type(i32 %w, i8 %b) {
  %low = and i32 %w, 255
  %wide = zext i8 %b to i32
  %least = call i32 @llvm.umin.i32(i32 %low, i32 %wide)
  %r = trunc nuw i32 %least to i8
  ret i8 %r
}

; with f = uitofp nneg of an i16: (f >= 32767 ? 32767 : f) = f
define double @converted_value_needs_no_cap(i16 %n) {
  %real = uitofp nneg i16 %n to double
  %top = fcmp oge double %real, 3.276700e+04
  %r = select i1 %top, double 3.276700e+04, double %real
  ret double %r
}

; {a, b - 3} + {0.5, poison} = {a, poison} + {0.5, poison}
define <2 x float> @lane_meets_poison(float noundef %a, float noundef %b) {
  %less = fadd float %b, -3.000000e+00
  %one = insertelement <2 x float> poison, float %a, i64 0
  %two = insertelement <2 x float> %one, float %less, i64 1
  %r = fadd <2 x float> %two, <float 5.000000e-01, float poison>
  ret <2 x float> %r
}

; doubling bytes, then doubling their pairs, is one shuffle that repeats each byte four times
define <4 x i32> @two_shuffles_across_bitcast(<16 x i8> %v) {
  %pairs = shufflevector <16 x i8> %v, <16 x i8> poison, <16 x i32> <i32 0, i32 0, i32 1, i32 1, i32 2, i32 2, i32 3, i32 3, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison>
  %halves = bitcast <16 x i8> %pairs to <8 x i16>
  %quads = shufflevector <8 x i16> %halves, <8 x i16> poison, <8 x i32> <i32 0, i32 0, i32 1, i32 1, i32 2, i32 2, i32 3, i32 3>
  %r = bitcast <8 x i16> %quads to <4 x i32>
  ret <4 x i32> %r
}

; (((x & 2) | 1) * 9 & 8) != 0 = true
define i1 @known_bit_of_small_product(i16 %x) {
  %bit = and i16 %x, 2
  %scaled = mul nuw nsw i16 %bit, 9
  %product = add nuw nsw i16 %scaled, 9
  %probe = and i16 %product, 8
  %r = icmp ne i16 %probe, 0
  ret i1 %r
}

; len >= 1 && *p == 47 && len != 1 is len >= 2 && *p == 47
define i1 @two_length_checks_merge(ptr noundef %p, i64 noundef %len) {
entry:
  %short = icmp slt i64 %len, 1
  br i1 %short, label %done, label %read

read:
  %char = load i8, ptr %p, align 1
  %match = icmp eq i8 %char, 47
  %more = icmp ne i64 %len, 1
  %both = and i1 %more, %match
  br label %done

done:
  %r = phi i1 [ false, %entry ], [ %both, %read ]
  ret i1 %r
}

; k ^ (v >> k) = k, assuming v < 2 and 1 <= k < 3
define i16 @small_value_shifted_out(i16 noundef %v, i16 noundef %k) {
  %v.ok = icmp ult i16 %v, 2
  call void @llvm.assume(i1 %v.ok)
  %k.off = add i16 %k, -1
  %k.ok = icmp ult i16 %k.off, 2
  call void @llvm.assume(i1 %k.ok)
  %gone = lshr i16 %v, %k
  %r = xor i16 %gone, %k
  ret i16 %r
}

; (hi - lo) + 1 = (hi + 1) - lo, where hi + 1 is stored anyway
define i64 @difference_reuses_successor(i64 %lo, i64 %hi, ptr %out) {
  %end = add i64 %hi, 1
  store i64 %end, ptr %out, align 8
  %span = sub i64 %hi, %lo
  %r = add i64 %span, 1
  ret i64 %r
}

; (f & (1 << k)) != 0 || (f & (8 << k)) != 0 is (f & (9 << k)) != 0, given no wrap
define i1 @two_moving_bits_tested(i16 %f, i32 %k) {
  %wide.a = shl nuw nsw i32 1, %k
  %mask.a = trunc nuw nsw i32 %wide.a to i16
  %bit.a = and i16 %f, %mask.a
  %wide.b = shl nuw nsw i32 8, %k
  %mask.b = trunc nuw nsw i32 %wide.b to i16
  %bit.b = and i16 %f, %mask.b
  %has.a = icmp ne i16 %bit.a, 0
  %has.b = icmp ne i16 %bit.b, 0
  %r = select i1 %has.a, i1 true, i1 %has.b
  ret i1 %r
}

; b + 511 + a <u 512 is a + b == 0, given nuw
define i1 @biased_sum_below_next(i32 %a, i32 %b) {
  %biased = add nuw nsw i32 %a, 511
  %sum = add nuw nsw i32 %biased, %b
  %r = icmp samesign ult i32 %sum, 512
  ret i1 %r
}

; with h = w >> 16 and t = (trunc h ^ 96) - 5000 <u -4968: h == 5120 || t is t
define i1 @equality_inside_other_test(i32 %w) {
  %high = lshr i32 %w, 16
  %code = trunc nuw i32 %high to i16
  %flipped = xor i16 %code, 96
  %off = add i16 %flipped, -5000
  %bad = icmp ult i16 %off, -4968
  %marker = icmp eq i32 %high, 5120
  %r = or i1 %marker, %bad
  ret i1 %r
}

; with key(x) = x ^ ((x >>s 63) >>u 1): key(a) == key(b) is a == b
define i1 @order_keys_equal(i64 %a, i64 %b) {
  %one = insertelement <2 x i64> poison, i64 %a, i64 0
  %both = insertelement <2 x i64> %one, i64 %b, i64 1
  %signs = ashr <2 x i64> %both, splat (i64 63)
  %masks = lshr <2 x i64> %signs, splat (i64 1)
  %keys = xor <2 x i64> %masks, %both
  %second = shufflevector <2 x i64> %keys, <2 x i64> poison, <2 x i32> <i32 1, i32 poison>
  %same = icmp eq <2 x i64> %keys, %second
  %r = extractelement <2 x i1> %same, i64 0
  ret i1 %r
}

; x >s -x = x >s 0, even when the negation wraps
define i1 @above_own_negation(i16 %x) {
  %neg = sub i16 0, %x
  %r = icmp sgt i16 %x, %neg
  ret i1 %r
}

; with v = bitreverse x: bitreverse(v | v >> 3) = x | x << 3
define i32 @smear_between_bit_reversals(i32 noundef %x) {
  %rev = call i32 @llvm.bitreverse.i32(i32 %x)
  %moved = lshr i32 %rev, 3
  %smear = or i32 %moved, %rev
  %r = call i32 @llvm.bitreverse.i32(i32 %smear)
  ret i32 %r
}

; a /exact d >u b / d = a >u b
define i1 @exact_quotient_compared(i8 %a, i8 %b, i8 %d) {
  %qa = udiv exact i8 %a, %d
  %qb = udiv i8 %b, %d
  %r = icmp ugt i8 %qa, %qb
  ret i1 %r
}

; 1 << ((ctpop x == 1 ? 15 : 16) - ctlz x) = 1 << (-ctlz(x - 1) & 15)
define i16 @next_power_of_two(i16 noundef %x) {
  %ones = call range(i16 0, 17) i16 @llvm.ctpop.i16(i16 %x)
  %single = icmp eq i16 %ones, 1
  %zeros = call range(i16 0, 17) i16 @llvm.ctlz.i16(i16 %x, i1 false)
  %top = select i1 %single, i16 15, i16 16
  %count = sub nsw i16 %top, %zeros
  %r = shl nuw i16 1, %count
  ret i16 %r
}

; (n + (n & 15 ? 16 : 0)) & -16 = (n + 15) & -16
define i64 @round_up_by_ceiling_quotient(i64 noundef %n) {
  %rest = and i64 %n, 15
  %aligned = icmp eq i64 %rest, 0
  %extra = select i1 %aligned, i64 0, i64 16
  %bumped = add i64 %extra, %n
  %r = and i64 %bumped, -16
  ret i64 %r
}

; sext(fptosi x to i16) = fptosi x to i32
define i32 @widen_after_float_to_int(float %x) {
  %narrow = fptosi float %x to i16
  %r = sext i16 %narrow to i32
  ret i32 %r
}

; fptrunc x is ordered exactly when x is
define i1 @nan_test_after_narrowing(double %x) {
  %narrow = fptrunc double %x to float
  %r = fcmp ord float %narrow, 0.000000e+00
  ret i1 %r
}

; !umul_overflow(n, 12) && n * 12 <u 1000 = n <u 84
define i1 @checked_product_below_limit(i16 %n) {
  %pair = call { i16, i1 } @llvm.umul.with.overflow.i16(i16 %n, i16 12)
  %wrapped = extractvalue { i16, i1 } %pair, 1
  %bytes = extractvalue { i16, i1 } %pair, 0
  %small = icmp ult i16 %bytes, 1000
  %fits = xor i1 %wrapped, true
  %r = and i1 %small, %fits
  ret i1 %r
}

; (a & b & ~c) | (a & ~b & c) | (~a & ~b & ~c) | (a & b & c) = ~((b | c) ^ a)
define i16 @four_minterms_of_three(i16 noundef %a, i16 noundef %b, i16 noundef %c) {
  %not.c = xor i16 %c, -1
  %a.not.c = and i16 %a, %not.c
  %first = and i16 %a.not.c, %b
  %a.or.b = or i16 %b, %a
  %any = or i16 %a.or.b, %c
  %third = xor i16 %any, -1
  %ac = and i16 %a, %c
  %three = or i16 %first, %ac
  %r = or i16 %three, %third
  ret i16 %r
}

; (a ^ (b || c)) && c = a != 1 && c
define i1 @conjunct_decides_inner_or(i32 noundef %a, i32 noundef %b, i32 noundef %c) {
  %has.c = icmp ne i32 %c, 0
  %merged = or i32 %c, %b
  %either = icmp ne i32 %merged, 0
  %bit = zext i1 %either to i32
  %differs = icmp ne i32 %a, %bit
  %r = and i1 %has.c, %differs
  ret i1 %r
}

; ((p ? 16 : 0) | zext q) == 17 is p & q
define i1 @packed_flags_both_set(i1 %p, i1 %q) {
  %high = select i1 %p, i32 16, i32 0
  %low = zext i1 %q to i32
  %packed = or disjoint i32 %high, %low
  %r = icmp eq i32 %packed, 17
  ret i1 %r
}

; (k >u 1 ? 1 : k + 1) * v = v << (k <u 2 ? k : 0)
define i32 @times_one_or_two(i32 noundef %k, i32 noundef %v) {
  %next = add nuw nsw i32 %k, 1
  %large = icmp ugt i32 %k, 1
  %factor = select i1 %large, i32 1, i32 %next
  %r = mul i32 %factor, %v
  ret i32 %r
}

; (zext p << zext q) == 1 is p & !q
define i1 @flag_shifted_by_flag(i1 %p, i1 %q) {
  %value = zext i1 %p to i16
  %count = zext i1 %q to i16
  %moved = shl nuw nsw i16 %value, %count
  %r = icmp eq i16 %moved, 1
  ret i1 %r
}

; usub.sat(x, 25) == x is x == 0
define i1 @saturating_decrement_unchanged(i32 %x) {
  %less = call i32 @llvm.usub.sat.i32(i32 %x, i32 25)
  %r = icmp eq i32 %less, %x
  ret i1 %r
}

; x - x = 0 when x is neither NaN nor infinite
define double @finite_minus_itself(double nofpclass(nan inf) %x) {
  %r = fsub double %x, %x
  ret double %r
}

; x * 250 > 0 = x > 0
define i1 @sign_test_of_scaled_float(float %x) {
  %scaled = fmul float %x, 2.500000e+02
  %r = fcmp ogt float %scaled, 0.000000e+00
  ret i1 %r
}

; fabs(sqrt x) > 0.25 = sqrt x > 0.25
define i1 @magnitude_of_root_compared(float %x) {
  %root = call float @llvm.sqrt.f32(float %x)
  %size = call float @llvm.fabs.f32(float %root)
  %r = fcmp ogt float %size, 2.500000e-01
  ret i1 %r
}

; (u8)(x & 0x80 ? x : x & 0x7f) = (u8)x
define i8 @mask_of_clear_top_bit(i32 %x) {
  %top = and i32 %x, 128
  %clear = icmp eq i32 %top, 0
  %low = and i32 %x, 127
  %pick = select i1 %clear, i32 %low, i32 %x
  %r = trunc i32 %pick to i8
  ret i8 %r
}

; ((trunc w >> 12) & 63) - 3 <u 5 = (w & 0x3f000) - 0x3000 <u 0x5000
define i1 @field_range_checked_in_place(i64 %w) {
  %word = trunc i64 %w to i32
  %moved = lshr i32 %word, 12
  %field = and i32 %moved, 63
  %off = add nsw i32 %field, -3
  %r = icmp ult i32 %off, 5
  ret i1 %r
}

; (x == 0 ? 1 : (39 - ctlz x) >> 3) = (39 - ctlz(x | 1)) >> 3
define i32 @digit_count_at_least_one(i32 noundef %x) {
  %none = icmp eq i32 %x, 0
  %zeros = call range(i32 0, 33) i32 @llvm.ctlz.i32(i32 %x, i1 true)
  %bumped = sub nuw nsw i32 39, %zeros
  %digits = lshr i32 %bumped, 3
  %r = select i1 %none, i32 1, i32 %digits
  ret i32 %r
}

; (x >s 3 ? 1 : x / 4) = smin(x / 4, 1)
define i16 @quotient_capped_by_select(i16 %x) {
  %quot = sdiv i16 %x, 4
  %big = icmp sgt i16 %x, 3
  %r = select i1 %big, i16 1, i16 %quot
  ret i16 %r
}

; (x == 0 ? 0 : x == 255 ? 255 : zext x), as a switch and a phi, = zext x
define i32 @switch_spells_out_widening(i8 %x) {
entry:
  switch i8 %x, label %other [
    i8 0, label %done
    i8 -1, label %full
  ]

other:
  %wide = zext i8 %x to i32
  br label %done

full:
  br label %done

done:
  %r = phi i32 [ 0, %entry ], [ 255, %full ], [ %wide, %other ]
  ret i32 %r
}

; (a + 5) - b == 5 is a == b
define i1 @offset_difference_equals_offset(i32 %a, i32 %b) {
  %more = add i32 %a, 5
  %gap = sub i32 %more, %b
  %r = icmp eq i32 %gap, 5
  ret i1 %r
}

; (2 >> k) == 2 - k is true, assuming k <u 2
define i1 @halving_two_by_a_flag(i16 noundef %k) {
  %ok = icmp ult i16 %k, 2
  call void @llvm.assume(i1 %ok)
  %moved = lshr exact i16 2, %k
  %less = sub nuw nsw i16 2, %k
  %r = icmp eq i16 %moved, %less
  ret i1 %r
}

; umax(uadd.sat(a, b), uadd.sat(a, c)) = uadd.sat(a, umax(b, c))
define i16 @larger_of_saturating_sums(i16 %a, i16 %b, i16 %c) {
  %ab = call i16 @llvm.uadd.sat.i16(i16 %a, i16 %b)
  %ac = call i16 @llvm.uadd.sat.i16(i16 %a, i16 %c)
  %r = call i16 @llvm.umax.i16(i16 %ab, i16 %ac)
  ret i16 %r
}

; k & ~(-1 << k) = k
define i16 @count_fits_own_mask(i16 %k) {
  %high = shl nsw i16 -1, %k
  %mask = xor i16 %high, -1
  %r = and i16 %k, %mask
  ret i16 %r
}

; a switch over 0, 1 and 65535 only, giving 0, 1 and -1, = trunc x
define i16 @switch_spells_out_narrowing(i64 %x) {
entry:
  switch i64 %x, label %never [
    i64 0, label %done
    i64 1, label %one
    i64 65535, label %full
  ]

never:
  unreachable

one:
  br label %done

full:
  br label %done

done:
  %r = phi i16 [ -1, %full ], [ 1, %one ], [ 0, %entry ]
  ret i16 %r
}

; (a == c ? b == c : b != c && a == b) is a == b
define i1 @equality_through_third_value(i16 %a, i16 %b, i16 %c) {
  %ac = icmp eq i16 %a, %c
  %bc = icmp eq i16 %b, %c
  %apart = icmp ne i16 %b, %c
  %ab = icmp eq i16 %a, %b
  %rest = select i1 %apart, i1 %ab, i1 false
  %r = select i1 %ac, i1 %bc, i1 %rest
  ret i1 %r
}

; (i & 1 ? i - 1 : i | 1) = i ^ 1
define i64 @partner_index_by_parity(i64 %i) {
  %low = and i64 %i, 1
  %even = icmp eq i64 %low, 0
  %up = or disjoint i64 %i, 1
  %down = add nsw i64 %i, -1
  %r = select i1 %even, i64 %up, i64 %down
  ret i64 %r
}

; p == null || umax(p, q) == null is p == null
define i1 @null_test_of_higher_pointer(ptr %p, ptr %q) {
  %none = icmp eq ptr %p, null
  %above = icmp ugt ptr %p, %q
  %higher = select i1 %above, ptr %p, ptr %q
  %empty = icmp eq ptr %higher, null
  %r = select i1 %none, i1 true, i1 %empty
  ret i1 %r
}

; d <s 0 || sadd.sat(x, d) >=s x is true
define i1 @saturating_sum_never_drops(i16 %x, i16 %d) {
  %down = icmp slt i16 %d, 0
  %sum = call i16 @llvm.sadd.sat.i16(i16 %x, i16 %d)
  %kept = icmp sge i16 %sum, %x
  %r = select i1 %down, i1 true, i1 %kept
  ret i1 %r
}

; sext x + 512 <u 1024 = x + 512 <u 1024 in the narrow type
define i1 @range_check_needs_no_widening(i32 noundef %x) {
  %wide = sext i32 %x to i64
  %off = add nsw i64 %wide, 512
  %r = icmp ult i64 %off, 1024
  ret i1 %r
}

; zext nneg(n - 3) + 3 = zext n
define i64 @offsets_cancel_across_widening(i16 %n) {
  %less = add i16 %n, -3
  %wide = zext nneg i16 %less to i64
  %r = add nuw nsw i64 %wide, 3
  ret i64 %r
}

; with m = a <u b by lanes: m[0] && m[1] = reduce.and(freeze m)
define i1 @both_lanes_by_select_chain(<2 x i16> %a, <2 x i16> %b) {
  %less = icmp ult <2 x i16> %a, %b
  %first = extractelement <2 x i1> %less, i64 0
  %second = extractelement <2 x i1> %less, i64 1
  %r = select i1 %first, i1 %second, i1 false
  ret i1 %r
}

declare float @llvm.fabs.f32(float)
declare float @llvm.sqrt.f32(float)
declare i16 @llvm.ctlz.i16(i16, i1)
declare i16 @llvm.ctpop.i16(i16)
declare i16 @llvm.sadd.sat.i16(i16, i16)
declare i16 @llvm.uadd.sat.i16(i16, i16)
declare i16 @llvm.umax.i16(i16, i16)
declare i32 @llvm.bitreverse.i32(i32)
declare i32 @llvm.ctlz.i32(i32, i1)
declare i32 @llvm.cttz.i32(i32, i1)
declare i32 @llvm.fshl.i32(i32, i32, i32)
declare i32 @llvm.smin.i32(i32, i32)
declare i32 @llvm.umin.i32(i32, i32)
declare i32 @llvm.usub.sat.i32(i32, i32)
declare void @llvm.assume(i1)
declare { i16, i1 } @llvm.umul.with.overflow.i16(i16, i16)

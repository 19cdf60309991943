; Terms that move values: between lanes, along edges and through memory.
; RUN: eqopt %s --verify -S -o out.ll 2> hints && FileCheck %s < out.ll && grep -q ' 0 undecided, 0 refuted' hints
; RUN: eqopt verify %s out.ll

; CHECK-LABEL: @lane_through_inserts
; CHECK-NEXT: ret i8 %x
define i8 @lane_through_inserts(<2 x i8> %v, i8 %x, i8 %y) {
  %first = insertelement <2 x i8> %v, i8 %x, i64 0
  %both = insertelement <2 x i8> %first, i8 %y, i64 1
  %swapped = shufflevector <2 x i8> %both, <2 x i8> poison, <2 x i32> <i32 1, i32 0>
  %r = extractelement <2 x i8> %swapped, i32 1
  ret i8 %r
}

; CHECK-LABEL: @reversed_sum
; CHECK-NEXT: add <3 x i8> %v, %w
; CHECK-NEXT: ret
define <3 x i8> @reversed_sum(<3 x i8> %v, <3 x i8> %w) {
  %a = shufflevector <3 x i8> %v, <3 x i8> poison, <3 x i32> <i32 2, i32 1, i32 0>
  %b = shufflevector <3 x i8> %w, <3 x i8> poison, <3 x i32> <i32 2, i32 1, i32 0>
  %sum = add <3 x i8> %a, %b
  %r = shufflevector <3 x i8> %sum, <3 x i8> poison, <3 x i32> <i32 2, i32 1, i32 0>
  ret <3 x i8> %r
}

; CHECK-LABEL: @rotated_twice
; CHECK-COUNT-2: shufflevector
define <3 x i8> @rotated_twice(<3 x i8> %v) {
  %once = shufflevector <3 x i8> %v, <3 x i8> poison, <3 x i32> <i32 1, i32 2, i32 0>
  %r = shufflevector <3 x i8> %once, <3 x i8> poison, <3 x i32> <i32 1, i32 2, i32 0>
  ret <3 x i8> %r
}

; CHECK-LABEL: @fewer_lanes
; CHECK-NEXT: shufflevector
define <2 x i8> @fewer_lanes(<3 x i8> %v) {
  %r = shufflevector <3 x i8> %v, <3 x i8> poison, <2 x i32> <i32 0, i32 1>
  ret <2 x i8> %r
}

; CHECK-LABEL: @sunk
; CHECK: join:
; CHECK-NEXT: %1 = phi
; CHECK-NEXT: %other = phi
; CHECK-NEXT: mul i8 {{%k, %1|%1, %k}}
; CHECK-NEXT: call void @use
define i8 @sunk(i1 %c, i8 noundef %a, i8 noundef %b, i8 noundef %k) {
  br i1 %c, label %yes, label %no
yes:
  %x = mul nsw i8 %a, %k
  br label %join
no:
  %y = mul i8 %k, %b
  br label %join
join:
  %other = phi i8 [ %k, %no ], [ %a, %yes ]
  %r = phi i8 [ %x, %yes ], [ %y, %no ]
  call void @use(i8 %other)
  ret i8 %r
}

; One path would then compute it twice.
; CHECK-LABEL: @needed_on_one_edge
; CHECK: phi i8 [ %x, %yes ], [ %y, %no ]
define i8 @needed_on_one_edge(i1 %c, i8 %a, i8 %k) {
  br i1 %c, label %yes, label %no
yes:
  %x = mul i8 %a, %k
  call void @use(i8 %x)
  br label %join
no:
  %y = mul i8 %a, %k
  br label %join
join:
  %r = phi i8 [ %x, %yes ], [ %y, %no ]
  ret i8 %r
}

; CHECK-LABEL: @folded
; CHECK: phi i16 [ 9, %yes ], [ 15, %0 ]
; CHECK-NEXT: ret
define i16 @folded(i1 %c) {
  br i1 %c, label %yes, label %join
yes:
  br label %join
join:
  %choice = phi i8 [ 3, %yes ], [ 5, %0 ]
  %tripled = mul i8 %choice, 3
  %r = zext i8 %tripled to i16
  ret i16 %r
}

; CHECK-LABEL: @stored
; CHECK-NOT: load
; CHECK: ret i8 %x
define i8 @stored(ptr %p, i8 %x, i1 %c) {
  store i8 %x, ptr %p
  br i1 %c, label %yes, label %join
yes:
  %next = getelementptr i8, ptr %p, i64 1
  store i8 0, ptr %next
  br label %join
join:
  %r = load i8, ptr %p
  ret i8 %r
}

; CHECK-LABEL: @equal_addresses
; CHECK: load
; CHECK-NOT: load
define i8 @equal_addresses(ptr %p, i64 noundef %i, i64 noundef %j) {
  %a = getelementptr i8, ptr %p, i64 %i
  %x = load i8, ptr %a
  %mixed = xor i64 %i, %j
  %same = xor i64 %mixed, %j
  %b = getelementptr i8, ptr %p, i64 %same
  %y = load i8, ptr %b
  %r = mul i8 %x, %y
  ret i8 %r
}

; CHECK-LABEL: @overwritten
; CHECK-COUNT-3: load
define i16 @overwritten(ptr %p, ptr %q, i16 %x) {
  store i16 %x, ptr %p, align 1
  %half = getelementptr i8, ptr %p, i64 1
  store i8 0, ptr %half
  %a = load i16, ptr %p, align 1
  store i8 0, ptr %q
  %b = load i16, ptr %p, align 1
  call void @use(i8 0)
  %c = load i16, ptr %p, align 1
  %ab = xor i16 %a, %b
  %r = add i16 %ab, %c
  ret i16 %r
}

; The first is poison where the second is not.
; CHECK-LABEL: @promised
; CHECK: load i8, ptr %p
; CHECK: %r = load i8, ptr %p
define i8 @promised(ptr %p) {
  %small = load i8, ptr %p, !range !{i8 0, i8 2}
  %r = load i8, ptr %p
  ret i8 %r
}

declare void @use(i8)

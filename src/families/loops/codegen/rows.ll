; The test that no written row overlaps another. This is linked into a module that needs it.
;
; Most tables rise or fall, and lie apart as wholes, which one pass over their entries shows. Otherwise all rows are
; listed and sorted. The sort merges the runs that are there, so tables whose rows were allocated in turn cost little more.

; An array. Row (i, j) starts `offset` bytes past the pointer that is reached in `depth` loads: none for a plain array,
; one at `first + i * outer stride`, and a second `inner first + j * inner stride` past that.
;
; It has twelve words of 8 bytes:
;    0  first          1  depth
;    2  outer count    3  outer stride
;    4  inner count    5  inner first     6  inner stride
;    7  offset         8  bytes of a row  9  1 if it is written
;   10  the lowest start and 11 the highest end of its rows, which are filled in here
%eqopt.rows = type [12 x i64]

; A row's start, and twice its bytes plus 1 if it is written.
%eqopt.interval = type { i64, i64 }

; The first `cells` of `arrays` hold bounds or bases, and the written ones come next. `borrow` may be null.
define linkonce_odr hidden i1 @eqopt.apart(ptr %arrays, i64 %count, i64 %cells, ptr %borrow, ptr %return) noinline nounwind uwtable {
start:
  br label %scan

scan:
  %index = phi i64 [ 0, %start ], [ %next, %compared ]
  %rows = phi i64 [ 0, %start ], [ %more.rows, %compared ]
  %was.plain = phi i1 [ true, %start ], [ %is.plain, %compared ]
  %array = getelementptr inbounds %eqopt.rows, ptr %arrays, i64 %index
  %written = call i64 @eqopt.field(ptr %array, i64 9)
  %watched = mul i64 %cells, %written
  %order = call i32 @eqopt.scan(ptr %array, ptr %arrays, i64 %watched)
  %hits.cell = icmp eq i32 %order, 0
  br i1 %hits.cell, label %no, label %scanned

scanned:
  %is.ordered = icmp eq i32 %order, 1
  %is.read = icmp eq i64 %written, 0
  %is.apart = or i1 %is.ordered, %is.read
  %starts.plain = and i1 %was.plain, %is.apart
  %low = call i64 @eqopt.field(ptr %array, i64 10)
  %high = call i64 @eqopt.field(ptr %array, i64 11)
  br label %compare

compare:
  %other.index = phi i64 [ %cells, %scanned ], [ %other.next, %pair ]
  %is.plain = phi i1 [ %starts.plain, %scanned ], [ %stays.plain, %pair ]
  %is.earlier = icmp slt i64 %other.index, %index
  br i1 %is.earlier, label %pair, label %compared

pair:
  %other = getelementptr inbounds %eqopt.rows, ptr %arrays, i64 %other.index
  %meet = call i1 @eqopt.meets(ptr %other, i64 %low, i64 %high)
  %other.written = call i64 @eqopt.field(ptr %other, i64 9)
  %either = or i64 %written, %other.written
  %matters = icmp ne i64 %either, 0
  %clash = and i1 %meet, %matters
  %stays.plain = select i1 %clash, i1 false, i1 %is.plain
  %other.next = add i64 %other.index, 1
  br label %compare

compared:
  %outer = call i64 @eqopt.field(ptr %array, i64 2)
  %inner = call i64 @eqopt.field(ptr %array, i64 4)
  %own.rows = mul i64 %outer, %inner
  %more.rows = add i64 %rows, %own.rows
  %next = add i64 %index, 1
  %has.more = icmp slt i64 %next, %count
  br i1 %has.more, label %scan, label %decide

decide:
  br i1 %is.plain, label %yes, label %ask

ask:
  %has.heap = icmp ne ptr %borrow, null
  br i1 %has.heap, label %map, label %no

map:
  ; Two lists, after the line that the heap keeps for itself.
  %list.bytes = mul i64 %more.rows, 32
  %bytes = add i64 %list.bytes, 64
  %block = call ptr %borrow(i64 %bytes)
  %has.block = icmp ne ptr %block, null
  br i1 %has.block, label %list, label %no

list:
  %listed.index = phi i64 [ 0, %map ], [ %listed.next, %list ]
  %filled = phi i64 [ 0, %map ], [ %length, %list ]
  %intervals = getelementptr inbounds i8, ptr %block, i64 64
  %listed = getelementptr inbounds %eqopt.rows, ptr %arrays, i64 %listed.index
  %length = call i64 @eqopt.list(ptr %listed, ptr %intervals, i64 %filled)
  %listed.next = add i64 %listed.index, 1
  %lists.more = icmp slt i64 %listed.next, %count
  br i1 %lists.more, label %list, label %sort

sort:
  %spare = getelementptr inbounds %eqopt.interval, ptr %intervals, i64 %length
  %sorted = call ptr @eqopt.sort(ptr %intervals, ptr %spare, i64 %length)
  %answer = call i1 @eqopt.sweep(ptr %sorted, i64 %length)
  call void %return(ptr %block)
  ret i1 %answer

yes:
  ret i1 true

no:
  ret i1 false
}

; Finds the ends of an array. Returns 0 if a row meets one of the first `watched` of `cells`, since the nest might then
; never use the later entries; 1 if each row lies past the one before, or each before it; and else 2.
define internal i32 @eqopt.scan(ptr %array, ptr %cells, i64 %watched) nounwind {
start:
  %outer = call i64 @eqopt.field(ptr %array, i64 2)
  %inner = call i64 @eqopt.field(ptr %array, i64 4)
  %bytes = call i64 @eqopt.field(ptr %array, i64 8)
  br label %row

row:
  %i = phi i64 [ 0, %start ], [ %i.next, %onward ]
  %j = phi i64 [ 0, %start ], [ %j.next, %onward ]
  %low = phi i64 [ 9223372036854775807, %start ], [ %lower, %onward ]
  %high = phi i64 [ -9223372036854775808, %start ], [ %higher, %onward ]
  %rose = phi i1 [ true, %start ], [ %rises, %onward ]
  %fell = phi i1 [ true, %start ], [ %falls, %onward ]
  %begin = call i64 @eqopt.row(ptr %array, i64 %i, i64 %j)
  %end = add i64 %begin, %bytes
  br label %watch

watch:
  %index = phi i64 [ 0, %row ], [ %next, %cell ]
  %has.cell = icmp slt i64 %index, %watched
  br i1 %has.cell, label %cell, label %onward

cell:
  %own = getelementptr inbounds %eqopt.rows, ptr %cells, i64 %index
  %meets = call i1 @eqopt.meets(ptr %own, i64 %begin, i64 %end)
  %next = add i64 %index, 1
  br i1 %meets, label %hit, label %watch

onward:
  %is.above = icmp sge i64 %begin, %high
  %is.below = icmp sle i64 %end, %low
  %rises = and i1 %rose, %is.above
  %falls = and i1 %fell, %is.below
  %lower = call i64 @llvm.smin.i64(i64 %low, i64 %begin)
  %higher = call i64 @llvm.smax.i64(i64 %high, i64 %end)
  %j.after = add i64 %j, 1
  %wraps = icmp eq i64 %j.after, %inner
  %j.next = select i1 %wraps, i64 0, i64 %j.after
  %carry = zext i1 %wraps to i64
  %i.next = add i64 %i, %carry
  %has.more = icmp slt i64 %i.next, %outer
  br i1 %has.more, label %row, label %done

done:
  %low.field = getelementptr inbounds %eqopt.rows, ptr %array, i64 0, i32 10
  %high.field = getelementptr inbounds %eqopt.rows, ptr %array, i64 0, i32 11
  store i64 %lower, ptr %low.field, align 4
  store i64 %higher, ptr %high.field, align 4
  %is.ordered = or i1 %rises, %falls
  %order = select i1 %is.ordered, i32 1, i32 2
  ret i32 %order

hit:
  ret i32 0
}

; Adds an array's rows to a list of `length` intervals, and returns its new length.
define internal i64 @eqopt.list(ptr noalias %array, ptr noalias %intervals, i64 %length) nounwind {
start:
  %outer = call i64 @eqopt.field(ptr %array, i64 2)
  %inner = call i64 @eqopt.field(ptr %array, i64 4)
  %bytes = call i64 @eqopt.field(ptr %array, i64 8)
  %written = call i64 @eqopt.field(ptr %array, i64 9)
  %doubled = shl i64 %bytes, 1
  %tag = or i64 %doubled, %written
  br label %row

row:
  %i = phi i64 [ 0, %start ], [ %i.next, %row ]
  %j = phi i64 [ 0, %start ], [ %j.next, %row ]
  %index = phi i64 [ %length, %start ], [ %next, %row ]
  %begin = call i64 @eqopt.row(ptr %array, i64 %i, i64 %j)
  %half = insertvalue %eqopt.interval poison, i64 %begin, 0
  %interval = insertvalue %eqopt.interval %half, i64 %tag, 1
  %place = getelementptr inbounds %eqopt.interval, ptr %intervals, i64 %index
  store %eqopt.interval %interval, ptr %place, align 8
  %next = add i64 %index, 1
  %j.after = add i64 %j, 1
  %wraps = icmp eq i64 %j.after, %inner
  %j.next = select i1 %wraps, i64 0, i64 %j.after
  %carry = zext i1 %wraps to i64
  %i.next = add i64 %i, %carry
  %has.more = icmp slt i64 %i.next, %outer
  br i1 %has.more, label %row, label %done

done:
  ret i64 %next
}

; Sorts intervals by their starts, merging neighbouring runs from one list into the other. Returns the sorted list.
define internal ptr @eqopt.sort(ptr %list, ptr %spare, i64 %length) nounwind {
start:
  br label %pass

pass:
  %from = phi ptr [ %list, %start ], [ %to, %passed ]
  %to = phi ptr [ %spare, %start ], [ %from, %passed ]
  br label %runs

runs:
  %first = phi i64 [ 0, %pass ], [ %end, %merged ]
  %middle = call i64 @eqopt.run(ptr %from, i64 %first, i64 %length)
  %end = call i64 @eqopt.run(ptr %from, i64 %middle, i64 %length)
  br label %merge

merge:
  %left = phi i64 [ %first, %runs ], [ %left.next, %merge ]
  %right = phi i64 [ %middle, %runs ], [ %right.next, %merge ]
  %index = phi i64 [ %first, %runs ], [ %next, %merge ]
  ; A run that is used up offers the other's head.
  %has.left = icmp slt i64 %left, %middle
  %has.right = icmp slt i64 %right, %end
  %a = select i1 %has.left, i64 %left, i64 %right
  %b = select i1 %has.right, i64 %right, i64 %left
  %a.start = call i64 @eqopt.start(ptr %from, i64 %a)
  %b.start = call i64 @eqopt.start(ptr %from, i64 %b)
  %is.first = icmp sle i64 %a.start, %b.start
  %takes.left = and i1 %has.left, %is.first
  %taken = select i1 %takes.left, i64 %left, i64 %right
  %source = getelementptr inbounds %eqopt.interval, ptr %from, i64 %taken
  %target = getelementptr inbounds %eqopt.interval, ptr %to, i64 %index
  %interval = load %eqopt.interval, ptr %source, align 8
  store %eqopt.interval %interval, ptr %target, align 8
  %left.step = zext i1 %takes.left to i64
  %right.step = xor i64 %left.step, 1
  %left.next = add i64 %left, %left.step
  %right.next = add i64 %right, %right.step
  %next = add i64 %index, 1
  %merges.more = icmp slt i64 %next, %end
  br i1 %merges.more, label %merge, label %merged

merged:
  %has.more = icmp slt i64 %end, %length
  br i1 %has.more, label %runs, label %passed

passed:
  %is.sorted = icmp eq i64 %first, 0
  br i1 %is.sorted, label %done, label %pass

done:
  ret ptr %to
}

; The end of the rising run from `first` on.
define internal i64 @eqopt.run(ptr %list, i64 %first, i64 %length) nounwind {
start:
  br label %test

test:
  %index = phi i64 [ %first, %start ], [ %next, %look ]
  %before = phi i64 [ -9223372036854775808, %start ], [ %own, %look ]
  %has.more = icmp slt i64 %index, %length
  br i1 %has.more, label %look, label %done

look:
  %own = call i64 @eqopt.start(ptr %list, i64 %index)
  %next = add i64 %index, 1
  %rises = icmp sle i64 %before, %own
  br i1 %rises, label %test, label %done

done:
  ret i64 %index
}

; Whether no written one of some sorted intervals overlaps another.
define internal i1 @eqopt.sweep(ptr %list, i64 %length) nounwind {
start:
  br label %look

look:
  %index = phi i64 [ 0, %start ], [ %next, %onward ]
  %reach = phi i64 [ -9223372036854775808, %start ], [ %further, %onward ]
  %written.reach = phi i64 [ -9223372036854775808, %start ], [ %written.further, %onward ]
  %place = getelementptr inbounds %eqopt.interval, ptr %list, i64 %index
  %interval = load %eqopt.interval, ptr %place, align 8
  %begin = extractvalue %eqopt.interval %interval, 0
  %tag = extractvalue %eqopt.interval %interval, 1
  %is.written = trunc i64 %tag to i1
  %limit = select i1 %is.written, i64 %reach, i64 %written.reach
  %overlaps = icmp slt i64 %begin, %limit
  br i1 %overlaps, label %no, label %onward

onward:
  %bytes = lshr i64 %tag, 1
  %end = add i64 %begin, %bytes
  %further = call i64 @llvm.smax.i64(i64 %reach, i64 %end)
  %written.further = select i1 %is.written, i64 %end, i64 %written.reach
  %next = add i64 %index, 1
  %has.more = icmp slt i64 %next, %length
  br i1 %has.more, label %look, label %yes

yes:
  ret i1 true

no:
  ret i1 false
}

; The address at which a row starts. An entry that the nest skips may hold anything.
define internal i64 @eqopt.row(ptr %array, i64 %i, i64 %j) alwaysinline nounwind {
start:
  %first = load ptr, ptr %array, align 4
  %depth = call i64 @eqopt.field(ptr %array, i64 1)
  %outer.stride = call i64 @eqopt.field(ptr %array, i64 3)
  %inner.first = call i64 @eqopt.field(ptr %array, i64 5)
  %inner.stride = call i64 @eqopt.field(ptr %array, i64 6)
  %offset = call i64 @eqopt.field(ptr %array, i64 7)
  %is.plain = icmp eq i64 %depth, 0
  br i1 %is.plain, label %done, label %outer

outer:
  %outer.offset = mul i64 %i, %outer.stride
  %outer.entry = getelementptr i8, ptr %first, i64 %outer.offset
  %middle = load ptr, ptr %outer.entry, align 1
  %is.table = icmp eq i64 %depth, 1
  br i1 %is.table, label %done, label %inner

inner:
  %inner.step = mul i64 %j, %inner.stride
  %inner.offset = add i64 %inner.first, %inner.step
  %inner.entry = getelementptr i8, ptr %middle, i64 %inner.offset
  %last = load ptr, ptr %inner.entry, align 1
  br label %done

done:
  %pointer = phi ptr [ %first, %start ], [ %middle, %outer ], [ %last, %inner ]
  %frozen = freeze ptr %pointer
  %address = ptrtoint ptr %frozen to i64
  %begin = add i64 %address, %offset
  ret i64 %begin
}

; Whether the bytes from `begin` to `end` meet those between the ends of a scanned array.
define internal i1 @eqopt.meets(ptr %array, i64 %begin, i64 %end) alwaysinline nounwind {
  %low = call i64 @eqopt.field(ptr %array, i64 10)
  %high = call i64 @eqopt.field(ptr %array, i64 11)
  %starts.before = icmp slt i64 %begin, %high
  %ends.after = icmp sgt i64 %end, %low
  %meets = and i1 %starts.before, %ends.after
  ret i1 %meets
}

define internal i64 @eqopt.start(ptr %list, i64 %index) alwaysinline nounwind {
  %place = getelementptr inbounds %eqopt.interval, ptr %list, i64 %index
  %start = load i64, ptr %place, align 8
  ret i64 %start
}

define internal i64 @eqopt.field(ptr %array, i64 %index) alwaysinline nounwind {
  %place = getelementptr inbounds i64, ptr %array, i64 %index
  %field = load i64, ptr %place, align 4
  ret i64 %field
}

; The counts of one nest, for `--count-nests`. This is linked into the module once for each nest.
;
; KEY depends only on the nest's label, so the copies of an inline function in several modules share their counts.

; How often the nest was reached, was large enough, and ran its new code.
@eqopt.counts.KEY = linkonce_odr hidden global [3 x i64] zeroinitializer, align 8
@eqopt.label = private unnamed_addr constant [LENGTH x i8] c"LABEL"
@eqopt.format = private unnamed_addr constant [80 x i8] c"eqopt: %s: new code ran %llu of %llu times; %llu too small, %llu failed a test\0A\00"

declare i32 @atexit(ptr)
declare i32 @dprintf(i32, ptr, ...)

; Exactly one thread finds that the nest had never been reached, and asks for the report.
define linkonce_odr hidden void @eqopt.count.KEY(i64 %event) noinline nounwind uwtable {
start:
  %count = getelementptr inbounds i64, ptr @eqopt.counts.KEY, i64 %event
  %before = atomicrmw add ptr %count, i64 1 seq_cst, align 8
  %either = or i64 %event, %before
  %is.first = icmp eq i64 %either, 0
  br i1 %is.first, label %first, label %done

first:
  %status = call i32 @atexit(ptr @eqopt.report)
  br label %done

done:
  ret void
}

; Other threads may still be counting. Read from last to first, no count is larger than the one before it.
define internal void @eqopt.report() nounwind uwtable {
  %ran.count = getelementptr inbounds i64, ptr @eqopt.counts.KEY, i64 2
  %large.count = getelementptr inbounds i64, ptr @eqopt.counts.KEY, i64 1
  %ran = load atomic i64, ptr %ran.count seq_cst, align 8
  %large = load atomic i64, ptr %large.count seq_cst, align 8
  %reached = load atomic i64, ptr @eqopt.counts.KEY seq_cst, align 8
  %small = sub i64 %reached, %large
  %failed = sub i64 %large, %ran
  %length = call i32 (i32, ptr, ...) @dprintf(i32 2, ptr @eqopt.format, ptr @eqopt.label, i64 %ran, i64 %reached, i64 %small, i64 %failed)
  ret void
}

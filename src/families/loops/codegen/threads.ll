; Sharing out a loop among the threads of the OpenMP runtime. This is linked into a module that needs it.
;
; Threads take iterations from a common counter until none is left. So the loop is right on any number of them, and also
; if its code is simply called. A wavefront's rows are taken one at a time and in order, so no thread waits for a row
; that nobody has.

; The next iteration, the first, one less than the iterations that a thread takes at once, the last, and whether a
; thread has taken the caller's buffers. For a wavefront, 64 lines of progress follow the team's own line.
%eqopt.team = type { i64, i64, i64, i64, i32 }
; A row, and the last of its stages up to which it and all rows before it are done.
%eqopt.progress = type { i64, i64, [6 x i64] }
; The loop's code, its argument, a word that orders the start and the end, an `errno` that the code set, and the
; caller's floating-point mode, which GCC's runtime does not hand on.
%eqopt.job = type { ptr, ptr, i32, i32, i64 }

; The process that started the first team. In a child of it, GCC's runtime would wait for threads that are not there.
@eqopt.process = linkonce_odr hidden global i32 0, align 4

declare void @GOMP_parallel(ptr, ptr, i32, i32)
declare i32 @omp_get_level()
declare i32 @omp_get_max_threads()
declare ptr @__errno_location()
declare i32 @sched_yield()
declare i32 @getpid()

; Runs `code` on a team if that is worth it and this thread is in none, and else on this thread. Null is no code.
define linkonce_odr hidden void @eqopt.fork(ptr %code, ptr %argument, i1 %is.worth) noinline nounwind uwtable {
start:
  %job = alloca %eqopt.job
  %is.absent = icmp eq ptr %code, null
  br i1 %is.absent, label %done, label %present

present:
  br i1 %is.worth, label %large, label %alone

large:
  %errno = call ptr @__errno_location()
  %before = load i32, ptr %errno
  %level = call i32 @omp_get_level()
  store i32 %before, ptr %errno
  %is.outermost = icmp eq i32 %level, 0
  br i1 %is.outermost, label %outermost, label %alone

outermost:
  %own = call i32 @getpid()
  %claim = cmpxchg ptr @eqopt.process, i32 0, i32 %own monotonic monotonic, align 4
  %first = extractvalue { i32, i1 } %claim, 0
  %is.first = extractvalue { i32, i1 } %claim, 1
  %is.same = icmp eq i32 %first, %own
  %has.threads = or i1 %is.first, %is.same
  br i1 %has.threads, label %together, label %alone

alone:
  call void %code(ptr %argument)
  br label %done

together:
  %argument.field = getelementptr inbounds %eqopt.job, ptr %job, i64 0, i32 1
  %order.field = getelementptr inbounds %eqopt.job, ptr %job, i64 0, i32 2
  %errno.field = getelementptr inbounds %eqopt.job, ptr %job, i64 0, i32 3
  %mode.field = getelementptr inbounds %eqopt.job, ptr %job, i64 0, i32 4
  %mode = call i64 @eqopt.mode()
  store i64 %mode, ptr %mode.field
  store ptr %code, ptr %job
  store ptr %argument, ptr %argument.field
  store i32 %before, ptr %errno.field
  ; The runtime orders all this too, but where ThreadSanitizer cannot see it.
  store atomic i32 0, ptr %order.field release, align 4
  call void @GOMP_parallel(ptr @eqopt.work, ptr %job, i32 0, i32 0)
  %ended = load atomic i32, ptr %order.field acquire, align 4
  %after = load i32, ptr %errno.field
  store i32 %after, ptr %errno
  br label %done

done:
  ret void
}

define linkonce_odr hidden void @eqopt.work(ptr %job) nounwind uwtable {
start:
  %argument.field = getelementptr inbounds %eqopt.job, ptr %job, i64 0, i32 1
  %order.field = getelementptr inbounds %eqopt.job, ptr %job, i64 0, i32 2
  %errno.field = getelementptr inbounds %eqopt.job, ptr %job, i64 0, i32 3
  %started = load atomic i32, ptr %order.field acquire, align 4
  %code = load ptr, ptr %job
  %argument = load ptr, ptr %argument.field
  %errno = call ptr @__errno_location()
  store i32 0, ptr %errno
  %mode.field = getelementptr inbounds %eqopt.job, ptr %job, i64 0, i32 4
  %mode = load i64, ptr %mode.field
  %own.mode = call i64 @eqopt.mode()
  %differs = icmp ne i64 %mode, %own.mode
  br i1 %differs, label %borrowed, label %own

own:
  call void %code(ptr %argument)
  br label %ended

borrowed:
  call void @eqopt.set.mode(i64 %mode)
  call void %code(ptr %argument)
  call void @eqopt.set.mode(i64 %own.mode)
  br label %ended

ended:
  %error = load i32, ptr %errno
  %has.error = icmp ne i32 %error, 0
  br i1 %has.error, label %report, label %done

report:
  store atomic i32 %error, ptr %errno.field monotonic, align 4
  br label %done

done:
  %finished = atomicrmw add ptr %order.field, i32 1 release, align 4
  ret void
}

define linkonce_odr hidden void @eqopt.team.start(ptr %team, i64 %first, i64 %last, i1 %is.front) noinline nounwind uwtable {
start:
  %errno = call ptr @__errno_location()
  %saved = load i32, ptr %errno
  %threads.narrow = call i32 @omp_get_max_threads()
  store i32 %saved, ptr %errno
  ; A power of two that gives each thread sixteen turns or more.
  %threads = zext i32 %threads.narrow to i64
  %turns = shl i64 %threads, 5
  %span = sub i64 %last, %first
  %positive = call i64 @llvm.smax.i64(i64 %span, i64 0)
  %share = udiv i64 %positive, %turns
  %zeros = call i64 @llvm.ctlz.i64(i64 %share, i1 false)
  %bits = sub i64 64, %zeros
  %chunk = shl i64 1, %bits
  %chunk.mask = sub i64 %chunk, 1
  %mask = select i1 %is.front, i64 0, i64 %chunk.mask
  %first.field = getelementptr inbounds %eqopt.team, ptr %team, i64 0, i32 1
  %mask.field = getelementptr inbounds %eqopt.team, ptr %team, i64 0, i32 2
  %last.field = getelementptr inbounds %eqopt.team, ptr %team, i64 0, i32 3
  %taken.field = getelementptr inbounds %eqopt.team, ptr %team, i64 0, i32 4
  store i64 %first, ptr %team
  store i64 %first, ptr %first.field
  store i64 %mask, ptr %mask.field
  store i64 %last, ptr %last.field
  store i32 0, ptr %taken.field
  %before = sub i64 %first, 1
  br i1 %is.front, label %clear, label %done

clear:
  %index = phi i64 [ 0, %start ], [ %next, %clear ]
  %line = call ptr @eqopt.team.line(ptr %team, i64 %index)
  %stage.field = getelementptr inbounds %eqopt.progress, ptr %line, i64 0, i32 1
  store i64 %before, ptr %line
  store i64 9223372036854775807, ptr %stage.field
  %next = add i64 %index, 1
  %is.last = icmp eq i64 %next, 64
  br i1 %is.last, label %done, label %clear

done:
  ret void
}

; Whether this is the first thread to ask. That one may use the caller's buffers.
define linkonce_odr hidden i1 @eqopt.team.claim(ptr %team) nounwind uwtable {
  %taken.field = getelementptr inbounds %eqopt.team, ptr %team, i64 0, i32 4
  %was = atomicrmw xchg ptr %taken.field, i32 1 monotonic, align 4
  %is.first = icmp eq i32 %was, 0
  ret i1 %is.first
}

; The iteration for a thread that has done `counter`, or at first the one before them all.
define linkonce_odr hidden i64 @eqopt.team.next(ptr %team, i64 %counter) noinline nounwind uwtable {
start:
  %first.field = getelementptr inbounds %eqopt.team, ptr %team, i64 0, i32 1
  %mask.field = getelementptr inbounds %eqopt.team, ptr %team, i64 0, i32 2
  %first = load i64, ptr %first.field
  %mask = load i64, ptr %mask.field
  %following = add i64 %counter, 1
  %done = sub i64 %following, %first
  %within = and i64 %done, %mask
  %has.more = icmp ne i64 %within, 0
  br i1 %has.more, label %go.on, label %take

go.on:
  ret i64 %following

take:
  %chunk = add i64 %mask, 1
  %taken = atomicrmw add ptr %team, i64 %chunk monotonic, align 8
  ret i64 %taken
}

; The same for the rows of a wavefront. Rows end in order, and one starts once its line of progress is free.
define linkonce_odr hidden i64 @eqopt.front.next(ptr %team, i64 %row) noinline nounwind uwtable {
start:
  %first.field = getelementptr inbounds %eqopt.team, ptr %team, i64 0, i32 1
  %last.field = getelementptr inbounds %eqopt.team, ptr %team, i64 0, i32 3
  %first = load i64, ptr %first.field
  %last = load i64, ptr %last.field
  %has.row = icmp sge i64 %row, %first
  br i1 %has.row, label %finish, label %take

finish:
  call void @eqopt.front.wait(ptr %team, i64 %row, i64 9223372036854775807)
  call void @eqopt.front.post(ptr %team, i64 %row, i64 9223372036854775807)
  br label %take

take:
  %next = atomicrmw add ptr %team, i64 1 monotonic, align 8
  %exists = icmp sle i64 %next, %last
  br i1 %exists, label %begin, label %done

begin:
  %after.owner = sub i64 %next, 63
  call void @eqopt.front.wait(ptr %team, i64 %after.owner, i64 9223372036854775807)
  call void @eqopt.front.post(ptr %team, i64 %next, i64 -9223372036854775808)
  %line = call ptr @eqopt.team.line(ptr %team, i64 %next)
  store atomic i64 %next, ptr %line release, align 8
  br label %done

done:
  ret i64 %next
}

; Returns once the rows before `row` are done up to `stage`.
define linkonce_odr hidden void @eqopt.front.wait(ptr %team, i64 %row, i64 %stage) noinline nounwind uwtable {
start:
  %above = sub i64 %row, 1
  %line = call ptr @eqopt.team.line(ptr %team, i64 %above)
  %stage.field = getelementptr inbounds %eqopt.progress, ptr %line, i64 0, i32 1
  br label %look

look:
  %tries = phi i32 [ 0, %start ], [ %tried, %behind ], [ 0, %yield ]
  %owner = load atomic i64, ptr %line acquire, align 8
  %reached = load atomic i64, ptr %stage.field acquire, align 8
  %has.ended = icmp sgt i64 %owner, %above
  %is.owner = icmp eq i64 %owner, %above
  %is.far = icmp sge i64 %reached, %stage
  %is.ahead = and i1 %is.owner, %is.far
  %is.clear = or i1 %has.ended, %is.ahead
  br i1 %is.clear, label %done, label %behind

behind:
  %tried = add i32 %tries, 1
  %is.patient = icmp ult i32 %tried, 4096
  br i1 %is.patient, label %look, label %yield

; The other thread may be waiting for this core.
yield:
  %status = call i32 @sched_yield()
  br label %look

done:
  ret void
}

define linkonce_odr hidden void @eqopt.front.post(ptr %team, i64 %row, i64 %stage) nounwind uwtable {
  %line = call ptr @eqopt.team.line(ptr %team, i64 %row)
  %stage.field = getelementptr inbounds %eqopt.progress, ptr %line, i64 0, i32 1
  store atomic i64 %stage, ptr %stage.field release, align 8
  ret void
}

define linkonce_odr hidden ptr @eqopt.team.line(ptr %team, i64 %row) nounwind uwtable {
  %index = and i64 %row, 63
  %position = add i64 %index, 1
  %line = getelementptr inbounds %eqopt.progress, ptr %team, i64 %position
  ret ptr %line
}

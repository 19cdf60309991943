; Memory for the buffers that are too large for the stack. This is linked into a module that needs it.
;
; malloc would not do: a nest may run in a signal handler, and must leave errno alone. So blocks come straight from
; Linux, and are kept for the next nest in a table that takes no lock. A nest that gets none runs its original code.
; All three symbols share a comdat, so a program has one table, and functions that agree on its layout.

$eqopt.borrow = comdat any

; Whether it is in use, its block, and the bytes of that. The first word of a block points back to its entry.
%eqopt.entry = type { i32, ptr, i64 }

@eqopt.blocks = linkonce_odr hidden global [256 x %eqopt.entry] zeroinitializer, comdat($eqopt.borrow)

; Returns a block of at least `bytes` that starts on a page, or null.
define linkonce_odr hidden noalias ptr @eqopt.borrow(i64 %bytes) noinline nounwind uwtable comdat {
start:
  br label %search

search:
  %index = phi i64 [ 0, %start ], [ %next, %busy ]
  %entry = getelementptr inbounds %eqopt.entry, ptr @eqopt.blocks, i64 %index
  %was = atomicrmw xchg ptr %entry, i32 1 acquire, align 4
  %is.ours = icmp eq i32 %was, 0
  br i1 %is.ours, label %ours, label %busy

busy:
  %next = add i64 %index, 1
  %is.last = icmp eq i64 %next, 256
  br i1 %is.last, label %none, label %search

ours:
  %block.field = getelementptr inbounds %eqopt.entry, ptr %entry, i64 0, i32 1
  %bytes.field = getelementptr inbounds %eqopt.entry, ptr %entry, i64 0, i32 2
  %old = load ptr, ptr %block.field, align 8
  %old.bytes = load i64, ptr %bytes.field, align 8
  %fits = icmp uge i64 %old.bytes, %bytes
  br i1 %fits, label %reuse, label %map

reuse:
  ret ptr %old

map:
  ; A large block gets huge pages if Linux has any: faults on small ones take as long as a product of 300 by 300.
  %is.large = icmp ugt i64 %bytes, 524288
  %slack = select i1 %is.large, i64 2097151, i64 0
  %whole.pages = xor i64 %slack, -1
  %padded = add i64 %bytes, %slack
  %usable = and i64 %padded, %whole.pages
  %length = add i64 %usable, %slack
  ; Readable and writable, private and anonymous.
  %address = SYSTEM_CALL(i64 MMAP, i64 0, i64 %length, i64 3, i64 34, i64 -1, i64 0)
  %has.failed = icmp ugt i64 %address, -4096
  br i1 %has.failed, label %give.up, label %mapped

mapped:
  %past = add i64 %address, %slack
  %aligned = and i64 %past, %whole.pages
  br i1 %is.large, label %advise, label %keep

advise:
  %advice = SYSTEM_CALL(i64 MADVISE, i64 %aligned, i64 %usable, i64 14, i64 0, i64 0, i64 0)
  br label %keep

keep:
  %new = inttoptr i64 %aligned to ptr
  store ptr %entry, ptr %new, align 8
  store ptr %new, ptr %block.field, align 8
  store i64 %usable, ptr %bytes.field, align 8
  %is.first = icmp eq i64 %old.bytes, 0
  br i1 %is.first, label %done, label %unmap

unmap:
  %old.address = ptrtoint ptr %old to i64
  %status = SYSTEM_CALL(i64 MUNMAP, i64 %old.address, i64 %old.bytes, i64 0, i64 0, i64 0, i64 0)
  br label %done

done:
  ret ptr %new

give.up:
  store atomic i32 0, ptr %entry release, align 4
  br label %none

none:
  ret ptr null
}

define linkonce_odr hidden void @eqopt.return(ptr %block) noinline nounwind uwtable comdat($eqopt.borrow) {
  %entry = load ptr, ptr %block, align 8
  ; Seen to write the block, so that LLVM moves no load of it past the call.
  store volatile ptr %entry, ptr %block, align 8
  store atomic i32 0, ptr %entry release, align 4
  ret void
}

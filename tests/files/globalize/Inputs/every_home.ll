; A variable for each home, and for each reason to refuse one.

target triple = "nvptx64-nvidia-cuda"

%configuration = type { i8, i8, i8, i32, i32, i32, i32, i32, i32 }
@environment = weak_odr constant { %configuration, ptr, ptr } {
  %configuration { i8 0, i8 1, i8 1, i32 1, i32 32, i32 0, i32 0, i32 0, i32 0 }, ptr null, ptr null }
@board = internal addrspace(3) global ptr poison

declare i32 @__kmpc_target_init(ptr, ptr)
declare ptr @__kmpc_alloc_shared(i64)
declare void @__kmpc_free_shared(ptr, i64)
declare void @__kmpc_parallel_60(ptr, i32, i32, i32, i32, ptr, ptr, ptr, i64, i32)
declare void @elsewhere(ptr, ptr)

define ptx_kernel void @kernel(ptr %dynamic, i1 %deeper) "kernel" {
  %role = call i32 @__kmpc_target_init(ptr @environment, ptr %dynamic)
  call void @keeps()
  call void @lets_read()
  call void @lets_write()
  call void @main_recursion(i1 %deeper)
  call void @anywhere()
  call void @exported()
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @workers, ptr null, ptr null, i64 0, i32 0)
  ret void
}

define internal void @workers(ptr %thread, ptr %zero) {
  call void @posts()
  call void @posts_alloca()
  call void @lends()
  call void @region_recursion()
  call void @anywhere()
  ret void
}

define internal void @keeps() {
  %private = call ptr @__kmpc_alloc_shared(i64 4)
  call void @__kmpc_free_shared(ptr %private, i64 4)
  ret void
}

define internal void @lets_read() {
  %slots = alloca ptr
  %read = call ptr @__kmpc_alloc_shared(i64 4)
  store ptr %read, ptr %slots
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @reads, ptr null, ptr %slots, i64 1, i32 0)
  call void @__kmpc_free_shared(ptr %read, i64 4)
  ret void
}

define internal void @lets_write() {
  %written = call ptr @__kmpc_alloc_shared(i64 4)
  call void @has_it_written(ptr %written)
  call void @__kmpc_free_shared(ptr %written, i64 4)
  ret void
}

define internal void @main_recursion(i1 %deeper) {
  %again = call ptr @__kmpc_alloc_shared(i64 4)
  call void @has_it_written(ptr %again)
  br i1 %deeper, label %down, label %up
down:
  call void @main_recursion(i1 false)
  br label %up
up:
  call void @has_it_written(ptr %again)
  call void @__kmpc_free_shared(ptr %again, i64 4)
  ret void
}

define internal void @anywhere() {
  %both = call ptr @__kmpc_alloc_shared(i64 4)
  call void @has_it_written(ptr %both)
  call void @__kmpc_free_shared(ptr %both, i64 4)
  ret void
}

define void @exported() {
  %open = call ptr @__kmpc_alloc_shared(i64 4)
  call void @has_it_written(ptr %open)
  call void @__kmpc_free_shared(ptr %open, i64 4)
  ret void
}

define internal void @posts() {
  %posted = call ptr @__kmpc_alloc_shared(i64 4)
  store ptr %posted, ptr addrspace(3) @board
  call void @__kmpc_free_shared(ptr %posted, i64 4)
  ret void
}

define internal void @posts_alloca() {
  %local = alloca i32
  store ptr %local, ptr addrspace(3) @board
  ret void
}

define internal void @lends() {
  %lent = call ptr @__kmpc_alloc_shared(i64 4)
  %lent_too = call ptr @__kmpc_alloc_shared(i64 4)
  call void @elsewhere(ptr %lent, ptr %lent_too)
  call void @__kmpc_free_shared(ptr %lent_too, i64 4)
  call void @__kmpc_free_shared(ptr %lent, i64 4)
  ret void
}

define internal void @region_recursion() {
  %outer = call ptr @__kmpc_alloc_shared(i64 4)
  %inner = call ptr @__kmpc_alloc_shared(i64 4)
  store ptr %outer, ptr addrspace(3) @board
  store ptr %inner, ptr addrspace(3) @board
  call void @region_recursion()
  call void @__kmpc_free_shared(ptr %inner, i64 4)
  call void @__kmpc_free_shared(ptr %outer, i64 4)
  ret void
}

define internal void @has_it_written(ptr %cell) {
  %slots = alloca ptr
  store ptr %cell, ptr %slots
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @writes, ptr null, ptr %slots, i64 1, i32 0)
  ret void
}

define internal void @reads(ptr %thread, ptr %zero, ptr %cell) {
  %value = load i32, ptr %cell
  ret void
}

define internal void @writes(ptr %thread, ptr %zero, ptr %cell) {
  store i32 1, ptr %cell
  ret void
}

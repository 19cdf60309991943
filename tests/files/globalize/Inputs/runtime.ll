; What `openmp-opt` must find of the AMDGPU device runtime to make a kernel SPMD at the link.
target triple = "amdgcn-amd-amdhsa"

define linkonce_odr hidden i32 @omp_get_team_num() alwaysinline nounwind {
  %team = call i32 @llvm.amdgcn.workgroup.id.x()
  ret i32 %team
}

define weak i32 @__kmpc_get_hardware_thread_id_in_block() {
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  ret i32 %thread
}

define weak void @__kmpc_barrier_simple_spmd(ptr %location, i32 %thread) convergent {
  call void @llvm.amdgcn.s.barrier()
  ret void
}

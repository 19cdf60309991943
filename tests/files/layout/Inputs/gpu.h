// Enough of CUDA and HIP to compile a kernel as either, without their headers.
#define SHARED __attribute__((shared))
#ifdef __NVPTX__
#define ID(d) __nvvm_read_ptx_sreg_tid_##d()
#define DIM(d) __nvvm_read_ptx_sreg_ntid_##d()
#define BOUND(n) launch_bounds(n)
#define BARRIER() __syncthreads()
#else
#define ID(d) __builtin_amdgcn_workitem_id_##d()
#define DIM(d) __builtin_amdgcn_workgroup_size_##d()
#define BOUND(n) amdgpu_flat_work_group_size(1, n)
#define BARRIER() (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
                   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#endif
#define KERNEL(n) extern "C" __attribute__((global, BOUND(n))) void
typedef unsigned U;

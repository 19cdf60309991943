; A module to link with. LLVM gives its variable to every kernel that has a trap, assembly or an indirect call.
target triple = "amdgcn-amd-amdhsa"

@neighbour.cells = internal addrspace(3) global [100 x i32] poison
@neighbour.hook = addrspace(1) global ptr @neighbour

define internal void @neighbour() {
  store volatile i32 1, ptr addrspace(3) @neighbour.cells
  ret void
}

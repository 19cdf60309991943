; Three kernels each need two of three variables, so one variable cannot keep a common address for free.
; RUN: split-file %s %t && cp %S/../../../rules/lds/addresses.rules %t/lds.rules
; RUN: eqopt %t/in.ll --mcpu gfx90a -S --rules %t/lds.rules | FileCheck %s --check-prefix=ARGUMENT --implicit-check-not=offset.table
; RUN: eqopt %t/in.ll --mcpu gfx90a -S --rules %t/lds.rules --without lds-argument,lds-slot,lds-clone | FileCheck %s --check-prefix=TABLE
; RUN: eqopt %t/in.ll --mcpu gfx90a -S --rules %t/lds.rules --without lds-argument,lds-table,lds-slot,lds-clone | FileCheck %s --check-prefix=FIXED
; RUN: eqopt %t/in.ll --mcpu gfx90a -S --rules %t/lds.rules --without lds-argument | FileCheck %s --check-prefix=CLONED
; RUN: eqopt %t/in.ll --mcpu gfx90a -S --rules %t/lds.rules --without lds-common-address,lds-argument,lds-table,lds-clone > %t/slot.ll
; RUN: FileCheck %s --check-prefix=SLOT < %t/slot.ll && llc-22 -mcpu=gfx90a < %t/slot.ll | grep ds_read_u16

; A slot cannot hold an address past 16 bits.
; RUN: sed 's/16 x i32/16384 x i32/' %t/in.ll | eqopt - -S --rules %t/lds.rules --mcpu gfx950 --report %t/report \
; RUN:   --without lds-common-address,lds-argument,lds-table,lds-clone | not grep ExplicitUse
; RUN: grep 'pointer slot overflows' %t/report

; The frames are reported, and one that cannot fit is an error.
; RUN: eqopt %t/in.ll --mcpu gfx90a --rules %t/lds.rules --report %t/report -o /dev/null && FileCheck %s --check-prefix=REPORT < %t/report
; RUN: sed 's/16 x i32/10000 x i32/' %t/in.ll | not eqopt - --mcpu gfx90a --rules %t/lds.rules -o /dev/null 2>&1 | FileCheck %s --check-prefix=OVERFLOW

; Other costs make other forms win.
; RUN: eqopt %t/in.ll --mcpu gfx90a -S --rules %t/lds.rules --cost %t/dear-arguments.toml | FileCheck %s --check-prefix=TABLE
; RUN: eqopt %t/in.ll --mcpu gfx90a -S --rules %t/lds.rules --cost %t/free-bytes.toml | FileCheck %s --check-prefix=FIXED

; A user's rules decide as the shipped ones do, and a guard that never holds leaves a site without a form.
; RUN: eqopt %t/in.ll --mcpu gfx90a -S --rules %t/mine.rules | FileCheck %s --check-prefix=TABLE
; RUN: sed 's/(not (kernel ?f))/(dynamic ?v)/' %t/mine.rules > %t/narrow.rules
; RUN: eqopt %t/in.ll --mcpu gfx90a -S --rules %t/narrow.rules --report %t/report | not grep ExplicitUse
; RUN: grep 'no rule gives `get_a` a way to find `a`' %t/report
; RUN: eqopt %t/in.ll --mcpu gfx90a -S --rules %S/../../../examples/lds/hybrid.rules | FileCheck %s --check-prefix=TABLE

; No rule can pass an address to a kernel, or to a function whose address is taken.
; RUN: echo '(refine reckless (lds ?v ?f) (argument ?v ?f))' > %t/reckless.rules
; RUN: echo '@taken = internal constant [3 x ptr] [ptr @get_a, ptr @get_b, ptr @get_c]' | cat %t/in.ll - > %t/taken.ll
; RUN: eqopt %t/taken.ll --mcpu gfx90a -S --rules %t/lds.rules,%t/reckless.rules | FileCheck %s --check-prefix=TABLE

; ARGUMENT-COUNT-3: .frame = {{.*}} [128 x i8]
; ARGUMENT: define internal i32 @get_{{.}}(ptr addrspace(3) %0) [[MEMORY:#[0-9]+]]
; ARGUMENT-NEXT: getelementptr inbounds i8, ptr addrspace(3) %0, i32 8
; ARGUMENT-NEXT: load i32, {{.*}} align 8
; ARGUMENT: call i32 @get_{{.}}(ptr addrspace(3) {{.*}}null
; ARGUMENT: attributes [[MEMORY]] = { memory(read) "amdgpu-no-lds-

; TABLE-COUNT-3: .frame = {{.*}} [128 x i8]
; TABLE: .offset.table = internal addrspace(4) constant [{{[23]}} x i32]
; TABLE: call i32 @llvm.amdgcn.lds.kernel.id()
; TABLE: define amdgpu_kernel {{.*}} !llvm.amdgcn.lds.kernel.id
; TABLE: = { memory(read, argmem: none) }

; CLONED: define internal i32 @get_{{.}}.lds()
; CLONED-NEXT: load i32, {{.*}} null

; SLOT: load atomic i16, ptr addrspace(3) {{.*}} unordered
; SLOT-NEXT: zext i16
; SLOT: store atomic i16 {{[0-9]+}}, ptr addrspace(3) {{.*}} unordered

; REPORT: LDS frame of 128 bytes, occupancy 8; `{{.}}` at 0..64; `{{.}}` at 64..128
; REPORT: "kernel": "ab",
; REPORT-NEXT: "bytes": 128,
; REPORT-NEXT: "occupancy": 8,

; OVERFLOW: kernel `ab` needs 80000 bytes of LDS, and the limit is 65536
; OVERFLOW-NEXT: `a`: 40000 bytes, used in ab -> get_a; ab
; OVERFLOW-NEXT: `b`: 40000 bytes, used in ab -> get_b

; FIXED: .frame = {{.*}} [192 x i8]
; FIXED-NOT: {{offset.table|\.lds\(}}

;--- dear-arguments.toml
format = 1
[lds]
passed-address = 100
cloned = 100
;--- free-bytes.toml
format = 1
[lds]
frame-growth = 0
frame-byte = 0
;--- mine.rules
(refine at-home (lds ?v ?f) (fixed ?v ?f) :if (kernel ?f))
(refine look-it-up (lds ?v ?f) (table ?v ?f) :if (not (kernel ?f)))
;--- in.ll
target triple = "amdgcn-amd-amdhsa"

@a = internal addrspace(3) global [16 x i32] poison, align 4
@b = internal addrspace(3) global [16 x i32] poison, align 4
@c = internal addrspace(3) global [16 x i32] poison, align 4

define internal i32 @get_a() #0 {
  %v = load i32, ptr addrspace(3) getelementptr inbounds (i8, ptr addrspace(3) @a, i32 8), align 4
  ret i32 %v
}
define internal i32 @get_b() #0 {
  %v = load i32, ptr addrspace(3) getelementptr inbounds (i8, ptr addrspace(3) @b, i32 8), align 4
  ret i32 %v
}
define internal i32 @get_c() #0 {
  %v = load i32, ptr addrspace(3) getelementptr inbounds (i8, ptr addrspace(3) @c, i32 8), align 4
  ret i32 %v
}

define amdgpu_kernel void @ab() #1 {
  store i32 1, ptr addrspace(3) @a
  %x = call i32 @get_a()
  %y = call i32 @get_b()
  ret void
}
define amdgpu_kernel void @bc() #1 {
  %x = call i32 @get_b()
  %y = call i32 @get_c()
  ret void
}
define amdgpu_kernel void @ca() #1 {
  %x = call i32 @get_c()
  %y = call i32 @get_a()
  ret void
}

attributes #0 = { memory(read, argmem: none) "amdgpu-no-lds-kernel-id" }
attributes #1 = { "amdgpu-no-lds-kernel-id" }

//! No shipped rule is dead.

use std::collections::BTreeSet;

use eqopt::inkwell::context::Context;
use eqopt::{Optimizer, Options, RuleSet, llvm};

/// `@first` and `@second` take turns, and have bytes to spare. `@log` is never read. Two kernels reach `@common`.
const MODULE: &str = r#"
target datalayout = "p3:32:32-p5:32:32-A5-G1"
target triple = "amdgcn-amd-amdhsa"

@first = internal addrspace(3) global [64 x i32] poison
@second = internal addrspace(3) global [64 x i32] poison
@log = internal addrspace(3) global i32 poison
@common = internal addrspace(3) global i32 poison

define internal i32 @count() {
  %old = atomicrmw add ptr addrspace(3) @common, i32 1 monotonic
  ret i32 %old
}

define amdgpu_kernel void @parent(ptr addrspace(1) %out) {
  store ptr @block, ptr addrspace(1) %out
  %n = call i32 @count()
  store i32 %n, ptr addrspace(3) @log
  store i32 %n, ptr addrspace(3) @first
  %a = load i32, ptr addrspace(3) @first
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  store i32 %a, ptr addrspace(3) @second
  %b = load i32, ptr addrspace(3) @second
  store i32 %b, ptr addrspace(1) %out
  ret void
}

define internal amdgpu_kernel void @block(ptr addrspace(1) %out) "enqueued-block" {
  %n = call i32 @count()
  store i32 %n, ptr addrspace(1) %out
  ret void
}
"#;

#[test]
fn each_shipped_lds_and_enqueue_rule_fires() {
    let (context, rules, mut options) = (Context::create(), RuleSet::shipped().unwrap(), Options::default());
    options.cpu = Some("gfx90a".to_owned());
    let module = llvm::read(&context, "rules.ll", MODULE.as_bytes()).unwrap().module;
    let report = Optimizer::new(&rules, options).unwrap().run(&module).unwrap();
    let functions = report.rounds.into_iter().flat_map(|round| round.functions);
    let fired = BTreeSet::from_iter(functions.flat_map(|function| function.saturation.rules.into_keys()));
    for family in ["lds", "enqueue"] {
        let names = Vec::from_iter(rules.iter().filter(|rule| rule.family() == family).map(|rule| rule.name()));
        let idle = Vec::from_iter(names.iter().filter(|&&name| !fired.contains(name)));
        assert!(!names.is_empty() && idle.is_empty(), "{family}: {idle:?} did not fire");
    }
}

//! What calls for a fence, and what does not.

use super::advice::Advice;
use super::fences::{Deduction, of_arguments, of_results};
use super::forecast::Forecast;
use super::symptoms::Symptoms;
use crate::families::globalize::analysis::device::DeviceModule;
use crate::families::globalize::analysis::runtime::DeviceRuntime;
use crate::families::globalize::lower::fences::build;
use crate::ir::{Module, Op};
use crate::llvm;

fn read(text: &str) -> Module {
    let text = format!(
        r#"target datalayout = "p8:128:128"
        target triple = "nvptx64-nvidia-cuda"
        @buffer = internal addrspace(3) global i32 poison
        @other = global i32 0
        declare ptr @__kmpc_alloc_shared(i64)
        define ptr @field(ptr %view) {{ ret ptr %view }}
        {text}"#
    );
    let context = inkwell::context::Context::create();
    llvm::Snapshot::take(&llvm::read(&context, "", text.as_bytes()).unwrap().module).module()
}

/// Builds the fences, and checks that the result needs no more.
fn fence(module: &mut Module, advice: &Advice) -> Vec<Deduction> {
    let needed = |module: &Module| {
        let device = DeviceModule::new(DeviceRuntime::of(module).unwrap()).unwrap();
        let (functions, symptoms) = (|| module.definitions().map(|(id, _)| id), advice.alone().map(|it| &it.symptoms));
        &of_results(&device, functions()) | &of_arguments(&device, functions(), advice, symptoms)
    };
    let fences = needed(module);
    build(module, &fences);
    assert!(needed(module).is_empty());
    fences.iter().map(|fence| fence.against).collect()
}

#[test]
fn an_address_is_shown_before_a_callee_that_keeps_it() {
    let (store, call) = ("store ptr %p, ptr %view", "call void @keep(ptr %view, ptr %p, i1 %c)");
    for (callee, caller, count) in [
        (store, call, 1),
        ("%to = call ptr @field(ptr %view)  store ptr %p, ptr %to", call, 1),
        ("%either = select i1 %c, ptr %p, ptr null  store ptr %either, ptr %view", call, 1),
        ("%own = alloca ptr  store ptr %p, ptr %own", call, 0),
        ("%own = call ptr @__kmpc_alloc_shared(i64 8)  store ptr %p, ptr %own", call, 0),
        (store, "call void @keep(ptr %view, ptr null, i1 %c)", 0),
        (store, &format!("store volatile ptr %p, ptr %view  {call}"), 0),
        (store, &format!("{call}  store volatile ptr %p, ptr %view"), 1),
    ] {
        let mut module = read(&format!(
            "define void @keep(ptr %view, ptr %p, i1 %c) noinline {{ {callee} ret void }}
            define void @f(ptr %view, ptr %p, i1 %c) {{ {caller} ret void }}"
        ));
        assert_eq!(
            fence(&mut module, &Advice::default()),
            vec![Deduction::KeptAddress; count],
            "{callee} under {caller}"
        );
    }
}

#[test]
fn the_slot_of_a_fence_holds_a_wide_pointer() {
    let mut module = read(
        "define void @keep(ptr %view, ptr addrspace(8) %p) noinline {
            %flat = addrspacecast ptr addrspace(8) %p to ptr  store ptr %flat, ptr %view  ret void
        }
        define void @f(ptr %view, ptr addrspace(8) %p) { call void @keep(ptr %view, ptr addrspace(8) %p)  ret void }",
    );
    assert_eq!(fence(&mut module, &Advice::default()), [Deduction::KeptAddress]);
    let (_, slot) = module[module.function_named("f").unwrap()].instructions().next().unwrap();
    assert_eq!(slot.op, Op::Alloca { size: Some(16), align: 8 });
}

#[test]
fn one_argument_can_need_two_fences() {
    let mut module = read(
        "define void @keep(ptr %view, ptr %p) noinline { store ptr %p, ptr %view  ret void }
        define void @f(ptr %view) {
            %site = call ptr @__kmpc_alloc_shared(i64 8)  call void @keep(ptr %view, ptr %site)  ret void
        }",
    );
    let buffer = format!("@eqopt.site.{}.0.", module.function_named("f").unwrap().index());
    let optimized = read(&format!(
        "{buffer} = internal addrspace(3) global i64 poison
        define void @keep(ptr %view, ptr captures(none) %p) memory(argmem: write) {{
            store ptr %p, ptr %view  store i8 0, ptr addrspace(3) {buffer}  ret void
        }}"
    ));
    let advice = Advice::new(Forecast::read(&optimized));
    assert_eq!(fence(&mut module, &advice), [Deduction::LateConstant, Deduction::KeptAddress]);
}

#[test]
fn a_result_is_hidden_if_it_may_precede_a_recursive_call() {
    for (end, count) in [
        ("store i32 %inner, ptr @other  ret i32 %early", 1),
        ("%either = select i1 %c, i32 %early, i32 %inner  ret i32 %either", 1),
        ("%sum = add i32 %inner, %early  ret i32 %sum", 1),
        ("%sum = add i32 %inner, 1  ret i32 %sum", 0),
        ("store i32 %inner, ptr @other  ret i32 %x", 0),
        ("ret i32 %early", 0),
    ] {
        let mut module = read(&format!(
            "define i32 @f(i32 %x, i1 %c) {{ %early = mul i32 %x, 7  %inner = call i32 @f(i32 %early, i1 %c)  {end} }}"
        ));
        assert_eq!(fence(&mut module, &Advice::default()), vec![Deduction::InnerResult; count], "{end}");
    }
}

#[test]
fn a_buffer_is_denied_where_the_attribute_forbids_its_use() {
    let address = "ptr addrspacecast (ptr addrspace(3) @buffer to ptr)";
    for (memory, access, is_denied) in [
        ("argmem: readwrite", "store i32 1,", true),
        ("argmem: readwrite", "load i32,", true),
        ("read, argmem: readwrite", "store i32 1,", true),
        ("read, argmem: readwrite", "load i32,", false),
        ("readwrite", "store i32 1,", false),
    ] {
        let module = read(&format!("define void @f() memory({memory}) {{ {access} {address}  ret void }}"));
        let symptoms = Symptoms::read(&DeviceRuntime::of(&module).unwrap());
        let function = &module[module.function_named("f").unwrap()];
        assert_eq!(symptoms.may_deny_buffer(function), is_denied, "{access} under {memory}");
    }
}

//! Sizes, lifetimes and live ranges, each beside the cases in which it must give up.

use std::collections::BTreeSet;

use super::device::DeviceModule;
use super::escape::Escapes;
use super::gather;
use super::runtime::DeviceRuntime;
use super::sites::Lifetime;
use super::variable::Variables;
use crate::ir::Module;
use crate::llvm;

/// A generic kernel that calls `@f`.
const KERNEL: &str = r#"
    target triple = "nvptx64-nvidia-cuda"
    %configuration = type { i8, i8, i8, i32, i32, i32, i32, i32, i32 }
    @environment = constant { %configuration } {
        %configuration { i8 0, i8 1, i8 1, i32 1, i32 32, i32 0, i32 0, i32 0, i32 0 } }
    declare i32 @__kmpc_target_init(ptr, ptr)
    declare ptr @__kmpc_alloc_shared(i64)
    declare void @__kmpc_free_shared(ptr, i64)
    declare void @__kmpc_parallel_60(ptr, i32, i32, i32, i32, ptr, ptr, ptr, i64, i32)
    declare void @unknown()
    define ptx_kernel void @kernel(i64 %n, i1 %c) {
        call i32 @__kmpc_target_init(ptr @environment, ptr null)
        call void @f(i64 %n, i1 %c)
        ret void
    }
    define internal void @body(ptr %thread, ptr %zero, ptr %cell) { load volatile i8, ptr %cell  ret void }
"#;

/// The lines `alloc V BYTES`, `free V BYTES` and `region V` stand for calls of the runtime.
fn read(body: &str) -> Module {
    let expand = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
        ["alloc", name, bytes] => format!("{name} = call ptr @__kmpc_alloc_shared(i64 {bytes})\n"),
        ["free", name, bytes] => format!("call void @__kmpc_free_shared(ptr {name}, i64 {bytes})\n"),
        ["region", name] => format!(
            "store ptr {name}, ptr %slots.{0}
            call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1,
                ptr @body, ptr null, ptr %slots.{0}, i64 1, i32 0)\n",
            &name[1..]
        ),
        _ => format!("{line}\n"),
    };
    let body: String = body.split(['\n', ';']).map(expand).collect();
    let text = format!(
        "{KERNEL} define internal void @f(i64 %n, i1 %c) {{ %slots.a = alloca ptr  %slots.b = alloca ptr  {body} }}"
    );
    let context = inkwell::context::Context::create();
    llvm::Snapshot::take(&llvm::read(&context, "", text.as_bytes()).unwrap().module).module()
}

fn variables(body: &str) -> Variables {
    let module = read(body);
    let device = DeviceModule::new(DeviceRuntime::of(&module).unwrap()).unwrap();
    let functions = module.definitions().map(|(id, _)| id);
    let mut variables = gather::variables(&device, &Escapes::new(&device), functions, &BTreeSet::new());
    gather::add_live_ranges(&device, &mut variables);
    variables
}

#[test]
fn a_length_is_bounded_by_what_computes_and_tests_it() {
    let stored = "%cell = alloca i64; %m = and i64 %n, 63; store i64 %m, ptr %cell";
    let tested = "%small = icmp ult i64 %n, 17";
    for (code, most) in [
        ("%m = urem i64 %n, 10; %size = shl i64 %m, 3", Some(72)),
        ("%m = srem i64 %n, 10; %size = shl i64 %m, 3", None),
        ("%size = mul nuw i64 %n, 4", None),
        (&format!("{tested}; %size = select i1 %small, i64 %n, i64 4"), Some(16)),
        (&format!("{tested}; %size = select i1 %small, i64 4, i64 %n"), None),
        (
            &format!("{tested}; %size = add i64 %n, 1; br i1 %small, label %in, label %out; out: ret void; in:"),
            Some(17),
        ),
        (&format!("{tested}; %size = add i64 %n, 1; br i1 %small, label %out, label %in; out: ret void; in:"), None),
        (&format!("{stored}; %size = load i64, ptr %cell"), Some(63)),
        (&format!("{stored}; call void @unknown(); %size = load i64, ptr %cell"), None),
        (&format!("{stored}; store i8 -1, ptr %cell; %size = load i64, ptr %cell"), None),
        (
            &format!(
                "{stored}; %up = getelementptr i8, ptr %cell, i64 1; store i8 1, ptr %up
                %size = load i64, ptr %cell"
            ),
            None,
        ),
    ] {
        assert_eq!(variables(&format!("{code}; alloc %a %size; free %a %size; ret void"))[0].bytes, most, "{code}");
    }
}

#[test]
fn a_site_is_scoped_only_if_every_path_frees_it() {
    for (rest, lifetime) in [
        ("free %a 8; br i1 %c, label %top, label %out; out: ret void", Lifetime::Scoped),
        ("br i1 %c, label %trap, label %out; trap: unreachable; out:; free %a 8; ret void", Lifetime::Scoped),
        ("br i1 %c, label %early, label %out; early: ret void; out:; free %a 8; ret void", Lifetime::OutlivesFunction),
        ("br i1 %c, label %top, label %out; out:; free %a 8; ret void", Lifetime::OutlivesIteration),
        ("br i1 %c, label %again, label %out; again: br label %top; out: ret void", Lifetime::OutlivesIteration),
    ] {
        assert_eq!(variables(&format!("br label %top; top:; alloc %a 8; {rest}"))[0].site.lifetime, lifetime, "{rest}");
    }
}

#[test]
fn two_variables_meet_unless_a_barrier_lies_between_their_uses() {
    let looping = |first: &str| {
        format!(
            "br label %top; top:; {first}; region %a; store i64 0, ptr %b; region %b
            br i1 %c, label %top, label %out; out:"
        )
    };
    for (code, meet) in [
        ("region %a; region %b", false),
        ("region %a; region %b; region %a", true),
        // A late thread may still read `a` when thread 0 writes `b`.
        ("region %a; load i8, ptr %a; store i8 0, ptr %b; region %b", true),
        (&looping("store i64 0, ptr %a"), false),
        (&looping("call void @llvm.memset.p0.i64(ptr %a, i8 0, i64 8, i1 false)"), false),
        // The rest of `a` is carried round the loop.
        (&looping("store i32 0, ptr %a"), true),
        (&looping("call void @llvm.memset.p0.i64(ptr %a, i8 0, i64 %n, i1 false)"), true),
        (&looping("atomicrmw add ptr %a, i64 1 monotonic"), true),
    ] {
        let variables = variables(&format!("alloc %a 8; alloc %b 8; {code}; free %b 8; free %a 8; ret void"));
        let [a, b] = [0, 1].map(|index| variables[index].live.as_ref().unwrap());
        assert_eq!([a.meets(b), b.meets(a)], [meet; 2], "{code}");
    }
}

//! Each kind of exactness, beside the cases in which it must not apply.

use inkwell::context::Context;

use super::Reach;
use crate::analysis::calls::graph::CallGraph;
use crate::ir::Module;
use crate::llvm;

/// Three leaves, and functions that choose between the first two.
const LIBRARY: &str = r#"
    target triple = "amdgcn-amd-amdhsa"
    define internal void @a() { ret void }
    define internal void @b() { ret void }
    define internal void @c() { ret void }
    @elsewhere = internal constant ptr @c
    define internal void @either(i1 %first) {
        br i1 %first, label %yes, label %no
      yes: call void @a()  ret void
      no:  call void @b()  ret void
    }
    define internal void @if_zero(i32 %n) {
        %zero = icmp eq i32 %n, 0
        call void @either(i1 %zero)
        ret void
    }
    define internal void @apply(ptr %f) { call void %f()  ret void }
"#;

fn read(text: &str) -> Module {
    let (context, text) = (Context::create(), format!("{LIBRARY}{text}"));
    llvm::Snapshot::take(&llvm::read(&context, "", text.as_bytes()).unwrap().module).module()
}

/// For each kernel, the leaves that it reaches.
fn leaves(text: &str) -> Vec<String> {
    let module = read(text);
    let names = |reach: Reach| reach.functions().map(|id| &*module[id].name).filter(|name| name.len() == 1).collect();
    Reach::of_kernels(&module, &CallGraph::new(&module)).into_iter().map(|(_, reach)| names(reach)).collect()
}

/// Makes a kernel of each body, and checks the leaves that it reaches.
#[track_caller]
fn expect(globals: &str, kernels: &[(&str, &str)]) {
    let define = |(index, (body, _)): (usize, &(&str, &str))| {
        format!("define amdgpu_kernel void @kernel{index}(i32 %n, i1 %flag, ptr %p) {{\n{body}\nret void }}\n")
    };
    let text = globals.to_owned() + "\n" + &kernels.iter().enumerate().map(define).collect::<String>();
    let found = leaves(&text);
    assert_eq!(Vec::from_iter(kernels.iter().zip(&found).map(|((body, _), found)| (*body, &**found))), kernels);
}

#[test]
fn integers_decide_branches() {
    let switch = "define void @pick(i32 %n) {
            switch i32 %n, label %other [i32 1, label %one  i32 2, label %two]
          one: call void @a()  ret void
          two: call void @b()  ret void
          other: call void @c()  ret void
        }";
    expect(
        switch,
        &[
            ("call void @if_zero(i32 0)", "a"),
            ("call void @if_zero(i32 7)", "b"),
            ("call void @if_zero(i32 %n)", "ab"),
            ("call void @if_zero(i32 undef)", "ab"),
            ("call void @if_zero(i64 0)", "ab"),
            ("call void @pick(i32 1)  call void @pick(i32 9)", "ac"),
            ("%m = select i1 %flag, i32 1, i32 2  call void @pick(i32 %m)", "ab"),
            ("%m = and i32 %n, 1  call void @pick(i32 %m)", "ac"),
            ("%m = urem i32 %n, 2  %k = add i32 %m, 1  call void @pick(i32 %k)", "ab"),
            ("%m = and i1 %flag, false  call void @either(i1 %m)", "b"),
            ("%m = or i1 %flag, false  call void @either(i1 %m)", "ab"),
            (
                "br i1 %flag, label %l, label %r  l: br label %j  r: br label %j
          j: %m = phi i32 [2, %l], [3, %r]  call void @pick(i32 %m)",
                "bc",
            ),
        ],
    );
}

#[test]
fn frozen_poison_may_be_anything() {
    expect(
        "define void @thaw(i32 range(i32 0, 4) %n) { %m = freeze i32 %n  call void @if_zero(i32 %m)  ret void }",
        &[
            ("%m = freeze i32 1  call void @if_zero(i32 %m)", "b"),
            ("%s = select i1 %flag, i32 1, i32 2  %m = freeze i32 %s  call void @if_zero(i32 %m)", "ab"),
            ("%s = add nuw i32 -1, 2  %m = freeze i32 %s  call void @if_zero(i32 %m)", "ab"),
            ("call void @thaw(i32 9)", "ab"),
        ],
    );
}

#[test]
fn loops_and_recursion_keep_only_what_does_not_change() {
    let functions = "define void @count(i32 %step) {
          entry: br label %loop
          loop: %i = phi i32 [0, %entry], [%next, %loop]
            call void @if_zero(i32 %i)
            %next = add i32 %i, %step
            %again = load volatile i1, ptr null
            br i1 %again, label %loop, label %end
          end: ret void
        }
        define void @descend(i32 %n, ptr %f) {
            %last = icmp eq i32 %n, 0
            br i1 %last, label %end, label %on
          on: %m = sub i32 %n, 1  call void @descend(i32 %m, ptr %f)  ret void
          end: call void %f()  ret void
        }";
    expect(
        functions,
        &[
            ("call void @count(i32 0)", "a"),
            ("call void @count(i32 1)", "ab"),
            ("call void @descend(i32 1000000, ptr @a)", "a"),
            ("call void @descend(i32 %n, ptr @b)", "b"),
        ],
    );
}

#[test]
fn results_are_followed_unless_the_body_may_change() {
    let functions = "define i32 @less(i32 %n) { %m = sub i32 %n, 1  ret i32 %m }
        define weak i32 @replaceable() { ret i32 0 }
        define ptr @same(ptr %f) { ret ptr %f }
        define i32 @deep(i1 %stop) {
            br i1 %stop, label %end, label %on
          on: %m = call i32 @deep(i1 undef)  %k = add i32 %m, 1  ret i32 %k
          end: ret i32 0
        }";
    expect(
        functions,
        &[
            ("%m = call i32 @less(i32 1)  call void @if_zero(i32 %m)", "a"),
            ("%m = call i32 @replaceable()  call void @if_zero(i32 %m)", "ab"),
            ("%m = call i32 @deep(i1 %flag)  call void @if_zero(i32 %m)", "ab"),
            ("%f = call ptr @same(ptr @a)  call void %f()", "a"),
            ("%f = call ptr @same(ptr @b)  call void %f()", "b"),
        ],
    );
}

#[test]
fn callbacks_are_called_and_compared() {
    let functions = "define void @is_a(ptr %f) { %is = icmp eq ptr %f, @a  call void @either(i1 %is)  ret void }
        define void @is_null(ptr %f) { %is = icmp eq ptr %f, null  call void @either(i1 %is)  ret void }
        define void @mergeable() unnamed_addr { ret void }
        declare extern_weak void @optional()";
    expect(
        functions,
        &[
            ("call void @apply(ptr @a)", "a"),
            ("call void @apply(ptr @b)", "b"),
            ("call void @is_a(ptr @a)", "a"),
            ("call void @is_a(ptr @c)", "b"),
            ("call void @is_a(ptr @mergeable)", "ab"),
            ("call void @is_null(ptr null)", "a"),
            ("call void @is_null(ptr @c)", "b"),
            ("call void @is_null(ptr @optional)", "ab"),
        ],
    );
}

#[test]
fn constant_tables_are_read() {
    let tables = "@ab = constant [2 x ptr] [ptr @a, ptr @b]
        @bc = addrspace(4) constant { [2 x ptr] } { [2 x ptr] [ptr @b, ptr @c] }
        @padded = constant { i32, ptr, ptr } { i32 0, ptr @a, ptr @b }
        @mutable = global [2 x ptr] [ptr @a, ptr @a]
        @loaded = externally_initialized constant [2 x ptr] [ptr @a, ptr @a]
        define void @entry(ptr %table, i32 %n) {
            %at = getelementptr ptr, ptr %table, i32 %n
            %f = load ptr, ptr %at
            call void %f()
            ret void
        }";
    expect(
        tables,
        &[
            ("call void @entry(ptr @ab, i32 1)", "b"),
            ("call void @entry(ptr @ab, i32 %n)", "ab"),
            ("call void @entry(ptr addrspacecast (ptr addrspace(4) @bc to ptr), i32 1)", "c"),
            ("call void @entry(ptr addrspacecast (ptr addrspace(4) @bc to ptr), i32 %n)", "bc"),
            ("%f = load ptr, ptr getelementptr (i8, ptr @padded, i32 8)  call void %f()", "ab"),
            ("call void @entry(ptr @mutable, i32 0)", "abc"),
            ("call void @entry(ptr @loaded, i32 0)", "abc"),
        ],
    );
}

#[test]
fn a_copy_of_a_table_may_change() {
    let callee = "@table = constant ptr @a
        define void @patch(ptr byval(ptr) %t) { store ptr @b, ptr %t  %f = load ptr, ptr %t  call void %f()  ret void }";
    expect(callee, &[("call void @patch(ptr byval(ptr) @table)", "ab")]);
}

#[test]
fn pointers_flow_through_memory_from_any_kernel() {
    let hook = "@hook = internal global ptr @a
        define internal amdgpu_kernel void @set() { store ptr @b, ptr @hook  ret void }
        define amdgpu_kernel void @get() { %f = load ptr, ptr @hook  call void %f()  ret void }";
    assert_eq!(leaves(hook), ["", "ab"]);
}

#[test]
fn unseen_code_calls_what_it_can_get_hold_of() {
    let declarations = "declare void @unseen(ptr)
        declare void @borrows(ptr captures(none)) nosync
        declare void @leaf() nocallback";
    expect(
        declarations,
        &[
            ("call void @unseen(ptr @a)", "ab"),
            ("call void @borrows(ptr @b)", "ab"),
            ("call void %p()", "ab"),
            ("call void @apply(ptr @unseen)", "ab"),
            (r#"call void asm "s_swappc_b64 s[30:31], s[4:5]", ""()"#, "ab"),
            (r#"call void asm "s_nop 0", ""()  call void @llvm.trap()  call void @leaf()"#, ""),
        ],
    );
}

#[test]
fn a_kernel_is_no_callee() {
    let enqueue = "declare void @enqueue(ptr)
        define amdgpu_kernel void @child() { call void @a()  ret void }
        define amdgpu_kernel void @parent() { call void @enqueue(ptr @child)  call void @apply(ptr @child)  ret void }";
    assert_eq!(leaves(enqueue), ["a", ""]);
}

#[test]
fn a_spent_budget_loses_only_exactness() {
    let level = |level: u32| {
        let next = if level == 39 { "if_zero".to_owned() } else { format!("level{}", level + 1) };
        format!(
            "define void @level{level}(i32 %n) {{
                %even = mul i32 %n, 2  call void @{next}(i32 %even)
                %odd = add i32 %even, 1  call void @{next}(i32 %odd)
                ret void }}\n"
        )
    };
    expect(&(0..40).map(level).collect::<String>(), &[("call void @level0(i32 0)", "ab")]);
}

#[test]
fn blocks_targets_and_paths_are_those_of_the_kernel() {
    let module =
        read("define amdgpu_kernel void @run() { call void @if_zero(i32 0)  call void @apply(ptr @c)  ret void }");
    let named = |name| module.function_named(name).unwrap();
    let (_, reach) = Reach::of_kernels(&module, &CallGraph::new(&module)).remove(0);
    let (either, apply) = (named("either"), named("apply"));
    let blocks = module[either].layout.iter().map(|&block| reach.runs_block(either, block));
    assert_eq!(Vec::from_iter(blocks), [true, true, false]);
    let call = module[apply].instructions().next().unwrap().0;
    assert_eq!((reach.targets(apply, call), reach.leaves_module(apply, call)), (&[named("c")][..], false));
    assert_eq!(reach.path_to(named("a")), ["run", "if_zero", "either", "a"].map(named));
    assert!(reach.path_to(named("b")).is_empty());
}

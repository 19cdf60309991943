//! Each fact, beside the nearest kernels for which it must be refused.

use std::ops::Range;

use super::Usage;
use crate::analysis::calls::graph::CallGraph;
use crate::analysis::calls::reach::Reach;
use crate::gpu::variable::Variable;
use crate::llvm;

const GROUP: &str = r#""amdgpu-flat-work-group-size"="64,64" "uniform-work-group-size"="true""#;
const ROW: &str = r#""uniform-work-group-size"="true" !reqd_work_group_size !{i32 64, i32 1, i32 1}"#;
const RELEASE: &str = "fence syncscope(\"workgroup\") release\n";
const ACQUIRE: &str = "fence syncscope(\"workgroup\") acquire\n";
const BARRIER: &str = "call void @llvm.amdgcn.s.barrier()\n";

struct Findings {
    share: bool,
    /// The number of writes, if `@a` is unread.
    unread: Option<usize>,
    touched: Option<Range<u64>>,
}

/// The facts of `@a`, and of `@a` with `@b`, in a kernel with this body. Statements end with `;`. `wa` and `ra` write
/// and read `@a` at the work-item's own index, `wb` and `rb` do so in `@b`, and `sync` is a barrier with its fences.
fn analyse(attributes: &str, body: &str, rest: &str) -> Findings {
    let expand = |text: &str| -> String {
        let statement = |text: &str| match text.trim() {
            "sync" => [RELEASE, BARRIER, ACQUIRE].concat(),
            word @ ("wa" | "wb") => format!("store i32 1, LDS %p{}\n", &word[1..]),
            word @ ("ra" | "rb") => format!("load i32, LDS %p{}\n", &word[1..]),
            "ids" => "%t = call i32 @llvm.amdgcn.workitem.id.x()\n%low = icmp ult i32 %t, 32\n\
                      %pa = getelementptr i32, LDS @a, i32 %t\n%pb = getelementptr i32, LDS @b, i32 %t\n"
                .to_owned(),
            other => format!("{other}\n"),
        };
        text.split(';').map(statement).collect()
    };
    let text = format!(
        "target datalayout = \"p3:32:32-p5:32:32-A5\"\ntarget triple = \"amdgcn-amd-amdhsa\"\n\
         @a = internal addrspace(3) global [128 x i32] poison\n@b = internal addrspace(3) global [128 x i32] poison\n\
         define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n, i1 %flag) {attributes} {{\nentry:\n{}ret void\n}}\n{}",
        expand(&format!("ids; {body}")),
        expand(rest),
    );
    let context = inkwell::context::Context::create();
    let input = llvm::read(&context, "test", text.replace("LDS", "ptr addrspace(3)").as_bytes()).unwrap();
    let snapshot = llvm::Snapshot::take(&input.module);
    let module = snapshot.module();
    let (kernel, reach) = &Reach::of_kernels(&module, &CallGraph::new(&module))[0];
    let usage = Usage::new(&module, reach, *kernel);
    let [a, b] = [0, 1].map(|index: usize| Variable::Static(index.into()));
    Findings {
        share: usage.may_share(a, b),
        unread: usage.is_unread(a).then(|| usage.writes(a).len()),
        touched: usage.touched(a),
    }
}

fn shares(body: &str) -> bool {
    analyse(GROUP, body, "").share
}

fn shares_across(between: &str) -> bool {
    analyse(
        GROUP,
        &format!("wa; sync; ra; {between}; wb; sync; rb"),
        r#"!0 = !{!"amdgpu-synchronize-as", !"global"}; !1 = !{!"amdgpu-synchronize-as", !"local"}; !2 = !{!0, !1}"#,
    )
    .share
}

fn branch(condition: &str, yes: &str, no: &str) -> String {
    format!("br i1 {condition}, label %yes, label %no; yes:; {yes}; br label %join; no:; {no}; br label %join; join:")
}

fn repeat(body: &str) -> String {
    format!("br label %loop; loop:; {body}; br i1 %flag, label %loop, label %done; done:")
}

#[test]
fn only_a_fenced_group_barrier_separates() {
    let fenced = |scope: &str, tags: &str| {
        shares_across(&format!(
            "fence syncscope(\"{scope}\") release{tags}; {BARRIER}; fence syncscope(\"{scope}\") acquire{tags}"
        ))
    };
    assert!(fenced("workgroup", "") && fenced("agent", "") && fenced("", ""));
    assert!(fenced("workgroup", ", !mmra !1") && fenced("workgroup", ", !mmra !2"));
    assert!(!fenced("wavefront", "") && !fenced("workgroup-one-as", "") && !fenced("workgroup", ", !mmra !0"));
    assert!(shares_across(&format!("fence seq_cst; {BARRIER}; fence seq_cst")));
    let wave = "call void @llvm.amdgcn.wave.barrier()\n";
    for weak in
        [["", "", ""], ["", BARRIER, ""], [RELEASE, BARRIER, ""], [ACQUIRE, BARRIER, RELEASE], [RELEASE, wave, ACQUIRE]]
    {
        assert!(!shares_across(&weak.concat()), "{weak:?}");
    }
}

#[test]
fn every_path_needs_a_barrier_that_all_reach_together() {
    assert!(shares_across(&branch("%flag", "sync", "sync")));
    assert!(!shares_across(&branch("%flag", "sync", "")));
    assert!(!shares_across(&format!("{}; sync", branch("%low", "sync", ""))));
    assert!(shares_across("br i1 %low, label %leave, label %stay; leave:; ret void; stay:; sync"));
    assert!(!shares_across("br i1 %low, label %leave, label %stay; leave:; ra; ret void; stay:; sync"));
    assert!(!shares(&repeat("wa; sync; ra; sync; wb; sync; rb")));
}

#[test]
fn a_load_is_one_value_only_without_other_synchronization() {
    let decides = |setup: &str| {
        shares_across(&format!("{setup}; %c = load i1, ptr addrspace(1) %out; {}; sync", branch("%c", "sync", "")))
    };
    let lock =
        "br label %spin; spin:; %held = WAIT; %busy = icmp ne i32 %held, 0; br i1 %busy, label %spin, label %own; own:";
    assert!(decides("") && decides("atomicrmw add ptr addrspace(1) %out, i32 1 monotonic"));
    for wait in [
        "atomicrmw xchg ptr addrspace(1) %out, i32 1 acquire",
        "load atomic i32, ptr addrspace(1) %out monotonic, align 4",
        "load volatile i32, ptr addrspace(1) %out",
        r#"call i32 asm sideeffect "", "=v"()"#,
    ] {
        assert!(!decides(&lock.replace("WAIT", wait)), "{wait}");
    }
}

#[test]
fn a_value_must_not_be_carried_across() {
    assert!(!shares("wa; sync; wb; sync; rb; sync; ra"));
    assert!(shares(&format!("{}; wb; sync; rb", repeat("ra; sync; wa; sync"))));
    assert!(!shares(&repeat("ra; sync; wa; sync; wb; sync; rb; sync")));
}

#[test]
fn arms_share_if_the_whole_group_takes_one() {
    let arms = |setup: &str| shares(&format!("{setup}; {}", branch("%c", "wa; ra", "wb; rb")));
    assert!(arms("%c = icmp ult i32 %n, 4"));
    assert!(arms("%g = call i32 @llvm.amdgcn.workgroup.id.x(); %c = icmp ult i32 %g, %n"));
    assert!(!arms("%c = icmp ult i32 %t, %n"));
    assert!(!arms("%w = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %t); %c = icmp eq i32 %w, 0"));
    assert!(!arms("%c = load i1, ptr addrspace(1) %out"));
    assert!(!arms("br i1 %low, label %x, label %y; x:; br label %y; y:; %c = phi i1 [true, %x], [false, %entry]"));
    assert!(!arms(
        "br label %x; x:; %i = phi i32 [0, %entry], [%j, %x]; %j = add i32 %i, 1; %c = icmp eq i32 %j, 1;\
         %more = icmp ult i32 %j, %t; br i1 %more, label %x, label %y; y:"
    ));
    assert!(!shares(&branch("%low", "wa; sync; ra", "sync; wb; rb")));
}

#[test]
fn calls_are_followed_one_by_one() {
    let callees = "define internal void @f() {; ids; wa; sync; ra; sync; ret void; };\
                   define internal void @g() {; ids; wb; sync; rb; sync; ret void; };\
                   define internal void @via(LDS %pa) {; wa; sync; ra; sync; ret void; };\
                   define internal void @again(i1 %c) {; ids; ra; br i1 %c, label %x, label %y;\
                   x:; call void @again(i1 %c); ret void; y:; ret void; }";
    let shares = |body: &str| analyse(GROUP, body, callees).share;
    assert!(shares("call void @f(); call void @g(); call void @f()"));
    assert!(shares("call void @via(LDS %pa); call void @via(LDS %pb)"));
    assert!(shares("%f = select i1 %flag, ptr @f, ptr @g; call void %f()"));
    assert!(!shares("%f = select i1 %low, ptr @f, ptr @g; call void %f()"));
    assert!(!shares("call void @again(i1 %flag); sync; call void @g()"));
}

#[test]
fn pointers_keep_their_variable_live() {
    let then = |setup: &str, last: &str| shares(&format!("{setup}; wa; sync; ra; sync; wb; sync; rb; sync; {last}"));
    let parked = "%slot = alloca LDS, addrspace(5); store LDS %pa, ptr addrspace(5) %slot";
    assert!(then(parked, ""));
    assert!(!then(parked, "%p = load LDS, ptr addrspace(5) %slot; load i32, LDS %p"));
    assert!(!then(parked, "load i32, ptr addrspace(5) %slot"));
    assert!(!then("%p = addrspacecast LDS %pa to ptr", "load i32, ptr %p"));
    assert!(!then("%p = select i1 %flag, LDS %pa, LDS null", "load i32, LDS %p"));
    assert!(!then("", "call void @llvm.memcpy.p1.p3.i32(ptr addrspace(1) %out, LDS @a, i32 %n, i1 false)"));
    assert!(then("call void @llvm.memset.p3.i32(LDS @a, i8 0, i32 %n, i1 false)", ""));
    for observed in [
        "store LDS %pa, ptr addrspace(1) %out",
        "icmp eq LDS %pa, %pb",
        "ptrtoint LDS %pa to i32",
        "store i32 ptrtoint (LDS @a to i32), ptr addrspace(1) %out",
        "store <2 x LDS> <LDS @a, LDS null>, ptr addrspace(1) %out",
        "load volatile i32, LDS %pa",
    ] {
        assert!(!then(observed, ""), "{observed}");
    }
}

#[test]
fn a_loop_needs_a_complete_overwrite() {
    let trips = |attributes: &str, fill: &str, update: &str| {
        let any = "%any = getelementptr i32, LDS @a, i32 %n";
        let trip = format!("{fill}; sync; {update}; sync; load i32, LDS %any; sync; wb; sync; rb; sync");
        analyse(attributes, &format!("{any}; {}", repeat(&trip)), "").share
    };
    let fill = |limit: u32| {
        format!(
            "br label %fill; fill:; %i = phi i32 [%t, %loop], [%j, %fill]; %p = getelementptr i32, LDS @a, i32 %i;\
             store i32 0, LDS %p; %j = add i32 %i, 64; %c = icmp ult i32 %j, {limit}; br i1 %c, label %fill, label %full; full:"
        )
    };
    let scatter = "store i32 2, LDS %any";
    assert!(trips("", "wa", "") && trips("", "wa", "wa") && trips(ROW, &fill(128), scatter));
    assert!(trips(GROUP, &branch("%low", "wa", ""), ""));
    assert!(!trips(ROW, &fill(127), scatter) && !trips("", &fill(128), scatter) && !trips(ROW, "wa", scatter));
    let partial = &ROW.replace("true", "false");
    assert!(trips(partial, "wa", "wa") && !trips(partial, &fill(128), scatter));
    assert!(!trips(GROUP, &fill(128), scatter), "64 work-items may be 8 x 8");
    assert!(!trips(GROUP, &branch("%low", "wa", ""), "atomicrmw add LDS %pa, i32 1 monotonic"));
    assert!(!trips(GROUP, &format!("%c = load i1, ptr addrspace(1) %out; {}", branch("%c", "wa", "")), ""));
    assert!(!trips(GROUP, "atomicrmw add LDS %pa, i32 1 monotonic", ""));
    assert!(!trips(
        GROUP,
        "%c = icmp eq i32 %t, %n; br i1 %c, label %leave, label %stay; leave:; ret void; stay:; wa",
        ""
    ));
}

#[test]
fn a_variable_is_unread_if_its_writes_can_go() {
    let unread = |body: &str| analyse(GROUP, body, "define internal void @put(LDS %pa) {; wa; ret void; }").unread;
    assert_eq!(
        unread("wa; atomicrmw add LDS %pa, i32 1 monotonic; call void @put(LDS @a); call void @put(LDS %pa)"),
        Some(3)
    );
    for needed in [
        "wa; ra",
        "%old = atomicrmw add LDS %pa, i32 1 monotonic; store i32 %old, ptr addrspace(1) %out",
        "atomicrmw add LDS %pa, i32 1 seq_cst",
        "store volatile i32 1, LDS %pa",
        "%p = select i1 %flag, LDS %pa, LDS %pb; store i32 1, LDS %p",
        "call void @put(LDS %pa); call void @put(LDS %pb)",
        "wa; store LDS @a, ptr addrspace(1) %out",
    ] {
        assert_eq!(unread(needed), None, "{needed}");
    }
}

#[test]
fn ids_masks_guards_and_loops_bound_the_bytes() {
    let touched = |body: &str| analyse(GROUP, body, "").touched;
    let read = "%p = getelementptr i32, LDS @a, i32 %i; load i32, LDS %p";
    assert_eq!(touched("wa"), Some(0..256));
    assert_eq!(analyse("", "wa", "").touched, None);
    assert_eq!(touched(&format!("%m = and i32 %n, 7; %i = add i32 %m, 4; {read}")), Some(16..48));
    assert_eq!(touched(&format!("%i = add i32 %n, %t; {read}")), None);
    assert_eq!(touched(&format!("%m = add nuw i32 %t, -1; %i = freeze i32 %m; {read}")), None);
    let assume = "call void @llvm.assume(i1 %low)";
    assert_eq!(touched(&format!("{assume}; wa")), Some(0..128));
    assert_eq!(touched(&format!("wa; {assume}")), Some(0..256));
    assert_eq!(touched(&format!("%i = select i1 %low, i32 %t, i32 0; {read}")), Some(0..128));
    assert_eq!(touched(&branch("%low", "wa", "")), Some(0..128));
    assert_eq!(touched(&branch("%low", "", "wa")), Some(128..256));
    assert_eq!(touched(&format!("{}; wa", branch("%low", "", ""))), Some(0..256));
    let counted = |test: &str| {
        touched(&format!(
            "br label %x; x:; %i = phi i32 [0, %entry], [%j, %x]; {read}; %j = add i32 %i, 4;\
             %c = icmp {test}; br i1 %c, label %x, label %y; y:"
        ))
    };
    assert_eq!(counted("ne i32 %j, 40"), Some(0..148));
    assert_eq!(counted("ult i32 %j, 40"), Some(0..148));
    assert_eq!(counted("ne i32 %j, 41"), None);
    assert_eq!(counted("ult i32 %j, %n"), None);
}

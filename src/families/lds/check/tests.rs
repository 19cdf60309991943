use inkwell::context::Context;

use super::*;
use crate::llvm;

/// The input and its lowering: `«old|new»` marks where they differ. What lowering adds stands at
/// the end of each function, so that the other instructions keep their ids. `AT(n)` is an address.
const MODULES: &str = r#"
    target triple = "amdgcn-amd-amdhsa"
    @a = addrspace(3) global [8 x i8] poison, align 8
    @b = addrspace(3) global [8 x i8] poison, align 8
    @c = addrspace(3) global [8 x i8] poison, align 8
    @d = addrspace(3) global [8 x i8] poison, align 8
    @rest = external addrspace(3) global [0 x i8]
    «|@frame = addrspace(3) global [32776 x i8] poison»
    «|@table = addrspace(4) constant [2 x i32] [i32 8, i32 poison]»
    define internal void @f(«|ptr addrspace(3) %c») nounwind {
        br label %added
    work:
        store i8 2, ptr addrspace(3) «@b|%b»
        store i8 3, ptr addrspace(3) «@c|%c», !tbaa !3
        store i8 4, ptr addrspace(3) «@d|%d»
        ret void
    added:
        «|%id = call i32 @llvm.amdgcn.lds.kernel.id()
        %entry = getelementptr i32, ptr addrspace(4) @table, i32 %id
        %found = load i32, ptr addrspace(4) %entry
        %b = inttoptr i32 %found to ptr addrspace(3)
        %short = load i16, ptr addrspace(3) AT(24)
        %long = zext i16 %short to i32
        %d = inttoptr i32 %long to ptr addrspace(3)»
        br label %work
    }
    define amdgpu_kernel void @k() «|!llvm.amdgcn.lds.kernel.id !{i32 0}» {
        br label %added
    work:
        store ptr addrspace(3) «@rest|AT(32776)», ptr addrspace(3) «@a|AT(0)», !alias.scope !{!1}, !tbaa !3
        call void @f(«|ptr addrspace(3) AT(16)»)
        call void @f(«|ptr addrspace(3) AT(16) ») nounwind
        ret void
    added:
        «|icmp eq ptr addrspace(3) @frame, @rest
        store i16 32768, ptr addrspace(3) AT(24)»
        br label %work
    }
    !0 = distinct !{!0}
    !1 = distinct !{!1, !0}
    !2 = !{!"int", !{!"root"}}
    !3 = !{!2, !2, i64 0}
    !4 = !{!"float", !{!"root"}}"#;

fn verdict(edits: &[(&str, &str)], claims: Claims) -> Result<(), String> {
    let version = |side: usize| -> String {
        MODULES.split(['«', '»']).map(|part| part.split('|').nth(side).unwrap_or(part)).collect()
    };
    let lowered = edits.iter().fold(version(1), |text, (right, wrong)| {
        assert!(text.contains(right), "{right}");
        text.replace(right, wrong)
    });
    let address = |text: String, rest: &str| text + "inttoptr (i32 " + &rest.replacen(')', " to ptr addrspace(3))", 1);
    let mut pieces = lowered.split("AT(");
    let start = pieces.next().unwrap().to_owned();
    let lowered = pieces.fold(start, address);
    let context = Context::create();
    let read = |text: &str| llvm::Snapshot::take(&llvm::read(&context, "", text.as_bytes()).unwrap().module).module();
    let input = read(&version(0));
    let kernel = input.function_named("k").unwrap();
    // The intrinsic is declared last, so the functions keep their ids too.
    check(&Program::new(&input), &read(&lowered), &BTreeMap::from([(kernel, claims)]))
}

fn variable(index: usize) -> Variable {
    Variable::Static(GlobalId::new(index))
}

#[track_caller]
fn assert_refused(edits: &[(&str, &str)], claims: Claims, complaint: &str) {
    let message = verdict(edits, claims).expect_err(complaint);
    assert!(message.contains(complaint), "{message} is not about {complaint}");
}

#[test]
fn each_kind_of_wrong_layout_is_refused() {
    assert_eq!(verdict(&[], Claims::default()), Ok(()));
    for (right, wrong, complaint) in [
        ("[i32 8,", "[i32 0,", "`a` overlaps `b`"),
        ("[i32 8,", "[i32 4,", "misaligned"),
        ("[i32 8,", "[i32 32776,", "outside the frame"),
        ("AT(32776)", "AT(32)", "closed frame"),
        ("@frame, @rest", "@frame, null", "closed frame"),
        ("@frame, @rest", "@frame, @a", "several variables"),
        ("AT(0)", "@frame", "another base"),
        ("addrspace(3) %b\n", "addrspace(3) @frame\n", "still names a variable"),
        ("!{i32 0} {", "!{i32 1} {", "no entry"),
        ("!llvm.amdgcn.lds.kernel.id !{i32 0}", "", "no id"),
        ("nounwind {", "\"amdgpu-no-lds-kernel-id\" {", "drops the kernel id"),
        ("AT(16) ) nounwind", "AT(16) ) \"amdgpu-no-lds-kernel-id\"", "drops the kernel id"),
        ("AT(16) )", "AT(8) )", "second address"),
        ("addrspace(3) %b\n", "addrspace(3) poison\n", "no place"),
        ("zext", "sext", "outside the frame"),
        ("AT(24)", "AT(22)", "overlaps a slot"),
        ("32768, ptr addrspace(3) AT(24)", "32768, ptr addrspace(3) AT(26)", "does not set its slot"),
    ] {
        assert_refused(&[(right, wrong)], Claims::default(), complaint);
    }
}

#[test]
fn an_overlap_must_be_claimed_and_not_denied() {
    let claims = || Claims { overlays: [(variable(2), variable(0))].into(), ..Claims::default() };
    let overlay = ("AT(16)", "AT(0)");
    assert_eq!(verdict(&[overlay], claims()), Ok(()));
    assert_refused(&[overlay], Claims::default(), "overlaps");
    assert_refused(&[overlay, ("%c, !tbaa !3", "%c, !noalias !{!1}")], claims(), "!noalias");
    assert_refused(&[overlay, ("%c, !tbaa !3", "%c, !tbaa !{!4, !4, i64 0}")], claims(), "!tbaa");
}

#[test]
fn trimmed_bytes_are_free_and_dropped_variables_are_not_accessed() {
    let trimmed = |bytes| Claims { trimmed: [(variable(2), bytes)].into(), ..Claims::default() };
    let slot_in_tail = [("AT(24)", "AT(22)")];
    assert_eq!(verdict(&slot_in_tail, trimmed(0..6)), Ok(()));
    assert_refused(&slot_in_tail, trimmed(0..7), "overlaps");

    let dropped = || Claims { dropped: [variable(1)].into(), ..Claims::default() };
    assert_refused(&[], dropped(), "still accessed");
}

//! The same questions of kernels for both targets.

use super::barriers::{BarrierKind, acquires, is_fenced, releases};
use super::divergence::Divergence;
use super::inlined::InlinedKernel;
use super::launch::{Launch, max_group_size};
use super::occupancy::ComputeUnit;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::calls::graph::CallGraph;
use crate::analysis::calls::reach::Reach;
use crate::analysis::samples::parse;
use crate::cost::CostModel;
use crate::ir::{BlockId, Module, Op};

/// How a target spells the words of [`kernel`].
struct Dialect {
    triple: &'static str,
    convention: &'static str,
    item_id: &'static str,
    group_id: &'static str,
    lane_id: &'static str,
    sync: &'static str,
    /// Promises groups of exactly 4 by 2.
    exact_shape: &'static str,
    /// Promises groups of at most 8.
    small_group: &'static str,
}

const AMDGPU: Dialect = Dialect {
    triple: "amdgcn-amd-amdhsa",
    convention: "amdgpu_kernel",
    item_id: "call i32 @llvm.amdgcn.workitem.id",
    group_id: "call i32 @llvm.amdgcn.workgroup.id.x()",
    lane_id: "call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)",
    sync: r#"fence syncscope("workgroup") release; call void @llvm.amdgcn.s.barrier();
             fence syncscope("workgroup") acquire"#,
    exact_shape: r#""uniform-work-group-size"="true" !reqd_work_group_size !{i32 4, i32 2, i32 1}"#,
    small_group: r#""amdgpu-flat-work-group-size"="1,8""#,
};

const NVPTX: Dialect = Dialect {
    triple: "nvptx64-nvidia-cuda",
    convention: "ptx_kernel",
    item_id: "call i32 @llvm.nvvm.read.ptx.sreg.tid",
    group_id: "call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()",
    lane_id: "call i32 @llvm.nvvm.read.ptx.sreg.laneid()",
    sync: "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)",
    exact_shape: r#""nvvm.reqntid"="4,2""#,
    small_group: r#""nvvm.maxntid"="4,2""#,
};

const BOTH: [Dialect; 2] = [AMDGPU, NVPTX];

/// A module whose first function is a kernel with `body`. Statements end with `;`.
fn kernel(dialect: &Dialect, header: &str, body: &str, rest: &str) -> Module {
    let Dialect { triple, convention, .. } = dialect;
    let text = format!(
        "target triple = \"{triple}\"; @tile = internal addrspace(3) global i32 poison;
         define {convention} void @k{header} {{; entry:; {body}; ret void; }}; {rest}"
    );
    let words = [("ITEM", dialect.item_id), ("GROUP", dialect.group_id), ("LANE", dialect.lane_id)];
    let text = words.iter().fold(text, |text, (word, meaning)| text.replace(word, meaning));
    parse(&text.replace("SYNC", dialect.sync).replace(';', "\n"))
}

fn inlined(module: &Module) -> InlinedKernel {
    let (id, reach) = Reach::of_kernels(module, &CallGraph::new(module)).remove(0);
    InlinedKernel::new(module, &reach, id)
}

/// A letter for each barrier, in order: `u` if it is uniform, `e` if it is so after an early exit, and else `-`.
fn barriers(module: &Module) -> String {
    let view = inlined(module);
    let analyses = FunctionAnalyses::new(module, &view.body);
    let divergence = Divergence::new(&view, &analyses, []);
    let has_barrier = |&&block: &&BlockId| {
        view.body[block].insts.iter().any(|&id| BarrierKind::of(module, &view.body[id]) == Some(BarrierKind::Group))
    };
    let letter =
        |block| match (divergence.uniform_barriers.contains(block), divergence.after_early_exit.contains(block)) {
            (true, false) => 'u',
            (true, true) => 'e',
            (false, _) => '-',
        };
    analyses.cfg().order.iter().filter(has_barrier).map(letter).collect()
}

/// Whether all work-items agree on the `%x` that `setup` computes, as far as the barriers are concerned.
fn is_uniform(dialect: &Dialect, params: &str, setup: &str) -> bool {
    let body = format!(
        "{setup}; %c = icmp eq i32 %x, 0; br i1 %c, label %yes, label %on; yes:; SYNC; br label %on; on:; SYNC"
    );
    let found = barriers(&kernel(dialect, &format!("({params})"), &body, ""));
    assert!(found == "uu" || found == "--", "{found}");
    found == "uu"
}

#[test]
fn values_differ_by_the_ids_that_they_come_from() {
    for dialect in &BOTH {
        let uniform = |setup| is_uniform(dialect, "i32 %n, ptr %p", setup);
        assert!(uniform("%g = GROUP; %x = add i32 %g, %n"));
        assert!(uniform("%x = call i32 @llvm.umin.i32(i32 %n, i32 4)"));
        assert!(!uniform("%t = ITEM.y(); %x = add i32 %t, %n"));
        assert!(!uniform("%x = LANE"));
        assert!(!uniform("%x = freeze i32 poison"));
        assert!(!uniform("%x = atomicrmw add ptr %p, i32 1 monotonic"));
    }
}

#[test]
fn values_differ_by_the_way_that_led_to_them() {
    for dialect in &BOTH {
        for (source, expected) in [("GROUP", true), ("ITEM.x()", false)] {
            let merged = format!(
                "%t = {source}; %low = icmp ult i32 %t, 4; br i1 %low, label %arm, label %join; arm:; br label %join;
                 join:; %x = phi i32 [0, %entry], [1, %arm]"
            );
            let counted = format!(
                "%t = {source}; br label %loop; loop:; %i = phi i32 [0, %entry], [%x, %loop]; %x = add i32 %i, 1;
                 %more = icmp ult i32 %i, %t; br i1 %more, label %loop, label %done; done:"
            );
            assert_eq!([merged, counted].map(|setup| is_uniform(dialect, "", &setup)), [expected; 2], "{source}");
        }
    }
}

#[test]
fn a_load_differs_if_work_items_can_change_it_in_turn() {
    for dialect in &BOTH {
        let lock = "%old = atomicrmw xchg ptr addrspace(3) @tile, i32 1 acquire; %used = add i32 %old, 1";
        let load = "%q0 = getelementptr i32, ptr %p, i32 %n; %x = load i32, ptr %q0";
        assert!(is_uniform(dialect, "i32 %n, ptr %p", load));
        assert!(!is_uniform(dialect, "i32 %n, ptr %p", &format!("{lock}; {load}")));
        assert!(!is_uniform(dialect, "i32 %n, ptr readonly %p", &format!("{lock}; {load}")));
        let step = |index| format!("%q{} = getelementptr i32, ptr %q{index}, i32 %n;", index + 1);
        let far = format!("{lock}; {} %x = load i32, ptr %q20", String::from_iter((0..20).map(step)));
        assert!(is_uniform(dialect, "i32 %n, ptr noalias readonly %q0", &far));
    }
}

#[test]
fn each_work_item_has_its_own_copy_of_a_parameter() {
    let written = "%t = ITEM.x(); store i32 %t, ptr %p; %x = load i32, ptr %p";
    assert!(!is_uniform(&NVPTX, "ptr byval(i32) %p", written));
    assert!(is_uniform(&NVPTX, "ptr readonly byval(i32) %p", "%x = load i32, ptr %p"));
}

#[test]
fn an_early_exit_leaves_the_later_barriers_uniform() {
    for dialect in &BOTH {
        let after = |source: &str, leaving: &str| {
            let body = format!(
                "SYNC; %t = {source}; %out = icmp ugt i32 %t, 9; br i1 %out, label %leave, label %stay;
                 leave:; {leaving}; ret void; stay:; SYNC"
            );
            barriers(&kernel(dialect, "()", &body, ""))
        };
        assert_eq!(after("GROUP", ""), "uu");
        assert_eq!(after("ITEM.x()", ""), "ue");
        assert_eq!(after("ITEM.x()", "SYNC"), "u--");
    }
}

#[test]
fn only_a_barrier_for_the_whole_group_is_one() {
    use BarrierKind::*;
    let kind = |dialect, call: &str| {
        let module = kernel(dialect, "(i32 %n)", &format!("call {call}"), "declare void @unseen()");
        let (_, function) = module.definitions().next().unwrap();
        BarrierKind::of(&module, function.instructions().next().unwrap().1)
    };
    for (dialect, call, expected) in [
        (&AMDGPU, "void @llvm.amdgcn.s.barrier()", Some(Group)),
        (&AMDGPU, "void @llvm.amdgcn.s.barrier.signal(i32 -1)", Some(Irregular)),
        (&AMDGPU, "void @llvm.amdgcn.s.cluster.barrier()", Some(Irregular)),
        (&AMDGPU, r#"void asm sideeffect "S_BARRIER", ""()"#, Some(Irregular)),
        (&AMDGPU, r#"void asm sideeffect "s_nop 0", ""()"#, None),
        (&AMDGPU, "void @llvm.amdgcn.wave.barrier()", None),
        (&AMDGPU, "void @unseen()", Some(Possible)),
        (&NVPTX, "void @llvm.nvvm.barrier0()", Some(Group)),
        (&NVPTX, "void @llvm.nvvm.barrier.cta.sync.all(i32 1)", Some(Group)),
        (&NVPTX, "i32 @llvm.nvvm.barrier.cta.red.popc.aligned.all(i32 0, i1 true)", Some(Group)),
        (&NVPTX, "void @llvm.nvvm.barrier.cta.sync.all(i32 %n)", Some(Irregular)),
        (&NVPTX, "void @llvm.nvvm.barrier.cta.sync.aligned.count(i32 0, i32 64)", Some(Irregular)),
        (&NVPTX, "void @llvm.nvvm.barrier.cluster.wait()", Some(Irregular)),
        (&NVPTX, r#"void asm sideeffect "bar.sync 1, 64", ""()"#, Some(Irregular)),
        (&NVPTX, "void @llvm.nvvm.bar.warp.sync(i32 -1)", None),
        (&NVPTX, "void @unseen() nosync", None),
    ] {
        assert_eq!(kind(dialect, call), expected, "{call}");
    }
}

#[test]
fn a_barrier_orders_memory_by_itself_only_on_nvptx() {
    let fenced = |dialect, body: &str| {
        let module = kernel(dialect, "()", body, "");
        let view = inlined(&module);
        let analyses = FunctionAnalyses::new(&module, &view.body);
        let (id, barrier) = view.body.instructions().find(|(_, inst)| matches!(inst.op, Op::Call(_))).unwrap();
        let (block, _) = analyses.uses().position(id).unwrap();
        [is_fenced(&analyses, block), releases(&module, barrier), acquires(&module, barrier)]
    };
    assert_eq!(fenced(&NVPTX, "SYNC"), [true; 3]);
    assert_eq!(fenced(&AMDGPU, "SYNC"), [true, false, false]);
    assert_eq!(fenced(&AMDGPU, "call void @llvm.amdgcn.s.barrier()"), [false; 3]);
    let late_store = AMDGPU.sync.replacen(';', "; store i32 0, ptr addrspace(3) @tile;", 1);
    assert_eq!(fenced(&AMDGPU, &late_store), [false; 3]);
}

#[test]
fn each_call_is_seen_apart() {
    let maybe = "define internal void @maybe(i32 %x) {; %c = icmp eq i32 %x, 0; br i1 %c, label %yes, label %on;
                 yes:; SYNC; br label %on; on:; ret void; }";
    for dialect in &BOTH {
        let body = "%g = GROUP; call void @maybe(i32 %g); %t = ITEM.x(); call void @maybe(i32 %t); SYNC";
        let module = kernel(dialect, "()", body, maybe);
        assert_eq!(barriers(&module), "u--");
        let view = inlined(&module);
        assert!(view.hidden.is_empty());
        for (&copy, &(function, original)) in &view.origins {
            assert_eq!(view.body[copy].op, module[function][original].op);
        }
    }
}

#[test]
fn what_lies_below_a_recursive_call_is_hidden() {
    for dialect in &BOTH {
        for (statement, expected) in [("", "u"), ("SYNC", "u-")] {
            let again = format!(
                "define internal void @again() {{; store i32 0, ptr addrspace(3) @tile; {statement};
                 call void @again(); ret void; }}"
            );
            let module = kernel(dialect, "()", "call void @again(); SYNC", &again);
            let view = inlined(&module);
            assert_eq!(Vec::from_iter(view.hidden.iter().map(|&id| &*module[id].name)), ["again"]);
            assert_eq!(Vec::from_iter(view.hidden_globals.iter().map(|&id| &*module[id].name)), ["tile"]);
            assert_eq!(barriers(&module), expected);
        }
    }
}

#[test]
fn a_launch_has_the_work_items_that_its_attributes_allow() {
    for dialect in &BOTH {
        // The greatest id in each dimension that is read, how many work-items there may be, and how many there must.
        let summary = |attributes: &str| {
            let module = kernel(dialect, &format!("() {attributes}"), "%x = ITEM.x(); %y = ITEM.y()", "");
            let (_, function) = module.definitions().next().unwrap();
            let launch = Launch::new(&module, function, &inlined(&module).body);
            let greatest = Vec::from_iter(launch.seeds().bounds.iter().map(|(_, bounds)| bounds.unsigned.1));
            (greatest, launch.items().count(), launch.items().filter(|&item| launch.is_certain(item)).count())
        };
        assert_eq!(summary(dialect.exact_shape), (vec![3, 1], 8, 8));
        // Any shape of at most 8 work-items: 8 by 1, 4 by 2, 2 by 4, 1 by 8, and those within them.
        assert_eq!(summary(dialect.small_group), (vec![7, 7], 20, 1));
        assert_eq!(summary("").0, [1023; 2]);
        for malformed in ["0", "8,x", "4096", "9,2,1,1"] {
            let attribute = dialect.small_group.split_once('=').unwrap().0;
            assert_eq!(summary(&format!("{attribute}=\"{malformed}\"")).0, [1023; 2], "{malformed}");
        }
    }
}

#[test]
fn the_last_group_of_an_uneven_launch_may_lack_work_items() {
    let module = kernel(&AMDGPU, "() !reqd_work_group_size !{i32 4, i32 1, i32 1}", "%x = ITEM.x()", "");
    let (_, function) = module.definitions().next().unwrap();
    let launch = Launch::new(&module, function, function);
    assert_eq!(Vec::from_iter(launch.items().map(|item| launch.is_certain(item))), [true, false, false, false]);
}

#[test]
fn a_larger_frame_leaves_room_for_fewer_waves() {
    for (dialect, attribute, cpu, expected) in [
        (&AMDGPU, r#""amdgpu-flat-work-group-size"="1,256""#, "gfx90a", [8, 4, 3, 1]),
        (&NVPTX, r#""nvvm.maxntid"="16,16""#, "sm_80", [16, 16, 16, 6]),
    ] {
        let module = kernel(dialect, &format!("() {attribute}"), "", "");
        let (_, function) = module.definitions().next().unwrap();
        assert_eq!(max_group_size(function), 256);
        let unit: ComputeUnit = CostModel::speed().resolve(&module, Some(cpu)).table("lds");
        let occupancy = unit.occupancy(function);
        assert_eq!([0, 16 << 10, (16 << 10) + 1, 48 << 10].map(|frame| occupancy.waves(frame)), expected);
    }
}

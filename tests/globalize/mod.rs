//! OpenMP programs run before and after the `globalize` family, on a model of the device runtime.

mod model;

use model::{AMDGPU, Device, NVPTX, Program};

use crate::support::Run;

#[track_caller]
fn prints(device: &Device<'_>, expected: &str) {
    for mut run in device.runs() {
        assert_eq!(run.succeeds().trim_end(), expected);
    }
}

#[track_caller]
fn faults(device: &Device<'_>) {
    for mut run in device.runs() {
        let complaint = run.fails_with(3);
        assert!(complaint.contains("another thread's stack"), "{complaint}");
    }
}

/// `sites` is the number of runtime allocations before and after.
fn check(name: &str, sites: [usize; 2], expected: &str) {
    let program = Program::new(name);
    for target in [NVPTX, AMDGPU] {
        let before = program.device(target);
        let after = before.optimized("globalize");
        assert_eq!([before.sites(), after.sites()], sites);
        prints(&before, expected);
        prints(&after, expected);
        if sites[1] == 0 {
            after.compiles_for_its_gpu();
            prints(&after.after_llvm(), expected);
        }
    }
}

macro_rules! programs {
    ($($name:ident.$extension:ident: $before:literal -> $after:literal, $expected:literal;)*) => {$(
        #[test]
        fn $name() {
            check(concat!(stringify!($name), ".", stringify!($extension)), [$before, $after], $expected);
        }
    )*};
}

// The output is that of the program built for the host alone.
programs! {
    private_scratch.c: 3 -> 0, "1161272";
    view_tally.cpp: 11 -> 0, "808888 340 469 551 446 714";
    nested_serial.c: 4 -> 0, "156181";
    private_shapes.c: 5 -> 0, "490697";
    mixed_views.cpp: 4 -> 2, "36182";
    team_tile.c: 6 -> 6, "430193";
    row_reduction.c: 4 -> 4, "-1486128";
    sweep_overlay.c: 4 -> 4, "-2291835";
    two_contexts.c: 3 -> 3, "-771438";
    halo_slots.c: 1 -> 1, "1295101";
    opaque_callee.c: 3 -> 3, "158624";
    vla_team.c: 5 -> 5, "21714 18907 21896 20151 20512";
    over_budget.c: 4 -> 4, "6193515";
    recursive_levels.c: 3 -> 3, "409110";
}

#[test]
fn debug_info_changes_no_decision() {
    let program = Program::new("nested_serial.c");
    for target in [NVPTX, AMDGPU] {
        assert_eq!(program.device(&[target, &["-g"]].concat()).optimized("globalize").sites(), 0);
    }
}

#[test]
fn the_rule_without_its_guard_faults() {
    for name in ["team_tile.c", "halo_slots.c", "mixed_views.cpp"] {
        let program = Program::new(name);
        let rules = program.scratch.write("unguarded.rules", "(refine always (globalized ?site) (stack ?site))");
        for target in [NVPTX, AMDGPU] {
            faults(&program.device(target).optimized(&rules));
        }
    }
}

#[test]
fn the_model_catches_what_clang_leaves_on_the_stack() {
    faults(&Program::new("team_tile.c").device(&[AMDGPU[0], "-fopenmp-cuda-mode"]));
    faults(&Program::new("stack_escape.c").device(NVPTX));
}

//! Programs that LLVM alone gets right, and that a careless change of homes makes it get wrong or compile worse.

use super::model::{AMDGPU, NVPTX, Program};
use super::run_both_stages;

/// Through the command and the plugin. `is_spmd` is the mode of the program's one kernel.
fn check(name: &str, is_spmd: bool) {
    let program = Program::named(name);
    for target in [NVPTX, AMDGPU] {
        let input = program.device(target);
        let [ours, llvms] = run_both_stages(&input, &input.with_rules("default", &[]));
        llvms.runs_right();
        assert!(!ours.is_repaired && ours.spmd_kernels() == [is_spmd]);
        let plugins = program.device_with_plugin(target);
        plugins.runs_right();
        plugins.is_no_worse_than(&llvms);
    }
}

macro_rules! programs {
    ($($name:ident: $is_spmd:literal,)*) => {$(
        #[test]
        #[ignore = "slow: `.ci/run` runs it"]
        fn $name() {
            check(concat!(stringify!($name), ".c"), $is_spmd);
        }
    )*};
}

programs! {
    aligned_arrays: true,
    call_behind_flag: false,
    common_helper: false,
    conditional_region: true,
    helper_copies_struct: true,
    helper_updates_local: true,
    foldable_call: false,
    hands_on_result: true,
    old_value: true,
    written_after_use: true,
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn a_kernel_still_becomes_spmd_at_the_link() {
    for name in ["team_number.c", "inlined_helper.c"] {
        let program = Program::named(name);
        let input = program.device(AMDGPU);
        let [ours, llvms] = run_both_stages(&input, &input.with_rules("default", &[]));
        for device in [llvms, ours, program.device_with_plugin(AMDGPU)] {
            assert_eq!([device.spmd_kernels(), device.linked().spmd_kernels()], [[false], [true]], "{name}");
        }
    }
}

#[test]
fn taking_the_room_of_llvms_buffer_is_no_repair() {
    let program = Program::named("displaced_buffer.c");
    let input = program.device(AMDGPU);
    let [ours, _] = run_both_stages(&input, &input.optimized(&["--shared-budget", "48"]));
    assert!(!ours.is_repaired);
}

#[test]
fn a_vector_in_a_recursion_needs_no_allocation() {
    let program = Program::named("recursive_vector.c");
    for target in [NVPTX, AMDGPU] {
        for ours in [program.device(target).optimized(&[]).after_llvm(), program.device_with_plugin(target)] {
            ours.runs_right();
            assert_eq!((ours.sites(), ours.shared_bytes()), (0, 0));
            let slots =
                Vec::from_iter(ours.text.lines().filter(|line| line.contains(" = alloca ") && line.contains(" x i8]")));
            assert!(slots.len() == 1 && slots[0].contains("align 32"), "only `kept` is in memory: {slots:?}");
        }
    }
}

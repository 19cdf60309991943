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
        fn $name() {
            check(concat!(stringify!($name), ".c"), $is_spmd);
        }
    )*};
}

programs! {
    aligned_arrays: true,
    common_helper: false,
    conditional_region: true,
    helper_copies_struct: true,
    helper_updates_local: true,
    hands_on_result: true,
    old_value: true,
}

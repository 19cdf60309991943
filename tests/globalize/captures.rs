//! Captures that go by value or must not, and allocas that must leave the stack or need not.

use super::model::{AMDGPU, NVPTX, Program};
use super::{check, run_after_llvm, run_both_stages};

#[test]
fn what_regions_only_read_needs_no_shared_memory() {
    let program = Program::named("read_captures.cpp");
    for flags in [NVPTX, AMDGPU, &[AMDGPU[0], "-g"]] {
        let input = program.device(flags);
        // Its closure is on the main thread's stack, which works only once LLVM has made the kernel SPMD.
        let [ours, _] = run_after_llvm(&input, &input.optimized(&[]));
        assert_eq!((ours.sites(), ours.shared_bytes()), (0, 0));
    }
}

#[test]
fn captures_stay_shared_where_a_loop_rewrites_one() {
    let program = Program::named("looped_captures.cpp");
    for target in [NVPTX, AMDGPU] {
        let input = program.device(target);
        let [ours, llvms] = run_after_llvm(&input, &input.optimized(&[]));
        assert_eq!((ours.sites(), ours.shared_bytes(), llvms.shared_bytes()), (0, 54, 62));
    }
}

#[test]
fn what_regions_write_keep_or_compare_stays_one_object() {
    let program = Program::named("kept_captures.c");
    let input = program.device(NVPTX);
    run_both_stages(&input, &input.optimized(&[]));
}

#[test]
fn what_is_over_aligned_or_finds_no_slots_stays_one_object() {
    let program = Program::named("unfit_captures.c");
    let input = program.device(NVPTX);
    let [ours, _] = run_both_stages(&input, &input.optimized(&[]));
    assert_eq!((ours.sites(), ours.shared_bytes()), (0, 64 + 128));
}

#[test]
fn allocas_that_other_threads_read_leave_the_stack() {
    let program = Program::named("shared_stacks.cpp");
    for target in [NVPTX, AMDGPU] {
        let input = program.device(target);
        assert!(!input.mistakes().is_empty());
        run_both_stages(&input, &input.optimized(&[]));
    }
}

#[test]
fn other_allocas_stay() {
    check("private_stacks.cpp", 0, 0);
}

//! Captures that go by value or must not, and allocas that must leave the stack or need not.

use super::model::{AMDGPU, NVPTX, Program};
use super::{check, run_both_stages};

#[test]
fn what_regions_only_read_needs_no_shared_memory() {
    let program = Program::named("read_captures.cpp");
    // Its `if` clause keeps the kernel generic.
    for target in [NVPTX, AMDGPU] {
        let output = program.device(target).optimized(&[]);
        output.runs_right();
        let after = output.after_llvm();
        after.runs_right();
        assert_eq!((after.sites(), after.shared_bytes()), (0, 0));
    }
    let output = program.device(&[AMDGPU[0], "-g"]).optimized(&[]);
    assert_eq!((output.sites(), output.shared_bytes()), (0, 0));
    output.runs_right();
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

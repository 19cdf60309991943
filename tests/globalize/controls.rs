//! Wrong programs, which the model must expose.

use super::model::{AMDGPU, Device, NVPTX, Program};

const FOREIGN_STACK: &str = "another thread's stack";
const WRONG_OUTPUT: &str = "wrong output";

#[track_caller]
fn fails(device: &Device<'_>, complaint: &str) {
    let mistakes = device.mistakes();
    assert!(mistakes.len() == 2 && mistakes.iter().all(|mistake| mistake.contains(complaint)), "{mistakes:?}");
}

#[test]
fn the_stack_faults_for_shared_variables_and_no_rule_gets_them_there() {
    for (name, target) in [("team_tile.c", NVPTX), ("halo_slots.c", AMDGPU), ("sweep_overlay.c", AMDGPU)] {
        let program = Program::named(name);
        let rules = program.scratch.write("unguarded.rules", "(refine always (globalized ?site) (stack ?site))");
        let input = program.device(target);
        fails(&input.on_the_stack(), FOREIGN_STACK);
        input.with_rules(&rules, &[]).runs_right();
    }
}

#[test]
fn what_clang_leaves_on_the_stack_faults() {
    fails(&Program::named("team_tile.c").device(&[AMDGPU[0], "-fopenmp-cuda-mode"]), FOREIGN_STACK);
    fails(&Program::named("stack_escape.c").device(NVPTX), FOREIGN_STACK);
}

#[test]
fn one_buffer_is_wrong_under_recursion_and_in_a_region() {
    for (name, array_bytes) in [("recursive_levels.c", 256), ("two_contexts.c", 128)] {
        let program = Program::named(name);
        let input = program.device(NVPTX);
        input.runs_right();
        fails(&input.in_one_buffer(|bytes| (bytes == array_bytes).then_some(0)), WRONG_OUTPUT);
    }
}

#[test]
fn an_overlay_is_wrong_only_for_variables_that_are_live_together() {
    let overlay = |bytes| (bytes > 1024).then_some(0);
    Program::named("sweep_overlay.c").device(NVPTX).in_one_buffer(overlay).runs_right();
    fails(&Program::named("over_budget.c").device(NVPTX).in_one_buffer(overlay), WRONG_OUTPUT);
}

#[test]
fn a_shared_variable_that_is_too_small_is_noticed() {
    let program = Program::named("team_tile.c");
    let overhanging = program.device(NVPTX).in_one_buffer(|bytes| (bytes == 512).then_some(65536 - 496));
    fails(&overhanging, "past the end");
}

//! OpenMP programs run after the `globalize` family, on a model of the device runtime.

mod captures;
mod controls;
mod generator;
mod llvm_alone;
mod model;
mod random;
mod retarget;
mod rules;

use model::{AMDGPU, Device, NVPTX, Program};

use crate::support::{Run, eqopt, repository};

/// Runs eqopt's output before and after `opt-22 -O3`. Returns it after, and what LLVM makes of the input alone.
fn run_both_stages<'p>(input: &Device<'p>, output: &Device<'p>) -> [Device<'p>; 2] {
    output.runs_right();
    run_after_llvm(input, output)
}

fn run_after_llvm<'p>(input: &Device<'p>, output: &Device<'p>) -> [Device<'p>; 2] {
    let (ours, llvms) = (output.after_llvm(), input.after_llvm());
    ours.runs_right();
    ours.is_no_worse_than(&llvms);
    [ours, llvms]
}

/// `sites` and `bytes` are the most runtime allocations and shared bytes that may remain after LLVM.
fn check(name: &str, sites: usize, bytes: u64) {
    let program = Program::named(name);
    for target in [NVPTX, AMDGPU] {
        let input = program.device(target);
        let [ours, _] = run_both_stages(&input, &input.optimized(&[]));
        assert!(
            ours.sites() <= sites && ours.shared_bytes() <= bytes,
            "{} sites, {} bytes",
            ours.sites(),
            ours.shared_bytes()
        );
        if target == AMDGPU {
            ours.compiles_for_amdgpu();
        }
    }
}

macro_rules! programs {
    ($($name:ident.$extension:ident: $sites:literal sites, $bytes:literal bytes;)*) => {$(
        #[test]
        fn $name() {
            check(concat!(stringify!($name), ".", stringify!($extension)), $sites, $bytes);
        }
    )*};
}

programs! {
    private_scratch.c: 0 sites, 0 bytes;
    view_tally.cpp: 0 sites, 0 bytes;
    nested_serial.c: 0 sites, 0 bytes;
    private_shapes.c: 1 sites, 44 bytes;
    mixed_views.cpp: 0 sites, 392 bytes;
    team_tile.c: 0 sites, 512 bytes;
    row_reduction.c: 0 sites, 8 bytes;
    sweep_overlay.c: 0 sites, 4096 bytes;
    packed_overlay.c: 0 sites, 512 bytes;
    two_contexts.c: 0 sites, 128 bytes;
    halo_slots.c: 0 sites, 512 bytes;
    opaque_callee.c: 3 sites, 0 bytes;
    vla_team.c: 1 sites, 136 bytes;
    over_budget.c: 1 sites, 49168 bytes;
    recursive_levels.c: 1 sites, 16 bytes;
    recursive_result.c: 1 sites, 24 bytes;
    recursive_atomic.c: 1 sites, 16 bytes;
    stack_escape.c: 0 sites, 1024 bytes;
    carried_buffers.c: 0 sites, 1024 bytes;
    template_tiles.cpp: 0 sites, 192 bytes;
    guarded_store.c: 0 sites, 16 bytes;
    set_by_helper.c: 0 sites, 0 bytes;
    overwritten_pivot.c: 0 sites, 12 bytes;
    overlay_after_recursion.c: 1 sites, 80 bytes;
    aligned_record.c: 1 sites, 16 bytes;
}

fn check_mini_app(name: &str) {
    let program = Program::new(repository(format!("benches/openmp/{name}.cpp")));
    for target in [NVPTX, AMDGPU] {
        let input = program.device(target);
        // Their closures are on the main thread's stack, which works only once LLVM has made the kernels SPMD.
        let [ours, llvms] = run_after_llvm(&input, &input.optimized(&[]));
        assert!(!ours.is_repaired && ours.sites() == 0 && ours.shared_bytes() <= llvms.shared_bytes());
    }
}

macro_rules! mini_apps {
    ($($name:ident),*) => {$(
        #[test]
        #[ignore = "slow: `.ci/run` runs it"]
        fn $name() {
            check_mini_app(stringify!($name));
        }
    )*};
}

mini_apps!(cross_sections, particle_cells, splines, stencil);

#[test]
fn debug_info_changes_no_decision() {
    for name in ["nested_serial.c", "team_tile.c", "two_contexts.c"] {
        let program = Program::named(name);
        let [plain, debug] = ["-g0", "-g"].map(|flag| program.device(&[AMDGPU[0], flag]).optimized(&[]));
        assert_eq!((plain.sites(), plain.shared_bytes()), (debug.sites(), debug.shared_bytes()));
    }
}

#[test]
fn llvm_can_hand_out_a_site_whose_address_is_on_the_stack() {
    let program = Program::named("handed_out.c");
    let input = program.device(AMDGPU);
    for budget in ["0", "49152"] {
        let [ours, _] = run_both_stages(&input, &input.optimized(&["--shared-budget", budget]));
        assert!(ours.sites() > 0 && ours.spmd_kernels() == [true]);
    }
}

#[test]
fn a_region_whose_clause_is_false_runs_once_in_spmd_mode() {
    let program = Program::named("lone_region.c");
    for target in [NVPTX, AMDGPU] {
        let input = program.device(target);
        let [ours, llvms] = run_both_stages(&input, &input.optimized(&[]));
        assert!(!llvms.mistakes().is_empty() && ours.sites() == 0 && ours.spmd_kernels() == [true]);
        program.device_with_plugin(target).runs_right();
    }
}

#[test]
fn false_deductions_of_llvm_are_fenced_in() {
    for name in
        ["inner_result.c", "inner_result_in_loop.c", "kept_address.c", "kept_through_accessor.c", "late_constant.c"]
    {
        let program = Program::named(name);
        for target in [NVPTX, AMDGPU] {
            let input = program.device(target);
            let [ours, llvms] = run_both_stages(&input, &input.optimized(&[]));
            assert!(!llvms.mistakes().is_empty() && !ours.is_repaired, "{name}");
            program.device_with_plugin(target).runs_right();
            if target == AMDGPU {
                ours.compiles_for_amdgpu();
            }
        }
    }
}

#[test]
fn a_call_is_no_tail_call_if_its_argument_moves_to_the_stack() {
    let program = Program::named("late_stack.c");
    let input = program.device(AMDGPU);
    let [ours, llvms] = run_both_stages(&input, &input.optimized(&[]));
    assert!(!llvms.mistakes().is_empty() && ours.text.contains("notail call"));
    program.device_with_plugin(AMDGPU).runs_right();
}

#[test]
fn every_thread_gets_the_address_of_an_allocation_that_must_stay() {
    let program = Program::named("view_of_allocation.c");
    program.device(AMDGPU).optimized(&["--shared-budget", "0"]).after_llvm().runs_right();
}

#[test]
fn slots_do_not_displace_a_buffer_whose_address_a_helper_keeps() {
    let program = Program::named("view_of_displaced.c");
    let input = program.device(AMDGPU);
    run_both_stages(&input, &input.optimized(&[]));
}

#[test]
fn a_fenced_tail_recursion_still_becomes_a_loop() {
    let program = Program::named("tail_result.c");
    let fenced = program.device(AMDGPU).optimized(&[]);
    assert!(fenced.text.contains("@llvm.annotation"));
    let compiled = fenced.after_llvm();
    compiled.runs_right();
    assert!(!compiled.text.contains("@root_of("), "{}", compiled.text);
}

#[test]
fn a_module_that_llvm_alone_breaks_is_mended_or_refused() {
    let program = Program::named("guarded_result.c");
    let input = program.device(AMDGPU);
    input.optimized(&[]).after_llvm().runs_right();
    program.device_with_plugin(AMDGPU).runs_right();
    let unfenced = program.scratch.write("unfenced.ll", &input.text);
    let message = eqopt().arg(unfenced).args(["--prepare", "--only-function", "spread"]).fails_with(1);
    assert!(message.contains("LLVM's own passes make invalid IR"), "{message}");
}

#[test]
fn recursion_through_a_region_needs_no_repair() {
    let program = Program::named("recursion_by_address.c");
    let input = program.device(AMDGPU);
    let ours = input.optimized(&[]).after_llvm();
    ours.runs_right();
    ours.is_no_worse_than(&input.after_llvm());

    // The same function, once its main thread calls it by name too.
    let named = program.device(&[AMDGPU[0], "-DALSO_BY_NAME"]);
    assert!(!named.after_llvm().mistakes().is_empty());
    let repaired = named.optimized(&[]).after_llvm();
    repaired.runs_right();
    assert!(repaired.is_repaired);
}

#[test]
fn a_site_that_must_stay_survives_a_second_run_of_llvm() {
    let program = Program::named("recursive_levels.c");
    program.device(NVPTX).optimized(&[]).after_llvm_without_spmd().after_llvm().runs_right();
}

//! Random programs must print what their host build prints.

use std::fs;
use std::panic::catch_unwind;
use std::path::Path;

use fastrand::Rng;
use rayon::prelude::*;

use super::generator::generate;
use super::model::{AMDGPU, NVPTX, Program};
use crate::support::setting;

const DEFAULT_PROGRAMS: u64 = 6;
const BUDGETS: [&str; 6] = ["0", "40", "200", "1000", "49152", "49152"];

/// Returns the number of runtime allocations before and after.
fn judge(source: &Path, random: &mut Rng) -> (usize, usize) {
    let target = random.choice([NVPTX, AMDGPU]).unwrap();
    // For NVPTX, clang refuses most variable-length arrays.
    fs::write(source, generate(random, target == AMDGPU)).unwrap();
    let program = Program::new(source.to_owned());
    let input = program.device(target);
    let budget = random.choice(BUDGETS).unwrap();
    let output = input.with_rules("default", &["--shared-budget", budget]);
    output.runs_right();
    // LLVM's SPMD mode has faults of its own: see docs/benchmarks.md. Where it fails, the rest of `-O3` is tried.
    let mistakes = output.after_llvm().mistakes();
    if !mistakes.is_empty() {
        let is_ours = input.after_llvm().mistakes().is_empty();
        assert!(!is_ours, "{} with budget {budget}, after LLVM: {mistakes:?}", source.display());
        output.after_llvm_without_spmd().runs_right();
        println!("{} with budget {budget} is right only without LLVM's SPMD mode", source.display());
    }
    (input.sites(), output.sites())
}

#[test]
fn random_offload_programs_keep_their_results() {
    let (seed, programs) = (setting("EQOPT_SEED", 0), setting("EQOPT_OPENMP_PROGRAMS", DEFAULT_PROGRAMS));
    let try_program = |index| {
        // The source of a program that fails is kept.
        let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("openmp-{seed}-{index}.c"));
        let outcome = catch_unwind(|| judge(&source, &mut Rng::with_seed(seed << 32 | index)));
        outcome.inspect(|_| fs::remove_file(&source).unwrap()).ok()
    };
    let passed: Vec<_> = (0..programs).into_par_iter().filter_map(try_program).collect();
    let (before, after) = passed.iter().fold((0, 0), |sum, sites| (sum.0 + sites.0, sum.1 + sites.1));
    println!("seed {seed}: {} programs ran right, and kept {after} of {before} runtime allocations", passed.len());
    assert_eq!(passed.len() as u64, programs, "some programs failed");
}

//! Random programs must print what their host build prints, and end no worse than under LLVM alone.
//!
//! `EQOPT_SEED`, `EQOPT_OPENMP_PROGRAMS` and `EQOPT_FIRST_PROGRAM` choose them. One that fails is kept under `target/tmp`.

use std::fs;
use std::panic::catch_unwind;
use std::path::Path;

use fastrand::Rng;
use rayon::prelude::*;

use super::generator::generate;
use super::model::{AMDGPU, NVPTX, Program};
use crate::support::setting;

const DEFAULT_PROGRAMS: u64 = 6;
/// Fewer programs than this may by chance have no allocation that can go.
const FAIR_SAMPLE: u64 = 50;
const BUDGETS: [&str; 8] = ["0", "40", "200", "1000", "49152", "49152", "49152", "49152"];

/// What became of a program that passed.
struct Tally {
    /// The runtime allocations that remain after LLVM, without eqopt and with it.
    sites: [usize; 2],
    is_repaired: bool,
}

fn judge(source: &Path, random: &mut Rng) -> Tally {
    let target = random.choice([NVPTX, AMDGPU]).unwrap();
    // For NVPTX, clang refuses most variable-length arrays.
    fs::write(source, generate(random, target == AMDGPU)).unwrap();
    let mut program = Program::new(source.to_owned());
    program.other_inputs = &[&["one"], &["one", "two"], &["one", "two", "three"]];
    let input = program.device(target);
    if input.is_rightly_refused() {
        println!("{} crashes LLVM alone, and is refused", source.display());
        return Tally { sites: [0, 0], is_repaired: false };
    }
    let budget = random.choice(BUDGETS).unwrap();
    let options = ["--shared-budget", budget];
    let output = if random.u32(..8) == 0 {
        input.unprepared("default", &options)
    } else {
        input.with_rules("default", &options)
    };
    output.runs_right();
    let (ours, llvms) = (output.after_llvm(), input.after_llvm());
    // LLVM has faults of its own, most of them in its SPMD mode. Where it fails, the rest of `-O3` is tried.
    let mistakes = ours.mistakes();
    if !mistakes.is_empty() {
        let fails_alone = !llvms.mistakes().is_empty() || mistakes.iter().all(|mistake| llvms.can_make(mistake));
        assert!(fails_alone, "{} with budget {budget}, after LLVM: {mistakes:?}", source.display());
        output.after_llvm_without_spmd().runs_right();
        println!("{} with budget {budget} is right only without LLVM's SPMD mode", source.display());
    }
    ours.is_no_worse_than(&llvms);
    Tally { sites: [llvms.sites(), ours.sites()], is_repaired: ours.is_repaired }
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn random_offload_programs_keep_their_results() {
    let (seed, programs) = (setting("EQOPT_SEED", 0), setting("EQOPT_OPENMP_PROGRAMS", DEFAULT_PROGRAMS));
    let try_program = |index| {
        // The source of a program that fails is kept.
        let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("openmp-{seed}-{index}.c"));
        let outcome = catch_unwind(|| judge(&source, &mut Rng::with_seed(seed << 32 | index)));
        outcome.inspect(|_| fs::remove_file(&source).unwrap()).ok()
    };
    let first = setting("EQOPT_FIRST_PROGRAM", 0);
    let passed: Vec<_> = (first..first + programs).into_par_iter().filter_map(try_program).collect();
    let [llvms, ours] = [0, 1].map(|side| passed.iter().map(|tally| tally.sites[side]).sum::<usize>());
    let repaired = passed.iter().filter(|tally| tally.is_repaired).count();
    println!("seed {seed}: {} programs passed, {repaired} of them repaired", passed.len());
    let removed: usize = passed.iter().map(|tally| tally.sites[0].saturating_sub(tally.sites[1])).sum();
    println!("of the {llvms} runtime allocations that LLVM alone keeps, {removed} go; with repairs, {ours} remain");
    assert_eq!(passed.len() as u64, programs, "some programs failed");
    if programs >= FAIR_SAMPLE || (seed, programs) == (0, DEFAULT_PROGRAMS) {
        assert!(removed > 0 && removed * 4 >= llvms, "less than a quarter of the allocations went");
    }
}

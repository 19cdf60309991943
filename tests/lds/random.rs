//! Random programs, run in the model before and after lowering.
//!
//! `EQOPT_LDS_PROGRAMS` sets their number, and `EQOPT_SEED` chooses them. One that fails is kept under `target/tmp`.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use fastrand::Rng;
use rayon::prelude::*;

use super::model::Model;
use super::{HIP, TARGETS, compile, frames, generator, is_lowered, link, lower, restrictions};
use crate::support::{Run, repository, setting, tool};

const KERNELS_PER_PROGRAM: usize = 5;
const DEFAULT_PROGRAMS: u64 = 6;
const NEIGHBOUR: &str = "tests/lds/neighbour.ll";
const COMPILER_FLAGS: [&str; 4] = ["", "-O1", "-fgpu-rdc", "-fno-unroll-loops"];

/// Panics if lowering goes wrong. Returns each kernel's frame under eqopt and under LLVM.
fn judge(model: &Model, folder: &Path, random: &mut Rng) -> Vec<(i64, i64)> {
    let write = |name: &str, text: &str| {
        fs::write(folder.join(name), text).unwrap();
        folder.join(name)
    };
    let source = write("program.hip", &generator::program(random, KERNELS_PER_PROGRAM));
    let module = compile(&source, &format!("{HIP} {}", random.choice(COMPILER_FLAGS).unwrap()));
    let (original, expected) = (write("original.ll", &module), model.run(&module));
    let compare = |text: &str, expected: &str, what: &str| {
        let results = model.run(text);
        let difference = expected.lines().zip(results.lines()).find(|(old, new)| old != new || new.contains("FAULT"));
        assert!(difference.is_none(), "{what}: {difference:?}");
    };
    let default = lower(&original, &["--rules", "default"]);
    let lowered = write("lowered.ll", &default);
    // Linking a module with LDS of its own moves the frames of the kernels that make unknown calls.
    if is_lowered(&default) && random.bool() {
        let linked = link(&lowered, &repository(NEIGHBOUR));
        write("linked.ll", &linked);
        compare(&linked, &expected, "linked.ll");
    } else {
        compare(&default, &expected, "lowered.ll");
    }

    let without = random.choice(restrictions()).unwrap();
    let restricted = write("restricted.ll", &lower(&original, &["--without", &without]));
    // Only an optimizer acts on a false claim that two variables are apart.
    let optimize = |module: &Path| tool("opt-22").args(["-O2", "-S"]).arg(module).succeeds();
    let optimized = optimize(&restricted);
    let path = write("optimized.ll", &optimized);
    // Now and then `-O2` changes a result by itself.
    if model.run(&optimized) != expected {
        compare(&optimized, &model.run(&optimize(&original)), &format!("optimized.ll, without {without}"));
    }
    frames(&path, random.choice(TARGETS).unwrap());
    frames(&lowered, TARGETS[0]).into_values().zip(frames(&original, TARGETS[0]).into_values()).collect()
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn random_kernels_keep_their_results() {
    let (seed, programs) = (setting("EQOPT_SEED", 0), setting("EQOPT_LDS_PROGRAMS", DEFAULT_PROGRAMS));
    let model = Model::new();
    let try_program = |index| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("lds-{seed}-{index}"));
        fs::create_dir_all(&folder).unwrap();
        let outcome =
            catch_unwind(AssertUnwindSafe(|| judge(&model, &folder, &mut Rng::with_seed(seed << 32 | index))));
        outcome.inspect(|_| fs::remove_dir_all(&folder).unwrap()).map_err(|_| {
            println!("the failure above is in {}", folder.display());
        })
    };
    let outcomes: Vec<_> = (0..programs).into_par_iter().map(try_program).collect();
    let frames: Vec<_> = outcomes.iter().flatten().flatten().collect();
    let count = |order| frames.iter().filter(|(ours, llvms)| ours.cmp(llvms) == order).count();
    let (smaller, larger) = (count(std::cmp::Ordering::Less), count(std::cmp::Ordering::Greater));
    println!(
        "seed {seed}: {} kernels ran right, {smaller} in a smaller frame than LLVM's, {larger} in a larger",
        frames.len()
    );
    assert!(outcomes.iter().all(Result::is_ok), "some programs failed");
}

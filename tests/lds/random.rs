//! Random programs, run in the model before and after lowering.
//!
//! `EQOPT_LDS_PROGRAMS` sets their number, and `EQOPT_SEED` and `EQOPT_FIRST_PROGRAM` choose them.
//! One that fails is kept under `target/tmp`.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use fastrand::Rng;
use rayon::prelude::*;

use super::model::Model;
use super::{HIP, TARGETS, compile, frames, frames_in, generator, is_lowered, link, lower, restrictions};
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
    let compare = |text: &str, what: &str| {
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
        compare(&linked, "linked.ll");
    } else {
        compare(&default, "lowered.ll");
    }

    let without = random.choice(restrictions()).unwrap();
    let restricted = write("restricted.ll", &lower(&original, &["--without", &without]));
    // Only an optimizer acts on a false claim that two variables are apart.
    let optimize = |module: &Path| tool("opt-22").args(["-O2", "-S"]).arg(module).succeeds();
    let optimized = optimize(&restricted);
    let path = write("optimized.ll", &optimized);
    let results = model.run(&optimized);
    if results != expected {
        // Now and then `-O2` breaks a kernel by itself. It must then break the original in the same way.
        let alone = model.run(&optimize(&original));
        assert_eq!(results.lines().count(), expected.lines().count());
        for ((ours, right), alone) in results.lines().zip(expected.lines()).zip(alone.lines()) {
            let is_llvms = without_address(ours) == without_address(alone);
            assert!(ours == right || is_llvms, "optimized.ll, without {without}: `{ours}` is not `{right}`");
        }
    }
    frames(&path, random.choice(TARGETS).unwrap());
    let ours = frames(&lowered, TARGETS[0]);
    // LLVM's own lowering may make invalid IR of the original. There is then no frame to compare with.
    let alone = tool("llc-22").args([&format!("-mcpu={}", TARGETS[0]), "-o", "-"]).arg(&original).output().unwrap();
    let complaint = String::from_utf8_lossy(&alone.stderr);
    assert!(alone.status.success() || complaint.contains("Broken function found"), "{complaint}");
    let assembly = if alone.status.success() { String::from_utf8_lossy(&alone.stdout) } else { "".into() };
    let frames = Vec::from_iter(ours.into_values().zip(frames_in(&assembly).into_values()));
    if frames.iter().any(|(ours, llvms)| ours > llvms) {
        println!("{}: a frame is larger than LLVM's: {frames:?}", folder.display());
    }
    frames
}

/// A line of the model's, without the address of its fault, which depends on the layout.
fn without_address(line: &str) -> &str {
    line.rsplit_once(" at ").map_or(line, |(start, _)| start)
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn random_kernels_keep_their_results() {
    let (seed, programs) = (setting("EQOPT_SEED", 0), setting("EQOPT_LDS_PROGRAMS", DEFAULT_PROGRAMS));
    let (first, model) = (setting("EQOPT_FIRST_PROGRAM", 0), Model::new());
    let try_program = |index| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("lds-{seed}-{index}"));
        fs::create_dir_all(&folder).unwrap();
        let outcome =
            catch_unwind(AssertUnwindSafe(|| judge(&model, &folder, &mut Rng::with_seed(seed << 32 | index))));
        outcome.inspect(|_| fs::remove_dir_all(&folder).unwrap()).map_err(|_| {
            println!("the failure above is in {}", folder.display());
        })
    };
    let outcomes: Vec<_> = (first..first + programs).into_par_iter().map(try_program).collect();
    let frames: Vec<_> = outcomes.iter().flatten().flatten().collect();
    let count = |order| frames.iter().filter(|(ours, llvms)| ours.cmp(llvms) == order).count();
    let (smaller, larger) = (count(std::cmp::Ordering::Less), count(std::cmp::Ordering::Greater));
    println!(
        "seed {seed}: {} kernels ran right, {smaller} in a smaller frame than LLVM's, {larger} in a larger",
        frames.len()
    );
    assert!(outcomes.iter().all(Result::is_ok), "some programs failed");
}

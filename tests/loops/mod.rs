//! Random loop nests, run before and after the loop rules.
//!
//! `EQOPT_LOOP_PROGRAMS` sets the number of programs, and `EQOPT_SEED` chooses them. Each program has its own
//! costs, user rules and compiler flags. One that fails is kept under `target/tmp`, with a script that repeats it.

mod kernel;
mod nests;
mod rules;
mod statements;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use eqopt::Report;
use fastrand::Rng;
use rayon::prelude::*;

use crate::support::{Run, Scratch, repository, setting, tool};

const NESTS_PER_PROGRAM: usize = 25;
const DEFAULT_PROGRAMS: u64 = 4;

/// The cost file. A program takes one of each key's values, so that different schedules win.
/// Mostly any saving is worth having, so that many nests change.
const COSTS: &str = "[loops]
least-gain = 0
least-instances = 0 | 0 | 0 | 20
least-inner-trips = 0
break-even-trips = 0 | 0 | 0 | 0 | 4
module-steps = 10000000
stack-bytes = 0 | 65536
instruction-share = 0 | 0 | 0.0001
buffer-bytes = 2048 | 65536
registers = 8 | 32
instruction = 0 | 0 | 0 | 1
run-time-test = 0 | 0 | 30
assumed-extent = 40 | 300 | 1000 | 5000
loop-entry = 0 | 2 | 15 | 60
loads-per-cycle = 1 | 2 | 3
stores-per-cycle = 1 | 2
arithmetic-per-cycle = 1 | 2 | 4
float-latency = 1 | 4 | 20
vector-bytes = 0 | 16 | 32 | 64
line-bytes = 16 | 64 | 128
l1-bytes = 256 | 1024 | 4096 | 24576
l2-bytes = 32768 | 655360
l3-bytes = 1048576 | 8388608
l1-miss = 2 | 10 | 50
l2-miss = 0 | 6 | 50
l3-miss = 0 | 12 | 100
";

/// A program adds one of these to the shipped rules. The strips are short, so that small sizes span several.
const USER_RULES: [&str; 4] = [
    "(equal user-strip-3 (for ?i 0 1 ?body) (for ?i 0 3 (for ?i 3 1 ?body)))",
    "(equal user-strip-2 (for ?i 0 1 ?body) (for ?i 0 2 (for ?i 2 1 ?body)))",
    "(equal user-strip-5 (for ?i 0 1 ?body) (for ?i 0 5 (for ?i 5 1 ?body)))",
    "(equal user-strip-4 (for ?i 0 1 ?body) (for ?i 0 4 (for ?i 4 1 ?body)))
     (equal user-fission (for ?i ?n ?step (seq ?a ?b)) (seq (for ?i ?n ?step ?a) (for ?i ?n ?step ?b)))",
];

const ROTATING: &str = "function(sroa,early-cse,simplifycfg,loop(loop-rotate),instcombine<no-verify-fixpoint>)";

fn costs(random: &mut Rng) -> String {
    let choose = |line: &str| match line.split_once(" = ") {
        Some((key, values)) => {
            format!("{key} = {}\n", random.choice(values.split(" | ").collect::<Vec<_>>()).unwrap())
        }
        None => format!("{line}\n"),
    };
    COSTS.lines().map(choose).collect()
}

/// Builds and runs `nests.c` without and with eqopt. The settings take turns, so that a few programs cover all.
fn script(number: u64, has_user_rules: bool) -> String {
    // Only an optimizing compiler acts on wrong flags and metadata. It may fuse a multiplication and an addition.
    let (front, back) = if number % 4 == 2 { ("-march=native -ffp-contract=off", "-O2") } else { ("", "-O0") };
    let (passes, prepare) = if number % 3 == 1 { (ROTATING, "") } else { ("verify", "--prepare") };
    let shipped = if number % 5 == 3 { "loops" } else { "default" };
    let user = if has_user_rules { ",user.rules" } else { "" };
    format!(
        "set -e
clang-22 -w -O2 {front} -Xclang -disable-llvm-passes -c -emit-llvm nests.c -o raw.bc
opt-22 -passes='{passes}' raw.bc -o in.bc
eqopt in.bc {prepare} --rules {shipped}{user} --cost costs.toml -j 1 --verify-each -o out.bc --report report.json
clang-22 -w -O0 raw.bc driver.o -lm -o before
clang-22 -w {back} {front} out.bc driver.o -lm -o after
./before > before.txt
./after > after.txt || echo ' ended with status' $? >> after.txt
"
    )
}

/// The number of kernels in which a loop was rescheduled, or what went wrong.
fn judge(scratch: &Scratch) -> Result<usize, String> {
    let output = tool("bash").arg("run.sh").current_dir(scratch.folder()).output().unwrap();
    if !output.status.success() {
        return Err(format!("run.sh ended with {}\n{}", output.status, String::from_utf8_lossy(&output.stderr)));
    }
    let (before, after) = (scratch.read("before.txt"), scratch.read("after.txt"));
    if before != after {
        let difference = before.lines().zip(after.lines()).find(|(old, new)| old != new);
        let (old, new) = difference.unwrap_or(("", "another number of lines"));
        return Err(format!("before: {old}\nafter:  {new}"));
    }
    let report: Report = serde_json::from_str(&scratch.read("report.json")).unwrap();
    let notes = report.rounds.iter().flat_map(|round| &round.notes);
    let rescheduled = notes.filter(|note| note.message.contains("rescheduled"));
    Ok(rescheduled.map(|note| &note.function).collect::<BTreeSet<_>>().len())
}

fn keep(scratch: &Scratch, name: &str) -> PathBuf {
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&kept).unwrap();
    for file in fs::read_dir(scratch.folder()).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), kept.join(file.file_name())).unwrap();
    }
    kept
}

fn try_program(seed: u64, index: u64, driver: &Path) -> Result<usize, String> {
    let mut random = Rng::with_seed(seed << 32 | index);
    let scratch = Scratch::new();
    scratch.write("nests.c", kernel::program(&mut random, NESTS_PER_PROGRAM));
    scratch.write("costs.toml", costs(&mut random));
    scratch.write("user.rules", random.choice(USER_RULES).unwrap());
    scratch.write("run.sh", script(seed + index, random.u8(..4) != 0));
    fs::copy(driver, scratch.path("driver.o")).unwrap();
    judge(&scratch).map_err(|failure| {
        let kept = keep(&scratch, &format!("nests-{seed}-{index}"));
        format!("{}: see nests.c and run.sh\n{failure}", kept.display())
    })
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn random_nests_keep_their_results() {
    let (seed, programs) = (setting("EQOPT_SEED", 0), setting("EQOPT_LOOP_PROGRAMS", DEFAULT_PROGRAMS));
    let scratch = Scratch::new();
    let driver = scratch.path("driver.o");
    tool("clang-22").args(["-O2", "-c"]).arg(repository("tests/loops/driver.c")).arg("-o").arg(&driver).succeeds();

    let outcomes: Vec<_> = (0..programs).into_par_iter().map(|index| try_program(seed, index, &driver)).collect();
    let failures: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.clone().err()).collect();
    assert!(failures.is_empty(), "{} of {programs} programs failed\n\n{}", failures.len(), failures.join("\n\n"));

    let (nests, changed) = (programs as usize * NESTS_PER_PROGRAM, outcomes.iter().flatten().sum::<usize>());
    println!("seed {seed}: {nests} nests generated, {changed} rescheduled, none miscompiled");
    assert!(programs < DEFAULT_PROGRAMS || changed * 5 >= nests, "too few nests change");
}

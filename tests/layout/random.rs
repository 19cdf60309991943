//! Random programs, run in the model before and after eqopt.
//!
//! `EQOPT_LAYOUT_PROGRAMS` sets their number, and `EQOPT_SEED` and `EQOPT_FIRST_PROGRAM` choose them.
//! One that fails is kept under `target/tmp`, with the options that eqopt was given.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use rayon::prelude::*;

use super::generator::{self, Declared, Entry};
use super::{GPUS, Gpu, as_flags};
use crate::gpu_model::{Launch, Model, Outcome, Shape};
use crate::support::{Run, eqopt, setting, tool};

const KERNELS_PER_PROGRAM: u32 = 20;
const DEFAULT_PROGRAMS: u64 = 4;
/// A run of this many programs must make each kind of change.
const LONG_RUN: u64 = 50;
const COMPILER_FLAGS: [&str; 3] = ["-O1", "-O3", "-O3 -fno-unroll-loops"];
const CHANGES: [&str; 6] = ["padded", "swizzled", "transposed", "unpadded", "kept in registers", "barrier removed"];

const COUNTED: &str = "kernels counted";
const FEWER: &str = "kernels with fewer bank cycles";
const MORE: &str = "kernels with more bank cycles";
const SKIPPED: &str = "launches that LLVM alone breaks";

type Tally = BTreeMap<&'static str, usize>;

/// One program for one GPU.
struct Trial<'a> {
    model: &'a Model,
    folder: &'a Path,
    gpu: Gpu,
    kernels: Vec<Entry>,
    tally: Tally,
}

impl Trial<'_> {
    fn write(&self, name: &str, text: &str) -> PathBuf {
        fs::write(self.folder.join(name), text).unwrap();
        self.folder.join(name)
    }

    fn count(&mut self, what: &'static str, times: usize) {
        *self.tally.entry(what).or_default() += times;
    }

    /// Panics if eqopt goes wrong.
    fn judge(mut self, random: &mut Rng, source: &str, rules: &[String]) -> Tally {
        let (source, flags) = (self.write("program.cu", source), random.choice(COMPILER_FLAGS).unwrap());
        let (uses_plugin, has_default_costs) = (random.u32(..6) == 0, random.u32(..3) == 0);
        let mut original = self.gpu.clang(&source, flags).succeeds();
        let mut options = vec!["jobs=1".to_owned(), format!("rules={}", random.choice(["default", "layout"]).unwrap())];
        for Entry { name, declared, launches } in &self.kernels {
            match declared {
                Declared::Not => {}
                Declared::InModule if !uses_plugin => original = declare(&original, self.gpu, name, launches[0].shape),
                _ => options.push(format!("block-shape={name}={}", launches[0].shape)),
            }
        }
        if !has_default_costs {
            options.push(format!("cost={}", self.write("costs.toml", &costs(random)).display()));
            let without = Vec::from_iter(rules.iter().filter(|_| random.u32(..3) == 0).cloned());
            if !without.is_empty() && random.bool() {
                options.push(format!("without={}", without.join(",")));
            }
        }
        self.write("options", &Vec::from_iter(as_flags(&options)).join("\n"));
        self.write("compiler", &format!("{:?} {flags}, with the plugin: {uses_plugin}\n", self.gpu));

        let (input, report) = (self.write("original.ll", &original), self.folder.join("report.json"));
        let output = match uses_plugin {
            true => self.gpu.through_plugin(&source, flags, &options),
            false => eqopt().arg(&input).arg("-S").args(as_flags(&options)).arg("--report").arg(&report).succeeds(),
        };
        let path = self.write("output.ll", &output);
        if !uses_plugin {
            self.count_changes(&fs::read_to_string(report).unwrap());
        }

        let launches = Vec::from_iter(self.kernels.iter().flat_map(|kernel| kernel.launches.clone()));
        let expected = self.model.run(&original, &launches);
        // LLVM may move a load out from under its guard, and into a race that does no harm.
        let broken = Vec::from_iter(launches.iter().zip(&expected).filter(|(_, outcome)| outcome.fault.is_some()));
        assert!(broken.iter().all(|(_, outcome)| is_race(outcome)), "original.ll: {broken:#?}");
        self.count(SKIPPED, broken.len());
        let wrong = self.differences(&output, &launches, &expected);
        assert!(wrong.is_empty(), "output.ll: {wrong:#?}");
        self.gpu.assemble(&output, "-O0");

        // Only an optimizer acts on a false flag or attribute.
        if !uses_plugin && random.u32(..5) == 0 {
            let optimize = |module: &Path| tool("opt-22").args(["-O2", "-S"]).arg(module).succeeds();
            let optimized = optimize(&path);
            self.write("optimized.ll", &optimized);
            let mut wrong = self.differences(&optimized, &launches, &expected);
            if !wrong.is_empty() {
                let alone = self.differences(&optimize(&input), &launches, &expected);
                self.count(SKIPPED, alone.len());
                wrong.retain(|index, _| !alone.contains_key(index));
            }
            assert!(wrong.is_empty(), "optimized.ll: {wrong:#?}");
        }
        if has_default_costs {
            self.compare_cycles(&original, &output);
        }
        self.tally
    }

    /// The launches in which `module` goes wrong, by their positions.
    fn differences(&self, module: &str, launches: &[Launch], expected: &[Outcome]) -> BTreeMap<usize, String> {
        let outcomes = self.model.run(module, launches).into_iter().zip(expected).enumerate();
        let is_wrong = |new: &Outcome, old: &Outcome| {
            new.result != old.result || new.fault.is_some() && !(is_race(old) && is_race(new))
        };
        let wrong = outcomes.filter(|(_, (new, old))| is_wrong(new, old));
        wrong.map(|(index, (new, old))| (index, format!("{:?}: {new:?} is not {old:?}", launches[index]))).collect()
    }

    fn count_changes(&mut self, report: &str) {
        let report: eqopt::Report = serde_json::from_str(report).unwrap();
        let notes = report.rounds.iter().filter(|round| round.family == "layout").flat_map(|round| &round.notes);
        for note in notes.filter(|note| !note.missed) {
            // "unpadded" is not "padded".
            let starts_word = |(at, _): (usize, &str)| !note.message[..at].ends_with(char::is_alphabetic);
            let changes = Vec::from_iter(
                CHANGES.into_iter().filter(|change| note.message.match_indices(change).any(starts_word)),
            );
            assert!(!changes.is_empty(), "an unknown change: {}", note.message);
            changes.into_iter().for_each(|change| self.count(change, 1));
        }
    }

    /// The cost model is an estimate, so a loss is printed and is no failure.
    fn compare_cycles(&mut self, original: &str, output: &str) {
        let declared = self.kernels.iter().filter(|kernel| kernel.declared != Declared::Not);
        let launches = Vec::from_iter(declared.map(|kernel| kernel.launches[0].clone()));
        let [before, after] = [original, output].map(|module| self.model.bank_cycles(module, &launches));
        for ((launch, before), after) in launches.iter().zip(before).zip(after) {
            if after > before {
                println!(
                    "{}: the bank cycles of {} rose from {before} to {after}",
                    self.folder.display(),
                    launch.kernel
                );
            }
            for (what, holds) in [(COUNTED, true), (FEWER, after < before), (MORE, after > before)] {
                self.count(what, holds.into());
            }
        }
    }
}

fn is_race(outcome: &Outcome) -> bool {
    outcome.fault.as_ref().is_some_and(|fault| fault.starts_with("race"))
}

/// Costs under which many layouts win, the poor ones too.
fn costs(random: &mut Rng) -> String {
    let keys: [(&str, &[&str]); 5] = [
        ("bank-cycle", &["1", "1", "20"]),
        ("instruction", &["0", "0", "0", "0.02", "0.25"]),
        ("register", &["0", "0", "0", "0.5"]),
        ("least-gain", &["0", "0", "0.05"]),
        ("banks", &["32", "32", "32", "16", "64"]),
    ];
    let lines = keys.map(|(key, values)| format!("{key} = {}\n", random.choice(values).unwrap()));
    format!("format = 1\n\n[layout]\n{}", lines.concat())
}

/// Gives `kernel` the attributes that fix its shape. Neither language has a portable way to write them.
fn declare(module: &str, gpu: Gpu, kernel: &str, shape: Shape) -> String {
    let header =
        module.lines().find(|line| line.starts_with("define") && line.contains(&format!("@{kernel}("))).unwrap();
    let (Shape([x, y, z]), threads, start) = (shape, shape.threads(), header.strip_suffix(" {").unwrap());
    let addition = match gpu {
        Gpu::Amd => format!(
            "\"amdgpu-flat-work-group-size\"=\"{threads},{threads}\" \
             !reqd_work_group_size !{{i32 {x}, i32 {y}, i32 {z}}}"
        ),
        Gpu::Nvidia => format!("\"nvvm.reqntid\"=\"{x},{y},{z}\""),
    };
    // The kernel's group of attributes has the default size, which would win.
    let module = module.replace("\"amdgpu-flat-work-group-size\"=\"1,1024\"", "");
    module.replace(header, &format!("{start} {addition} {{"))
}

fn rule_names() -> Vec<String> {
    let listing = eqopt().args(["rules", "--rules", "layout"]).succeeds();
    let names = listing.lines().filter_map(|line| line.strip_prefix("layout ")?.split_whitespace().next());
    let names = BTreeSet::from_iter(names.map(str::to_owned));
    assert!(!names.is_empty(), "{listing}");
    names.into_iter().collect()
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn random_layouts_keep_their_results() {
    let (seed, programs) = (setting("EQOPT_SEED", 0), setting("EQOPT_LAYOUT_PROGRAMS", DEFAULT_PROGRAMS));
    let (first, model, rules) = (setting("EQOPT_FIRST_PROGRAM", 0), Model::new(), rule_names());
    let try_program = |index: u64| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("layout-{seed}-{index}"));
        fs::create_dir_all(&folder).unwrap();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut random = Rng::with_seed(seed << 32 | index);
            let (program, gpu) = (generator::program(&mut random, KERNELS_PER_PROGRAM), GPUS[index as usize % 2]);
            let trial = Trial { model: &model, folder: &folder, gpu, kernels: program.kernels, tally: Tally::new() };
            trial.judge(&mut random, &program.source, &rules)
        }));
        match &outcome {
            Err(_) => println!("the failure above is in {}", folder.display()),
            Ok(tally) if tally.get(MORE).is_some_and(|&count| count > 0) => {}
            Ok(_) => fs::remove_dir_all(&folder).unwrap(),
        }
        outcome.ok()
    };
    let outcomes: Vec<_> = (first..first + programs).into_par_iter().map(try_program).collect();
    let total = |what| outcomes.iter().flatten().filter_map(|tally| tally.get(what)).sum::<usize>();
    let kernels = outcomes.iter().flatten().count() * KERNELS_PER_PROGRAM as usize;
    println!("seed {seed}: {kernels} kernels ran right");
    for what in CHANGES.into_iter().chain([COUNTED, FEWER, MORE, SKIPPED]) {
        println!("{:6} {what}", total(what));
    }
    assert!(outcomes.iter().all(Option::is_some), "some programs failed");
    assert!(total(SKIPPED) <= 3 + kernels / 50, "the generator's kernels race");
    let unseen = Vec::from_iter(CHANGES.into_iter().filter(|change| total(change) == 0));
    assert!(programs < LONG_RUN || unseen.is_empty(), "no kernel had {unseen:?}");
}

//! The kernels under `tests/files/layout/Inputs`.

use rayon::prelude::*;

use super::{GPUS, Gpu, as_flags, input};
use crate::gpu_model::{Launch, Model, Outcome, Shape};
use crate::support::{Run, Scratch, eqopt};

pub struct Case {
    file: &'static str,
    shape: Shape,
    n: u32,
    /// The bank cycles of the kernel as it is written.
    pub cycles: u64,
    goal: Goal,
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    /// The bank cycles of a known good layout.
    Cycles(u64),
    /// The static shared bytes that are left once the shape is declared.
    Bytes(i64),
    /// Each tempting change is wrong.
    Unchanged,
}

const fn case(file: &'static str, [x, y]: [u32; 2], n: u32, cycles: u64, goal: Goal) -> Case {
    Case { file, shape: Shape([x, y, 1]), n, cycles, goal }
}

pub const CASES: [Case; 10] = [
    case("01_column_walk", [32, 8], 32, 1056, Goal::Cycles(64)),
    case("02_padded_by_habit", [16, 16], 16, 32, Goal::Cycles(16)),
    case("03_doubling_stride", [256, 1], 1, 301, Goal::Cycles(92)),
    case("04_antidiagonal", [32, 1], 3, 3075, Goal::Cycles(193)),
    case("05_narrow_halo", [8, 32], 16, 176, Goal::Cycles(88)),
    case("06_launch_sized", [64, 1], 5, 160, Goal::Cycles(64)),
    case("07_own_cells", [256, 1], 6, 304, Goal::Bytes(1024)),
    case("10_wrong_escaping_tile", [32, 8], 32, 1056, Goal::Unchanged),
    case("11_wrong_same_index", [64, 4], 64, 10, Goal::Unchanged),
    case("12_wrong_global_exchange", [256, 1], 4, 0, Goal::Unchanged),
];

impl Case {
    pub fn named(kernel: &str) -> &'static Self {
        CASES.iter().find(|case| case.kernel() == kernel).unwrap()
    }

    fn kernel(&self) -> &str {
        &self.file[3..]
    }

    pub fn compile(&self, gpu: Gpu, flags: &str) -> String {
        gpu.clang(&input(&format!("{}.cu", self.file)), &format!("{} {flags}", self.flags(gpu))).succeeds()
    }

    /// HIP makes a weak function internal unless the code is relocatable, and then nothing escapes.
    fn flags(&self, gpu: Gpu) -> &str {
        if gpu == Gpu::Amd && self.file.contains("escaping") { "-O3 -fgpu-rdc" } else { "-O3" }
    }

    pub fn launch(&self) -> Launch {
        Launch { kernel: self.kernel().to_owned(), shape: self.shape, n: self.n, dynamic_bytes: 4096, in_place: false }
    }

    /// Runs `module` in each order of threads.
    fn run(&self, model: &Model, module: &str) -> Vec<Outcome> {
        model.run(module, &[self.launch(), self.launch(), self.launch()])
    }

    /// Says how `output` falls short.
    fn judge(&self, model: &Model, gpu: Gpu, [original, output]: [&str; 2], is_declared: bool) -> Result<(), String> {
        let (old, bytes) = (&self.run(model, original)[0], gpu.assemble(output, "-O2"));
        let is_right = |new: &Outcome| {
            new.fault.is_none()
                && new.result == old.result
                && (self.goal != Goal::Unchanged || new.barriers == old.barriers)
        };
        if let Some(new) = self.run(model, output).into_iter().find(|new| !is_right(new)) {
            return Err(format!("{new:?} is not {old:?}"));
        }
        let expected = match self.goal {
            Goal::Cycles(goal) => {
                let cycles = model.bank_cycles(output, &[self.launch()])[0];
                return if 10 * cycles <= 11 * goal {
                    Ok(())
                } else {
                    Err(format!("{cycles} bank cycles, not {goal}"))
                };
            }
            Goal::Bytes(goal) if is_declared => goal,
            _ => gpu.assemble(original, "-O2"),
        };
        if bytes == expected { Ok(()) } else { Err(format!("{bytes} shared bytes, not {expected}")) }
    }
}

enum Way {
    Command,
    Plugin,
}

/// Optimizes each case for each GPU. In `options`, `KERNEL` and `SHAPE` stand for those of the case.
fn check(way: Way, options: &[&str]) {
    let (model, is_declared) = (Model::new(), options.concat().contains("SHAPE"));
    let pairs = Vec::from_iter(CASES.iter().flat_map(|case| GPUS.map(|gpu| (case, gpu))));
    let failures = pairs.par_iter().filter_map(|&(case, gpu)| {
        let fill = |option: &&str| option.replace("KERNEL", case.kernel()).replace("SHAPE", &case.shape.to_string());
        let (scratch, options, original) =
            (Scratch::new(), Vec::from_iter(options.iter().map(fill)), case.compile(gpu, ""));
        let output = match way {
            Way::Command => {
                eqopt().arg(scratch.write("in.ll", &original)).arg("-S").args(as_flags(&options)).succeeds()
            }
            Way::Plugin => gpu.through_plugin(&input(&format!("{}.cu", case.file)), case.flags(gpu), &options),
        };
        let failure = case.judge(&model, gpu, [&original, &output], is_declared).err()?;
        Some(format!("{} on {gpu:?}: {failure}\n", case.file))
    });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn the_command_reaches_each_goal_with_the_shape_declared() {
    check(Way::Command, &["block-shape=SHAPE"]);
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn the_command_reaches_each_goal_with_the_shape_inferred() {
    check(Way::Command, &[]);
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn the_family_alone_reaches_each_goal_with_the_shape_of_the_kernel_declared() {
    check(Way::Command, &["rules=layout", "block-shape=KERNEL=SHAPE"]);
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn the_plugin_reaches_each_goal_with_the_shape_declared() {
    check(Way::Plugin, &["block-shape=SHAPE"]);
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn the_plugin_reaches_each_goal_with_the_shape_inferred() {
    check(Way::Plugin, &[]);
}

#[test]
fn the_wrong_forms_are_caught() {
    let model = Model::new();
    for case in CASES.iter().filter(|case| case.goal == Goal::Unchanged) {
        for gpu in GPUS {
            let [right, wrong] = ["", "-DWRONG"].map(|flags| case.run(&model, &case.compile(gpu, flags)).remove(0));
            assert!(right.fault.is_none() && right.result != wrong.result, "{} on {gpu:?}", case.file);
            // A missing barrier must show even where the order of the threads would hide it.
            let races = wrong.fault.is_some_and(|fault| fault.starts_with("race in global memory"));
            assert_eq!(races, wrong.barriers < right.barriers, "{} on {gpu:?}", case.file);
        }
    }
}

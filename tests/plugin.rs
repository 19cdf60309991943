//! The pass plugin in the stock clang and opt.

use std::collections::BTreeSet;
use std::process::Command;

use crate::support::{Run, Scratch, eqopt, plugin_path, repository, tool};

const HIP: &str = "-x hip --cuda-device-only --offload-arch=gfx90a -nogpuinc -nogpulib -fuse-cuid=none -O2 -S";
const OPENMP: &str = "-fopenmp --offload-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -O3 -S -emit-llvm";
const OVER_LIMIT: &str = "tests/files/lds/Inputs/07_over_limit.hip";
const PRODUCT: &str = "benches/loops/product.c";

fn clang(flags: &str, source: &str) -> Command {
    let mut clang = tool("clang-22");
    clang.args(["-o", "-", "-fno-caret-diagnostics"]).args(flags.split(' ')).arg(repository(source));
    clang
}

fn with_plugin(flags: &str, source: &str, options: &str) -> Command {
    let mut clang = clang(flags, source);
    clang.arg(format!("-fpass-plugin={}", plugin_path().display())).env("EQOPT_FLAGS", options);
    clang
}

/// What `family` does to `source` through the plugin, and through the command.
fn changes(flags: &str, source: &str, family: &str) -> [BTreeSet<String>; 2] {
    let remarks = with_plugin(flags, source, &format!("--rules {family}")).arg("-Rpass=eqopt").fails_with(0);
    let remarks = remarks.lines().filter_map(|line| line.split_once("remark: ")?.1.strip_suffix(" [-Rpass=eqopt]"));
    let scratch = Scratch::new();
    let raw = scratch.write("raw.ll", clang(flags, source).args(["-Xclang", "-disable-llvm-passes"]).succeeds());
    eqopt().arg(raw).args(["--prepare", "--rules", family, "--report"]).arg(scratch.path("report")).succeeds();
    let report: eqopt::Report = serde_json::from_str(&scratch.read("report")).unwrap();
    let notes = report.rounds.into_iter().flat_map(|round| round.notes).filter(|note| !note.missed);
    [remarks.map(str::to_owned).collect(), notes.map(|note| note.message).collect()]
}

#[test]
fn it_decides_as_the_command_does() {
    for (flags, source, family) in
        [("-O3 -S -emit-llvm", PRODUCT, "loops"), (OPENMP, "tests/files/globalize/Inputs/team_tile.c", "globalize")]
    {
        let [plugin, command] = changes(flags, source, family);
        assert!(!command.is_empty());
        assert_eq!(plugin, command);
    }
}

#[test]
fn accessors_are_seen_through_and_results_stay() {
    let scratch = Scratch::new();
    let source = "#include <stdio.h>
        static double a[200][200];
        static double *at(int row, int column) { return &a[row][column]; }
        int main(void) {
          for (int j = 0; j < 200; j++) for (int i = 0; i < 200; i++) *at(i, j) += i * 3 + j;
          for (int k = 0; k < 200; k += 7) printf(\"%f\\n\", *at(k, k / 2));
        }";
    let source = scratch.write("nest.c", source);
    let source = source.to_str().unwrap();
    let (before, after) = (scratch.path("before"), scratch.path("after"));
    clang("-O2", source).arg("-o").arg(&before).succeeds();
    let remarks =
        with_plugin("-O2 -g -Rpass=eqopt -fverify-intermediate-code", source, "").arg("-o").arg(&after).fails_with(0);
    assert!(remarks.contains("nest.c:5:11: remark: loop rescheduled: interchanged `j` and `i`"), "{remarks}");
    assert_eq!(Command::new(before).succeeds(), Command::new(after).succeeds());
}

#[test]
fn output_is_reproducible() {
    let [one, two] = ["", "-j 2"].map(|jobs| with_plugin("-O1 -S", PRODUCT, jobs).succeeds());
    assert_eq!(one, two);
}

#[test]
fn what_is_not_improved_compiles_as_without_it() {
    assert_eq!(with_plugin("-O0 -S", PRODUCT, "").succeeds(), clang("-O0 -S", PRODUCT).succeeds());
    let mut idle = with_plugin("-O2 -S", PRODUCT, "--rules loops --max-rewrites 0");
    assert_eq!(idle.succeeds(), clang("-O2 -S", PRODUCT).succeeds());
    let mut debugged = with_plugin("-O2 -g -S", PRODUCT, "--rules loops --max-rewrites 0");
    assert_eq!(debugged.succeeds(), clang("-O2 -g -S", PRODUCT).succeeds());
    assert!(idle.arg("-Rpass-missed=eqopt").fails_with(0).contains("product.c:5:3: remark: loop left alone"));
}

#[test]
fn optsize_code_uses_the_size_costs() {
    let scratch = Scratch::new();
    let input = scratch.write("f.ll", "define i32 @f(i32 %a) optsize {\n%b = udiv i32 %a, 1\nret i32 %b\n}");
    let remarks = |options| {
        let mut opt = tool("opt-22");
        opt.arg("-load-pass-plugin").arg(plugin_path()).args([
            "-passes=eqopt",
            "-pass-remarks-analysis=eqopt",
            "-disable-output",
        ]);
        opt.arg(&input).env("EQOPT_FLAGS", options).fails_with(0)
    };
    assert_eq!(remarks(""), remarks("--cost size"));
    assert_ne!(remarks(""), remarks("--cost speed"));
}

#[test]
fn lds_is_laid_out_only_in_a_whole_program() {
    assert!(clang(HIP, OVER_LIMIT).fails_with(1).contains("exceeds limit"));
    assert!(with_plugin(HIP, OVER_LIMIT, "").succeeds().contains(".group_segment_fixed_size: 49152"));
    for later in ["-fgpu-rdc", "-foffload-lto"] {
        let module = with_plugin(HIP, OVER_LIMIT, "").arg(later).succeeds();
        assert!(module.contains("addrspace(3)") && !module.contains("ExplicitUse"), "{module}");
    }
}

#[test]
fn a_failure_warns_once_and_leaves_the_code() {
    let plain = clang("-O1 -S", PRODUCT).succeeds();
    for (options, complaint) in [("--rules scalr", "did you mean `scalar`"), ("--fast", "EQOPT_FLAGS"), ("'", "quote")]
    {
        let output = with_plugin("-O1 -S", PRODUCT, options).output().unwrap();
        let warnings = String::from_utf8_lossy(&output.stderr);
        assert!(warnings.matches("warning: eqopt").count() == 1 && warnings.contains(complaint), "{warnings}");
        assert_eq!(String::from_utf8_lossy(&output.stdout), plain);
    }
}

#[test]
fn options_on_the_command_line_follow_those_of_the_variable() {
    let plain = clang("-O1 -S", PRODUCT).succeeds();
    let changed = with_plugin("-O1 -S", PRODUCT, "--rules loops").succeeds();
    assert_ne!(plain, changed);
    let limited =
        |limit: &str| with_plugin("-O1 -S", PRODUCT, "--rules loops --max-rewrites 0").args(["-mllvm", limit]).output();
    assert_eq!(limited("-eqopt-max-rewrites=1000000").unwrap().stdout, changed.as_bytes());

    let wrong = limited("-eqopt-max-rewrite=1").unwrap();
    let warnings = String::from_utf8_lossy(&wrong.stderr);
    assert!(
        warnings.matches("warning: eqopt").count() == 1 && warnings.contains("-eqopt-max-rewrite=1: "),
        "{warnings}"
    );
    assert_eq!(wrong.stdout, plain.as_bytes());
}

#[test]
fn scalar_costs_are_an_analysis_and_no_remark() {
    let remarks = |flag| with_plugin("-O2 -S", "examples/demo.c", "--rules scalar").arg(flag).fails_with(0);
    assert!(remarks("-Rpass-analysis=eqopt").contains("scalar cost"));
    assert_eq!(remarks("-Rpass=eqopt"), "");
}

#[test]
fn opt_runs_it_by_name() {
    let scratch = Scratch::new();
    let input = scratch.write("in.ll", clang("-O1 -S -emit-llvm", PRODUCT).succeeds());
    let mut opt = tool("opt-22");
    opt.arg("-load-pass-plugin").arg(plugin_path()).args(["-passes=eqopt", "-S"]).arg(&input).env_remove("EQOPT_FLAGS");
    let code = |text: String| Vec::from_iter(text.lines().filter(|line| line.starts_with("  ")).map(str::to_owned));
    let optimized = code(opt.succeeds());
    assert_ne!(optimized, code(scratch.read("in.ll")));
    assert_eq!(optimized, code(eqopt().arg(&input).arg("-S").succeeds()));
}

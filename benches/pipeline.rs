//! The whole `eqopt` process beside `opt-22 -O2`: speed, memory, threads and scaling.
//!
//! `cargo bench -- NAME` runs one of `sqlite`, `threads` and `scaling`. Prepared SQLite is built on
//! first use, into `$EQOPT_CORPUS` or `target/corpus`.

#[path = "../tests/support/mod.rs"]
mod support;

use std::env;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use serde_json::Value;
use support::{Run, Scratch, eqopt, repository, tool};

/// Each figure is the least of several runs, since other load only ever adds time.
const EQOPT_RUNS: usize = 5;
const OPT_RUNS: usize = 2;

fn main() {
    let filter = env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let benchmarks: [(&str, fn()); 3] = [("sqlite", sqlite), ("threads", threads), ("scaling", scaling)];
    for (name, benchmark) in benchmarks {
        if name.contains(&filter) {
            benchmark();
        }
    }
}

fn sqlite() {
    let module = prepared_sqlite();
    let (ours, _) = measure_eqopt(&module, 1);
    let peer = measure_opt(&module);
    println!("Prepared SQLite, default rules, one thread, whole process");
    println!("{:14}{:>12}{:>12}{:>8}  target", "", "eqopt", "opt -O2", "ratio");
    for (figure, ours, peer, target) in
        [("CPU time, s", ours.cpu_seconds, peer.cpu_seconds, 0.1), ("peak MiB", ours.peak_mib, peer.peak_mib, 1.5)]
    {
        let ratio = ours / peer;
        let verdict = verdict(ratio <= target);
        println!("  {figure:12}{ours:12.2}{peer:12.2}{ratio:8.3}  at most {target}: {verdict}");
    }
}

fn threads() {
    const TARGET: f64 = 1.7;
    let module = prepared_sqlite();
    let [one, two] = [1, 2].map(|threads| measure_eqopt(&module, threads).1);
    let speed_up = one / two;
    println!("Prepared SQLite, per-function stages (the scalar rounds), wall time");
    println!(
        "  {one:.0} ms on one thread, {two:.0} ms on two: {speed_up:.2} times as fast; at least {TARGET}: {}",
        verdict(speed_up >= TARGET)
    );
}

fn scaling() {
    const TARGET: f64 = 15.0;
    println!("Growth in wall time for ten times the input, one thread");
    println!("{:34}{:>8}{:>15}{:>9}  target", "", "eqopt", "scalar rounds", "opt -O2");
    for (growth, sizes) in
        [("200 to 2,000 functions", [(200, 10), (2000, 10)]), ("3,000 to 30,000 instructions", [(1, 250), (1, 2500)])]
    {
        let [small, large] = sizes.map(|(functions, steps)| {
            let scratch = Scratch::new();
            let module = scratch.write("generated.ll", generated_module(functions, steps));
            let (ours, scalar_ms) = measure_eqopt(&module, 1);
            [ours.wall_seconds, scalar_ms, measure_opt(&module).wall_seconds]
        });
        // Start-up time flatters the whole process, so the scalar rounds must meet the target too.
        let [ours, scalar, peer] = [0, 1, 2].map(|figure| large[figure] / small[figure]);
        let verdict = verdict(ours.max(scalar) <= TARGET);
        println!("  {growth:32}{ours:8.1}{scalar:15.1}{peer:9.1}  at most {TARGET}: {verdict}");
    }
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}

fn prepared_sqlite() -> PathBuf {
    const NAME: &str = "sqlite.prepared.bc";
    let folder = env::var_os("EQOPT_CORPUS").map_or_else(|| repository("target/corpus"), PathBuf::from);
    tool("python3")
        .arg(repository("scripts/corpus"))
        .args(["build", "--only", NAME, "--folder"])
        .arg(&folder)
        .succeeds();
    folder.join(NAME)
}

/// Functions made of `steps` dependent steps. Each has 12 instructions, with arithmetic to
/// simplify and a branch, so that the e-graph and the dominator tree both grow.
fn generated_module(functions: usize, steps: usize) -> String {
    let mut text = String::from("target triple = \"x86_64-unknown-linux-gnu\"\n");
    for function in 0..functions {
        writeln!(text, "define i64 @f{function}(ptr %p, i64 %x0) {{").unwrap();
        for step in 0..steps {
            let (next, factor, bound) = (step + 1, 2 << (step % 5), function + step + 3);
            writeln!(
                text,
                "  %at{step} = getelementptr i64, ptr %p, i64 {step}
  %v{step} = load i64, ptr %at{step}
  %sum{step} = add i64 %x{step}, %v{step}
  %back{step} = sub i64 %sum{step}, %v{step}
  %scaled{step} = mul i64 %back{step}, {factor}
  %part{step} = udiv i64 %sum{step}, 8
  %mixed{step} = xor i64 %scaled{step}, %part{step}
  %x{next} = add i64 %mixed{step}, {bound}
  %low{step} = icmp ult i64 %v{step}, {bound}
  br i1 %low{step}, label %then{step}, label %join{step}
then{step}:
  store i64 %x{next}, ptr %at{step}
  br label %join{step}
join{step}:"
            )
            .unwrap();
        }
        writeln!(text, "  ret i64 %x{steps}\n}}").unwrap();
    }
    text
}

#[derive(Clone, Copy)]
struct Usage {
    wall_seconds: f64,
    cpu_seconds: f64,
    peak_mib: f64,
}

/// What the process uses, and the milliseconds of its scalar rounds. These come from separate
/// runs, so that writing the report is not counted.
fn measure_eqopt(module: &Path, threads: usize) -> (Usage, f64) {
    let scratch = Scratch::new();
    let mut command = eqopt();
    command.arg(module).arg("-o").arg(scratch.path("out.bc")).arg(format!("-j{threads}"));
    let usage = least_usage(&command, EQOPT_RUNS);

    command.arg("--report").arg(scratch.path("report.json"));
    let scalar_ms = (0..EQOPT_RUNS).map(|_| {
        command.succeeds();
        let report: Value = serde_json::from_str(&scratch.read("report.json")).unwrap();
        let rounds = report["rounds"].as_array().unwrap().iter();
        let scalar = rounds.filter(|round| round["family"] == "scalar");
        scalar.map(|round| round["ms"].as_f64().unwrap()).sum()
    });
    (usage, scalar_ms.fold(f64::INFINITY, f64::min))
}

fn measure_opt(module: &Path) -> Usage {
    let scratch = Scratch::new();
    least_usage(tool("opt-22").arg("-O2").arg(module).arg("-o").arg(scratch.path("out.bc")), OPT_RUNS)
}

fn least_usage(command: &Command, runs: usize) -> Usage {
    let least = |a: Usage, b: Usage| Usage {
        wall_seconds: a.wall_seconds.min(b.wall_seconds),
        cpu_seconds: a.cpu_seconds.min(b.cpu_seconds),
        peak_mib: a.peak_mib.min(b.peak_mib),
    };
    (0..runs).map(|_| usage(command)).reduce(least).unwrap()
}

fn usage(command: &Command) -> Usage {
    let scratch = Scratch::new();
    let mut timed = tool("time");
    timed.args(["--format=%U %S %M", "--output"]).arg(scratch.path("usage"));
    timed.arg(command.get_program()).args(command.get_args());
    let start = Instant::now();
    timed.succeeds();
    let wall_seconds = start.elapsed().as_secs_f64();

    let figures: Vec<f64> = scratch.read("usage").split_whitespace().map(|figure| figure.parse().unwrap()).collect();
    Usage { wall_seconds, cpu_seconds: figures[0] + figures[1], peak_mib: figures[2] / 1024.0 }
}

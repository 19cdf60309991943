//! `eqopt banks`, `--block-shape`, and the shipped rules.

use std::collections::BTreeSet;

use eqopt::inkwell::context::Context;
use eqopt::{Optimizer, Options, RuleSet, llvm};
use serde_json::Value;

use super::cases::{CASES, Case};
use super::{GPUS, Gpu};
use crate::gpu_model::Model;
use crate::support::{Run, Scratch, eqopt};

fn banks(module: &str, options: &[&str]) -> String {
    eqopt().arg("banks").arg(Scratch::new().write("in.ll", module)).args(options).succeeds()
}

fn accesses(profile: &Value) -> impl Iterator<Item = &Value> {
    let arrays = profile["kernels"][0]["arrays"].as_array().into_iter().flatten();
    arrays.flat_map(|array| array["accesses"].as_array().unwrap())
}

#[test]
fn the_profile_agrees_with_the_model_before_and_after() {
    let model = Model::new();
    for (case, gpu) in CASES[..6].iter().zip(GPUS.into_iter().cycle()) {
        let (module, scratch) = (case.compile(gpu, ""), Scratch::new());
        let profile: Value = serde_json::from_str(&banks(&module, &["--format", "json"])).unwrap();
        let cycles =
            |side: &str| accesses(&profile).map(|access| access[side]["cycles"].as_f64().unwrap()).sum::<f64>();
        let output = eqopt().arg(scratch.write("in.ll", &module)).args(["-S", "--rules", "layout"]).succeeds();
        let (launch, after) = (case.launch(), model.bank_cycles(&output, &[case.launch()])[0]);
        assert_eq!([cycles("before"), cycles("after")], [case.cycles as f64, after as f64], "{launch:?} on {gpu:?}");
        assert_eq!(profile["kernels"][0]["shape"], serde_json::json!(launch.shape.0));
    }
}

#[test]
fn the_table_gives_lines_degrees_and_reasons() {
    let table = |kernel: &str, options: &[&str]| {
        let text = banks(&Case::named(kernel).compile(Gpu::Nvidia, "-gline-tables-only"), options);
        Vec::from_iter(text.split_whitespace()).join(" ")
    };
    for (text, parts) in [
        (table("column_walk", &[]), ["32x8 (guessed)", "padded with 4 bytes", "load 4 B 4 32 -> 1 1024 -> 32"]),
        (table("column_walk", &["--rules", "none"]), ["01_column_walk.cu:", "as declared", "load 4 B 4 32 -> 32"]),
        (table("wrong_escaping_tile", &[]), ["as declared", "its address is passed to `fingerprint` at ", "32 -> 32"]),
        (
            table("own_cells", &["--block-shape", "256"]),
            ["256x1 level:", "1024 -> 0 bytes, kept in registers", "1 -> -"],
        ),
    ] {
        assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} in {text}");
    }
    let unoptimized = Case::named("column_walk").compile(Gpu::Amd, "-O0");
    assert_eq!(banks(&unoptimized, &[]), "column_walk is left out: it is `optnone`, as all code is at -O0.\n");
    assert_eq!(banks("define void @f() { ret void }", &[]), "No kernel of this module uses shared memory.\n");
}

#[test]
fn each_processor_has_its_own_banks() {
    let module = Case::named("doubling_stride").compile(Gpu::Amd, "");
    let worst = |cpu: &str| {
        let profile = serde_json::from_str(&banks(&module, &["--format", "json", "--mcpu", cpu])).unwrap();
        accesses(&profile).map(|access| access["before"]["degree"].as_u64().unwrap()).max().unwrap()
    };
    assert_eq!([worst("gfx90a"), worst("gfx950")], [16, 8]);
}

#[test]
fn the_page_draws_each_lane_and_keeps_names_as_text() {
    let module = Case::named("column_walk").compile(Gpu::Nvidia, "").replace("@column_walk", "@\"<script>&\"");
    let scratch = Scratch::new();
    eqopt().arg("banks").arg(scratch.write("in.ll", module)).arg("-o").arg(scratch.path("page.html")).succeeds();
    let page = scratch.read("page.html");
    assert!(page.contains("<h2>&lt;script&gt;&amp;</h2>") && !page.contains("<script>"), "{page}");
    // Of a store and a load, each before and after, only the load before has lanes that wait.
    assert_eq!([page.matches("class=\"first\"").count(), page.matches("class=\"late\"").count()], [3 * 32 + 1, 31]);
}

#[test]
fn a_wrong_shape_is_named() {
    let scratch = Scratch::new();
    let input = scratch.write("in.ll", Case::named("own_cells").compile(Gpu::Amd, ""));
    for (shape, status, complaint) in [
        ("32x", 2, "write it as 256, 32x8"),
        ("0x8", 2, "write it as"),
        ("2x2x2x2", 2, "write it as"),
        ("65536x65536", 2, "at most 1024 threads"),
        ("own_cell=256", 1, "did you mean `own_cells`"),
    ] {
        let message = eqopt().arg(&input).args(["-S", "--block-shape", shape]).fails_with(status);
        assert!(message.contains(complaint), "{shape}: {message}");
    }
    // One setting serves a whole build, so the plugin lets it pass.
    Gpu::Amd.through_plugin(&super::input("07_own_cells.cu"), "-O3", &["block-shape=elsewhere=32".to_owned()]);
}

#[test]
fn each_shipped_rule_fires() {
    let (context, rules, mut fired) = (Context::create(), RuleSet::select(["layout"]).unwrap(), BTreeSet::new());
    let barrier = "  tail call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n";
    let twice = |case: &Case| case.compile(Gpu::Nvidia, "").replace(barrier, &barrier.repeat(2));
    for kernel in ["padded_by_habit", "doubling_stride", "own_cells"] {
        let (case, mut options) = (Case::named(kernel), Options::default());
        options.block_shapes.push(case.launch().shape.to_string().parse().unwrap());
        let module = llvm::read(&context, "in.ll", twice(case).as_bytes()).unwrap().module;
        let report = Optimizer::new(&rules, options).unwrap().run(&module).unwrap();
        fired.extend(
            report
                .rounds
                .into_iter()
                .flat_map(|round| round.functions)
                .flat_map(|one| one.saturation.rules.into_keys()),
        );
    }
    let idle = Vec::from_iter(rules.iter().map(|rule| rule.name()).filter(|&name| !fired.contains(name)));
    assert!(!rules.is_empty() && idle.is_empty(), "{idle:?} did not fire");
}

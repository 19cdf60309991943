//! Files that the first release wrote or shipped must open, whole, and still do their job.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use eqopt::extract::{self, LabelledGraph};
use eqopt::{CostModel, Report, RuleSet};
use serde_json::Value;

use crate::support::{Run, Scratch, eqopt, repository, tool};

fn released(name: &str) -> PathBuf {
    repository("tests/released").join(name)
}

fn read(name: &str) -> String {
    fs::read_to_string(released(name)).unwrap()
}

/// The output for `input` with the released `rules` and `costs`, and the notes of its report.
fn optimize(input: &Path, rules: &str, costs: &str) -> (String, String) {
    let report = Scratch::new();
    let mut command = eqopt();
    command.arg(input).args(["-S", "--prepare", "--verify-each", "--rules"]).arg(released(rules));
    let output = command.arg("--cost").arg(released(costs)).arg("--report").arg(report.path("r.json")).succeeds();
    (output, report.read("r.json"))
}

#[test]
fn every_rule_of_the_rule_files_loads() {
    let rules =
        RuleSet::select([released("rules"), released("hybrid.rules")].map(|path| path.display().to_string())).unwrap();
    let texts = rules.files().iter().map(|file| fs::read_to_string(file).unwrap());
    let stated =
        texts.map(|text| text.lines().filter(|line| line.starts_with("(equal") || line.starts_with("(refine")).count());
    assert_eq!((rules.iter().len(), rules.files().len()), (stated.sum(), 29));
}

#[test]
fn the_rule_and_cost_files_optimize_code_of_each_family() {
    let scratch = Scratch::new();
    let compile = |source: &str, flags: &str| {
        let mut clang = tool("clang-22");
        clang.args("-w -O2 -Xclang -disable-llvm-passes -S -emit-llvm -o-".split(' ')).args(flags.split_whitespace());
        scratch.write("in.ll", clang.arg(repository(source)).succeeds())
    };
    assert!(optimize(&released("sample.ll"), "rules", "costs.toml").0.contains("shl i32 %x, 3"));
    assert!(optimize(&compile("examples/demo.c", ""), "rules", "loops.toml").1.contains("loop rescheduled"));

    let device = "-fopenmp -nogpulib -nogpuinc --offload-device-only --offload-arch=gfx90a";
    let openmp = compile("tests/files/globalize/Inputs/sweep_overlay.c", device);
    assert!(optimize(&openmp, "rules/globalize", "costs-gfx90a.toml").1.contains("overlaid with"));
    for rules in ["rules", "hybrid.rules"] {
        let (_, report) = optimize(&repository("tests/files/lds/Inputs/14_ir_forms.ll"), rules, "costs-gfx90a.toml");
        assert!(report.contains("\"frames\""), "{report}");
    }
}

#[test]
fn every_price_of_the_cost_files_is_kept() {
    let prices = |text: &str| {
        let tables = text.parse::<toml::Table>().unwrap().into_iter();
        let tables = tables.filter_map(|(family, table)| Some((family, table.as_table()?.clone())));
        let entries = tables
            .flat_map(|(family, table)| table.into_iter().map(move |(key, value)| (format!("{family}.{key}"), value)));
        BTreeMap::from_iter(
            entries
                .filter_map(|(key, value)| Some((key, value.as_float().or(value.as_integer().map(|it| it as f64))?))),
        )
    };
    for name in ["costs.toml", "costs-gfx90a.toml", "loops.toml"] {
        let (stated, loaded) =
            (prices(&read(name)), prices(&CostModel::from_file(released(name)).unwrap().to_text(None)));
        assert!(stated.len() > 20);
        for (key, price) in stated {
            assert_eq!(loaded.get(&key), Some(&price), "{name}: {key}");
        }
    }
}

#[test]
fn the_report_opens_with_all_its_fields() {
    fn has_all(new: &Value, old: &Value) -> bool {
        match (new, old) {
            (Value::Object(_), Value::Object(old)) => old.iter().all(|(key, value)| has_all(&new[key], value)),
            (Value::Array(new), Value::Array(old)) => {
                new.len() == old.len() && new.iter().zip(old).all(|(new, old)| has_all(new, old))
            }
            _ => new == old,
        }
    }
    let report: Report = serde_json::from_str(&read("report.json")).unwrap();
    assert_eq!(report.to_string(), "changed 1 of 1 function; scalar cost 5 -> 1");
    assert!(has_all(&serde_json::to_value(&report).unwrap(), &serde_json::from_str(&read("report.json")).unwrap()));
}

#[test]
fn the_exported_graph_opens_and_has_its_optimum() {
    let graph = LabelledGraph::from_json("graph.json", read("graph.json").as_bytes()).unwrap();
    assert_eq!(graph.problem().node_count(), 9);
    assert_eq!(extract::solve(&*extract::default_extractor(), graph.problem()).unwrap().dag_cost(), 1.02);
    assert!(eqopt().arg("compare").arg(released("graph.json")).succeeds().contains("1.02"));
}

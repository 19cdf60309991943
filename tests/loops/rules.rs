//! Each shipped rule adds a term to some graph.

use std::collections::BTreeSet;
use std::fs;

use eqopt::Report;

use crate::support::{Run, Scratch, eqopt, repository, tool};

#[test]
fn each_shipped_rule_fires() {
    let mut shipped = BTreeSet::new();
    for file in fs::read_dir(repository("rules/loops")).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        let rules = text.lines().filter_map(|line| line.strip_prefix('('));
        shipped.extend(rules.map(|rule| rule.split_whitespace().nth(1).unwrap().to_owned()));
    }

    let scratch = Scratch::new();
    let (input, report) = (scratch.path("in.bc"), scratch.path("report.json"));
    let flags = [
        "-O2",
        "--target=x86_64-linux-gnu",
        "-march=x86-64-v4",
        "-Xclang",
        "-disable-llvm-passes",
        "-c",
        "-emit-llvm",
        "-o",
    ];
    tool("clang-22").arg(repository("tests/loops/rules.c")).args(flags).arg(&input).succeeds();
    // No nest is skipped for having little to gain.
    scratch.write("costs.toml", "[loops]\nleast-gain = 0\n");
    let mut command = eqopt();
    command.arg(input).args(["--prepare", "--parallel", "--rules", "loops", "--cost"]).arg(scratch.path("costs.toml"));
    command.arg("-o").arg(scratch.path("out.bc")).arg("--report").arg(report).succeeds();

    let report: Report = serde_json::from_str(&scratch.read("report.json")).unwrap();
    let functions = report.rounds.iter().flat_map(|round| &round.functions);
    let counts = functions.flat_map(|function| &function.saturation.rules);
    let fired: BTreeSet<_> = counts.filter(|&(_, &count)| count > 0).map(|(name, _)| name.clone()).collect();
    assert_eq!(fired, shipped);
}

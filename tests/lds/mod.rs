//! LDS lowering: each output is compiled by llc, and run in the model beside its input.

mod cases;
pub mod effects;
mod generator;
mod model;
mod processors;
mod random;
mod rules;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::gpu_model::{is_lowered, number_after};
use crate::support::{Run, eqopt, repository, tool};

const HIP: &str = "-x hip --cuda-device-only --offload-arch=gfx90a -nogpuinc -fuse-cuid=none";
const TARGETS: [&str; 4] = ["gfx90a", "gfx942", "gfx950", "gfx1100"];

fn compile(source: &Path, flags: &str) -> String {
    let mut clang = tool("clang-22");
    clang.args(["-nogpulib", "-O2", "-w", "-S", "-emit-llvm", "-o-"]).args(flags.split_whitespace()).arg(source);
    for_any_processor(clang.succeeds())
}

/// Makes a module compile for whatever target llc is given.
fn for_any_processor(module: String) -> String {
    ["target-cpu", "target-features"].iter().fold(module, |module, name| {
        let start = format!("\"{name}\"=\"");
        let mut pieces = module.split(&start);
        let first = pieces.next().unwrap();
        std::iter::once(first).chain(pieces.map(|piece| piece.split_once('"').unwrap().1)).collect()
    })
}

/// For each way in which code that several kernels share can find a variable, the rules of all the others.
fn restrictions() -> Vec<String> {
    let rules = fs::read_to_string(repository("rules/lds/addresses.rules")).unwrap();
    let names = rules.lines().filter_map(|line| line.strip_prefix("(refine ")?.split(' ').next());
    let forms: Vec<_> = names.filter(|&name| name != "lds-kernel-address").collect();
    assert!(forms.len() >= 3, "{forms:?}");
    (0..forms.len()).map(|index| [&forms[..index], &forms[index + 1..]].concat().join(",")).collect()
}

fn lower(module: &Path, flags: &[&str]) -> String {
    eqopt().arg(module).args(["-S", "--rules", "lds", "--mcpu", TARGETS[0]]).args(flags).succeeds()
}

fn link(first: &Path, second: &Path) -> String {
    tool("llvm-link-22").arg("-S").args([first, second]).succeeds()
}

/// Each kernel's frame according to llc.
fn frames(module: &Path, target: &str) -> BTreeMap<String, i64> {
    frames_in(&tool("llc-22").args([&format!("-mcpu={target}"), "-o", "-"]).arg(module).succeeds())
}

fn frames_in(assembly: &str) -> BTreeMap<String, i64> {
    let frame = |text: &str| {
        let size = number_after(text, ".amdhsa_group_segment_fixed_size ").unwrap();
        (text.lines().next().unwrap().to_owned(), size)
    };
    assembly.split(".amdhsa_kernel ").skip(1).map(frame).collect()
}

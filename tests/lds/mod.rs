//! Every program under `tests/files/lds/Inputs`, lowered in each way, compiled by llc and run in the model.

mod model;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::support::{Run, Scratch, eqopt, repository, tool};

/// The rules to leave out so that only one form is left for code that several kernels share.
const RESTRICTIONS: [&str; 3] =
    ["lds-common-address,lds-argument", "lds-common-address,lds-table", "lds-table,lds-argument"];

/// Its kernel needs more LDS than there is.
const TOO_LARGE: &str = "07_over_limit.hip";

fn input(name: &str) -> PathBuf {
    repository("tests/files/lds/Inputs").join(name)
}

fn compile(source: &Path) -> String {
    let flags = match source.extension().unwrap().to_str().unwrap() {
        "cl" => "-target amdgcn-amd-amdhsa -mcpu=gfx90a -cl-std=CL2.0",
        // Without `-fgpu-rdc`, clang leaves no function exported.
        "hip" if source.ends_with("18_call_shapes.hip") => {
            "-x hip --cuda-device-only --offload-arch=gfx90a -nogpuinc -fuse-cuid=none -fgpu-rdc"
        }
        "hip" => "-x hip --cuda-device-only --offload-arch=gfx90a -nogpuinc -fuse-cuid=none",
        _ => return tool("opt-22").arg("-S").arg(source).succeeds(),
    };
    tool("clang-22").args(flags.split(' ')).args(["-nogpulib", "-O2", "-S", "-emit-llvm", "-o-"]).arg(source).succeeds()
}

fn lower(module: &Path, flags: &[&str]) -> String {
    eqopt().arg(module).args(["-S", "--rules", "lds"]).args(flags).succeeds()
}

/// Each kernel's frame according to llc.
fn frames(module: &Path) -> BTreeMap<String, i64> {
    let assembly = tool("llc-22").args(["-mcpu=gfx90a", "-o", "-"]).arg(module).succeeds();
    let frame = |text: &str| {
        let size = model::number_after(text, ".amdhsa_group_segment_fixed_size ").unwrap();
        (text.lines().next().unwrap().to_owned(), size)
    };
    assembly.split(".amdhsa_kernel ").skip(1).map(frame).collect()
}

#[test]
fn lowered_programs_compute_the_same_in_frames_no_larger_than_llvms() {
    let sources: Vec<_> = fs::read_dir(input("")).unwrap().map(|entry| entry.unwrap().path()).collect();
    sources.par_iter().filter(|source| !source.ends_with(TOO_LARGE)).for_each(|source| {
        let (scratch, name) = (Scratch::new(), source.display());
        let text = compile(source);
        let original = scratch.write("original.ll", &text);
        let (results, hybrid) = (model::run(&text), frames(&original));

        let mut outputs = vec![lower(&original, &[])];
        assert!(outputs[0].contains("amdgpu-lds-size"), "{name} is not lowered");
        outputs.extend(RESTRICTIONS.map(|without| lower(&original, &["--without", without])));
        for (index, output) in outputs.iter().enumerate().filter(|&(index, text)| !outputs[..index].contains(text)) {
            assert_eq!(model::run(output), results, "{name}, output {index}");
            let lowered = scratch.write("lowered.ll", output);
            let ours = frames(&lowered);
            assert!(index > 0 || ours.iter().all(|(kernel, size)| *size <= hybrid[kernel]), "{name}: {ours:?}");
            let optimized = tool("opt-22").args(["-O2", "-S"]).arg(&lowered).succeeds();
            if output.contains("amdgpu-lds-size") {
                assert_eq!(frames(&scratch.write("optimized.ll", optimized)), ours, "{name}, output {index}");
            }
        }
    });
}

#[test]
fn the_model_notices_wrong_layouts() {
    let lowered = lower(&input("14_ir_forms.ll"), &[]);
    let results = model::run(&lowered);
    assert!(!results.contains("outside"), "{results}");
    assert!(model::run(&lowered.replace("\"2056\"", "\"2048\"")).contains("outside its frame"));
    assert_ne!(model::run(&lowered.replace("i32 2048, i32 2049", "i32 8, i32 9")), results);
}

#[test]
fn a_kernel_that_does_not_fit_is_left_to_llc() {
    let scratch = Scratch::new();
    let original = scratch.write("original.ll", compile(&input(TOO_LARGE)));
    assert!(!lower(&original, &["--report", scratch.path("report").to_str().unwrap()]).contains("amdgpu-lds-size"));
    assert!(scratch.read("report").contains("needs 81920 bytes, and the limit is 65536"));
    assert!(lower(&original, &["--mcpu", "gfx950"]).contains("\"amdgpu-lds-size\"=\"81920\""));
}
